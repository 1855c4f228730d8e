"""A workspace's own settings count only while they are the ones its user approved."""

import hashlib
import json
from pathlib import Path

from athlete.config.home import Home
from athlete.config.sources import read_text
from athlete.errors import SettingsError
from athlete.files import write_atomically


def settings_file(workspace: Path) -> Path:
    return workspace / ".athlete" / ".env"


def is_trusted(home: Home, workspace: Path) -> bool:
    approved = _approved(home).get(str(workspace))
    return approved is not None and approved == _digest(workspace)


def set_trust(home: Home, workspace: Path, *, trusted: bool) -> None:
    approved = _approved(home)
    approved.pop(str(workspace), None)
    if trusted:
        approved[str(workspace)] = _digest(workspace)
    home.create()
    write_atomically(home.trust, json.dumps(approved, indent=2).encode(), 0o600)


def _approved(home: Home) -> dict[str, str]:
    try:
        return dict(json.loads(read_text(home.trust) or "{}"))
    except (TypeError, ValueError):
        raise SettingsError(f"{home.trust} is damaged. Delete it; then `athlete trust`.") from None


def _digest(workspace: Path) -> str:
    return hashlib.sha256(read_text(settings_file(workspace)).encode()).hexdigest()

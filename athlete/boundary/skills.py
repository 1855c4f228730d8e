"""What a host needs to manage skills. None of it needs the ledger or a model."""

from pathlib import Path

from athlete.config import Home, Settings
from athlete.messages import Json
from athlete.mineru import skills_off
from athlete.skills import Skills
from athlete.skills.installer import Consent, Installer
from athlete.skills.publishing import publish
from athlete.skills.signing import make_key
from athlete.skills.store import Receipt, receipt_in

__all__ = ["Consent", "Installer", "Receipt", "listing", "make_key", "publish"]


def listing(home: Home, workspace: Path, settings: Settings) -> list[Json]:
    """Every skill, with where it was installed from if it was."""
    rows = Skills(home, skills_off(settings)).rows(workspace)
    for row in rows:
        row["origin"] = None
        if row["scope"] == "user" and (receipt := receipt_in(Path(row["path"]))):
            row["version"] = receipt.version or None
            row["origin"] = receipt.model_dump(exclude={"files", "version", "serial"})
    return rows

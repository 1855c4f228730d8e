"""The home's skills folder, changed so that a kill leaves each skill whole: the old or the new."""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from athlete.config import Home
from athlete.files import remove, walk, write_atomically
from athlete.skills.package import RECEIPT, Package
from athlete.skills.shelf import REPLACED


class Receipt(BaseModel):
    """Where a skill came from. It is kept in the skill's folder, so the two move as one."""

    kind: Literal["folder", "git", "index"]
    source: str
    version: str
    files: dict[str, str]  # SHA-256 by path
    folder: str | None = None  # within the repository
    commit: str | None = None
    versions: str = ""  # the range that updates stay in
    serial: int = 0  # the index's, or the commit's time
    key: str | None = None


def receipt_in(folder: Path) -> Receipt | None:
    """None for a skill that was put there by hand."""
    try:
        return Receipt.model_validate_json((folder / RECEIPT).read_bytes())
    except (OSError, ValidationError):
        return None


def edits_in(folder: Path, receipt: Receipt) -> list[str]:
    now = {
        name: entry.is_file() and hashlib.sha256(Path(entry).read_bytes()).hexdigest()
        for name, entry in walk(folder)
        if name != RECEIPT
    }
    return sorted(it for it in {*now, *receipt.files} if now.get(it) != receipt.files.get(it))


class Store:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.root = home.skills
        self._draft = self.root / ".draft"

    @contextmanager
    def locked(self) -> Iterator[None]:
        self._home.create()
        self.root.mkdir(exist_ok=True)
        with (self._home.root / "skills.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._tidy()
            try:
                yield
            finally:
                self._tidy()

    def put(self, package: Package, receipt: Receipt) -> None:
        package.write(self._draft)
        self.note(self._draft, receipt)
        if os.path.lexists(folder := self.root / package.manifest.name):
            (self.root / REPLACED).mkdir(exist_ok=True)
            folder.rename(self.root / REPLACED / folder.name)
        self._draft.rename(folder)

    def note(self, folder: Path, receipt: Receipt) -> None:
        write_atomically(folder / RECEIPT, receipt.model_dump_json(indent=1).encode())

    def discard(self, folder: Path) -> None:
        folder.rename(self._draft)  # out of sight in one step, and deleted as the lock is released

    def _tidy(self) -> None:
        """Put back an old version whose successor never arrived, and delete what is left over."""
        for old in list((self.root / REPLACED).glob("*")):
            if not os.path.lexists(self.root / old.name):
                old.rename(self.root / old.name)
        remove(self.root / REPLACED, self._draft)

"""One folder of skills, read again only where it has changed."""

import os
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from athlete.config import Home
from athlete.language import tr
from athlete.skills import manifest
from athlete.skills.manifest import BrokenSkill, Manifest
from athlete.tools import Offer
from athlete.workspace.paths import is_too_broad

Scope = Literal["bundled", "user", "workspace", "pinned"]

# An update moves the old version here, and then the new one in. In between, the old one counts.
REPLACED = ".replaced"


class Skill(NamedTuple):
    shelf: "Shelf"
    path: Path
    manifest: Manifest | None = None
    offer: Offer | None = None
    problem: str | None = None

    @property
    def name(self) -> str:
        return self.manifest.name if self.manifest else self.path.name


class Shelf:
    def __init__(self, scope: Scope, root: Path, home: Home, workspace: Path | None = None) -> None:
        self.scope = scope
        self.root = root
        self._home = home
        self._workspace = workspace
        self._known: dict[Hashable, Skill] = {}
        self._listed: Hashable = None  # the folder's own stamp, when it was last read

    def has_new_folders(self) -> bool:
        return _stamp(self.root) != self._listed

    def skills(self) -> list[Skill]:
        """It costs one `stat` a skill, but for Athlete's own, which do not change."""
        if self.scope == "bundled" and self._known:
            return list(self._known.values())
        listed = _stamp(self.root)
        folders = _folders(self.root / REPLACED) if self.scope == "user" else {}
        folders |= _folders(self.root)
        stamps = ((_stamp(f"{it}/{manifest.FILE}"), it) for _, it in sorted(folders.items()))
        before = self._known
        self._known = {it: before.get(it) or self._skill(Path(folder)) for it, folder in stamps}
        self._listed = listed
        return list(self._known.values())

    def read(self, path: Path) -> tuple[Path, bytes]:
        """A skill's real folder, all of which loading makes readable, and its SKILL.md."""
        try:
            folder = Path(os.path.realpath(path, strict=True))
            if self.scope != "bundled" and (folder != path or self._home.root.is_relative_to(path)):
                self._confine(folder)
            file = folder / manifest.FILE
            if not file.is_file():
                raise BrokenSkill(
                    tr("it has no {file}. Each skill is one folder with one.", file=manifest.FILE)
                )
            if file.is_symlink() and not file.resolve().is_relative_to(folder):
                raise BrokenSkill(
                    tr("{file} is a link to outside its folder. Copy it in.", file=manifest.FILE)
                )
            with file.open("rb") as opened:
                return folder, opened.read(manifest.LARGEST + 1)
        except OSError as error:
            raise BrokenSkill(tr("it cannot be read: {why}.", why=error.strerror)) from None

    def _confine(self, folder: Path) -> None:
        home, root = self._home, self.root.resolve()
        is_state = folder.is_relative_to(home.root) and not folder.is_relative_to(home.skills)
        if is_state or is_too_broad(folder, home) or root.is_relative_to(folder):
            raise BrokenSkill(
                tr("it leads to your home, Athlete's state or its own parent. Unlink it.")
            )
        # Trust covers only what is in the workspace.
        if self._workspace and not all(it.is_relative_to(self._workspace) for it in (root, folder)):
            raise BrokenSkill(tr("it is a link to outside the workspace. Install it instead."))

    def _skill(self, path: Path) -> Skill:
        try:
            folder, data = self.read(path)
            found, _ = manifest.parse(data, path.name)
        except BrokenSkill as error:
            return Skill(self, path, problem=str(error))
        offer = Offer(found.name, found.description, found.triggers, found.guards, folder)
        return Skill(self, path, found, offer)


def _folders(root: Path) -> dict[str, str]:
    with suppress(OSError), os.scandir(root) as entries:
        visible = (it for it in entries if not it.name.startswith("."))
        return {it.name: it.path for it in visible if it.is_symlink() or it.is_dir()}
    return {}


def _stamp(path: str | Path) -> Hashable:
    try:
        status = os.stat(path)  # noqa: PTH116 - Path takes thrice as long
    except OSError as error:
        return path, error.errno
    return path, status.st_ino, status.st_size, status.st_ctime_ns

"""A skill's files on their way in or out, checked and held in memory before any is written."""

import hashlib
import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

from athlete.errors import UsageError
from athlete.files import LITTER, walk, write_atomically
from athlete.language import tr
from athlete.skills import manifest
from athlete.skills.manifest import BrokenSkill, Manifest

RECEIPT = ".athlete-install.json"
MOST_FILES = 2_000
MOST_BYTES = 50_000_000

_LEFT_OUT = (RECEIPT, ".env")
_PART = re.compile(r"(?!\.\.?$|\.git$)[^\\]{1,200}", re.IGNORECASE)
_DEEPEST = 16


@dataclass(frozen=True)
class File:
    data: bytes
    executable: bool

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


@dataclass(frozen=True)
class Package:
    manifest: Manifest
    files: Mapping[str, File]

    @classmethod
    def of(cls, files: Mapping[str, File], folder_name: str) -> Self:
        kept = {path: file for path, file in files.items() if not _is_left_out(path)}
        try:
            if manifest.FILE not in kept:
                raise BrokenSkill(tr("it has no {file}.", file=manifest.FILE))
            return cls(manifest.parse(kept[manifest.FILE].data, folder_name)[0], kept)
        except BrokenSkill as error:
            raise UsageError(
                tr("{name} is not a usable skill: {error}", name=folder_name, error=error)
            ) from None

    @classmethod
    def read(cls, folder: Path) -> Self:
        require_folder(folder)
        paths = {name: folder / name for name, _ in walk(folder) if not _is_left_out(name)}
        for path in paths.values():
            if not (path.is_file() and path.resolve().is_relative_to(folder)):
                raise UsageError(
                    tr(
                        "{path} is not a file of the skill's own. Copy it in or remove it.",
                        path=path,
                    )
                )
        check({name: path.stat().st_size for name, path in paths.items()})
        files = {
            name: File(path.read_bytes(), bool(path.stat().st_mode & 0o100))
            for name, path in paths.items()
        }
        return cls.of(files, folder.name)

    def write(self, folder: Path) -> None:
        for path, file in self.files.items():
            write_atomically(folder / path, file.data, 0o755 if file.executable else 0o644)

    @property
    def hashes(self) -> dict[str, str]:
        return {path: file.sha256 for path, file in self.files.items()}


def _is_left_out(path: str) -> bool:
    """An author's secrets, a receipt, and the litter that reading a folder passes over."""
    parts = path.split("/")
    return parts[-1].casefold() in _LEFT_OUT or not LITTER.isdisjoint(parts)


def check(sizes: Mapping[str, int]) -> None:
    """Refuse, before any is fetched, files that are too many, too large or unsafe to write."""
    if len(sizes) > MOST_FILES or sum(sizes.values()) > MOST_BYTES:
        raise UsageError(tr("The skill is over 2,000 files or 50 MB. Move the bulk out of it."))
    for path in sizes:
        if len(parts := path.split("/")) > _DEEPEST:
            raise UsageError(
                tr("The skill is refused: {path!r} is over 16 levels deep. Move it up.", path=path)
            )
        if not (path.isprintable() and all(map(_PART.fullmatch, parts))):
            raise UsageError(
                tr("The skill is refused: {path!r} is not a plain path in its folder.", path=path)
            )
    # As a Mac's file system compares them.
    folded = {PurePosixPath(unicodedata.normalize("NFC", path.casefold())) for path in sizes}
    if len(folded) < len(sizes) or any(not folded.isdisjoint(it.parents) for it in folded):
        raise UsageError(tr("The skill is refused: two of its paths would be the same file."))


def skill_folders(paths: Collection[str]) -> list[PurePosixPath]:
    """The folders with a SKILL.md, other than those that are part of another skill."""
    found = {PurePosixPath(it).parent for it in paths if it.rpartition("/")[2] == manifest.FILE}
    return sorted(it for it in found if found.isdisjoint(it.parents))


def choose(folders: Collection[PurePosixPath], wanted: str | None, source: str) -> PurePosixPath:
    if not folders:
        raise UsageError(
            tr("{source} has no {file}, so it holds no skill.", source=source, file=manifest.FILE)
        )
    fitting = [it for it in folders if str(it) == wanted]
    fitting = fitting or [it for it in folders if wanted in (None, it.name) or not it.name]
    if len(fitting) != 1:
        names = ", ".join(map(str, fitting or folders))
        raise UsageError(
            tr(
                "Choose one of the skills in {source} with --skill: {names}",
                source=source,
                names=names,
            )
        )
    return fitting[0]


def folders_in(folder: Path) -> list[PurePosixPath]:
    require_folder(folder)
    return skill_folders([name for name, _ in walk(folder)])


def require_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise UsageError(tr("There is no folder {folder}.", folder=folder))


def survey(folder: Path) -> dict[PurePosixPath, bytes]:
    """The SKILL.md of each skill in a folder."""
    files = {it: folder / it / manifest.FILE for it in folders_in(folder)}
    return {
        it: file.read_bytes()
        for it, file in files.items()
        if file.is_file() and file.stat().st_size <= manifest.LARGEST
    }

"""The archive: a gzipped tar that begins with a manifest, so that any `tar` can open it too."""

import gzip
import io
import os
import shutil
import tarfile
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from pydantic import BaseModel, Field

from athlete.config import Home
from athlete.config.settings import SCHEMA_VERSION
from athlete.errors import UsageError
from athlete.files import open_real
from athlete.language import tr
from athlete.ledger.schema import REVISION

_MANIFEST = "athlete-backup.json"
_LARGEST_MANIFEST = 100_000
_MOST_ENTRIES = 2_000_000
_DEEPEST = 200
_FORMAT = 1
_DAMAGE = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, OverflowError)


class Manifest(BaseModel):
    format: int = _FORMAT
    settings: int = SCHEMA_VERSION
    ledger: str = REVISION
    home: Path
    made_at: float = Field(ge=0, lt=1e11)

    @property
    def is_newer(self) -> bool:
        return self.format > _FORMAT or self.settings > SCHEMA_VERSION or self.ledger > REVISION


def contents(home: Home) -> list[Path]:
    """What cannot be made again."""
    settings = [home.config, home.secrets, home.trust, home.mcp_servers, home.mcp, home.roles]
    referred_to = [home.sessions, home.outbox, home.snapshots, home.unmerged]
    return [home.ledger, *settings, home.skills, *referred_to]


def pack(home: Home, parts: Mapping[str, Path], file: BinaryIO) -> None:
    manifest = Manifest(home=home.root, made_at=time.time()).model_dump_json().encode()
    with tarfile.open(fileobj=file, mode="w:gz", compresslevel=3) as archive:
        entry = tarfile.TarInfo(_MANIFEST)
        entry.size = len(manifest)
        archive.addfile(entry, io.BytesIO(manifest))
        for name, path in parts.items():
            _add(archive, PurePosixPath(name), path.resolve())


def _add(archive: tarfile.TarFile, name: PurePosixPath, path: Path) -> None:
    if name.parts[0] == "sessions" and name.parts[2:] == ("worktree",):
        return  # a copy of a workspace, with its dependencies
    if len(name.parts) > _DEEPEST:
        raise UsageError(tr("{path} is nested too deeply to back up. Remove it.", path=path))
    with suppress(FileNotFoundError):  # work goes on meanwhile
        entry, status = tarfile.TarInfo(str(name)), path.lstat()
        entry.mode, entry.mtime = status.st_mode & 0o777, int(status.st_mtime)
        if path.is_symlink():
            entry.type, entry.linkname = tarfile.SYMTYPE, str(path.readlink())
            archive.addfile(entry)
        elif path.is_dir():
            entry.type = tarfile.DIRTYPE
            archive.addfile(entry)
            for child in sorted(path.iterdir()):
                _add(archive, name / child.name, child)
        elif path.is_file():
            with open_real(path) as file:
                entry.size = os.fstat(file.fileno()).st_size
                archive.addfile(entry, file)
    if len(archive.getmembers()) > 1 + _MOST_ENTRIES:  # with the manifest; no restore would take it
        raise _too_many(path)


def _too_many(path: Path) -> UsageError:
    said = tr(
        "A backup holds up to {most:,} files, and {path} goes past that. "
        "Delete sessions that you no longer need, and back up again.",
        most=_MOST_ENTRIES,
        path=path,
    )
    return UsageError(said)


@contextmanager
def reading(path: Path) -> Iterator[tuple[Manifest, tarfile.TarFile]]:
    """The block ends by reading all that is left, since the checksum comes last."""
    try:
        with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
            first = archive.next()
            if not first or first.name != _MANIFEST or not first.isfile():
                raise tarfile.ReadError("no manifest")
            manifest = Manifest.model_validate_json(stream.read(min(first.size, _LARGEST_MANIFEST)))
            if manifest.is_newer:
                raise UsageError(tr("{path} is from a newer Athlete. Upgrade first.", path=path))
            yield manifest, archive
            while stream.read(1 << 20):
                pass
    except _DAMAGE:
        raise UsageError(
            tr("{path} is damaged, or is no backup of Athlete's. Use another.", path=path)
        ) from None


def unpack(path: Path, into: Home) -> Manifest:
    """`into` is empty. Nothing is written outside it, or through a link."""
    known, room = {it.name for it in contents(into)}, shutil.disk_usage(into.root).free
    with reading(path) as (manifest, archive):
        for number, entry in enumerate(iter(archive.next, None), 1):
            name = PurePosixPath(entry.name)
            target = into.root / name
            if not (
                0 < len(name.parts) <= _DEEPEST
                and name.parts[0] in known
                and (entry.isfile() or entry.isdir() or (entry.issym() and len(name.parts) > 1))
                and all(len(os.fsencode(it)) <= 255 for it in name.parts)
                and bool(entry.linkname) == entry.issym()
                and Path(os.path.realpath(target)) == target
                and not any(it.is_file() for it in target.parents)
                and not target.exists()
            ):
                said = tr(
                    "{path} holds {name!r}, which no backup does. Use another.",
                    path=path,
                    name=entry.name,
                )
                raise UsageError(said)
            if number > _MOST_ENTRIES:
                raise _too_many(path)
            if (room := room - entry.size) < 0:
                raise UsageError(tr("There is no room to unpack {path}. Free some.", path=path))
            _write(archive, entry, target)
    return manifest


def _write(archive: tarfile.TarFile, entry: tarfile.TarInfo, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if entry.issym():
        target.symlink_to(entry.linkname)
    elif entry.isdir():
        target.mkdir(0o700)
    elif packed := archive.extractfile(entry):
        target.touch(0o600 | entry.mode & 0o100)
        with target.open("wb") as file:
            shutil.copyfileobj(packed, file)
        os.utime(target, (entry.mtime, entry.mtime))

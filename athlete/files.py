"""File writes that a crash cannot leave half done."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

_DEEPEST = 64  # `walk` lists a folder below this as it would a file


@contextmanager
def replacing(path: Path, mode: int | None = None) -> Iterator[BinaryIO]:
    """Yield a file that takes `path`'s place, durably, once the block has ended without error.

    With no `mode`, an existing file keeps its own and a new one follows the umask.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    if mode is None and path.exists():
        mode = path.stat().st_mode & 0o7777
    draft = path.with_name(f".athlete-{secrets.token_hex(6)}")
    try:
        with draft.open("xb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def write_atomically(path: Path, data: bytes, mode: int | None = None) -> None:
    with replacing(path, mode) as file:
        file.write(data)


def remove(*paths: Path) -> None:
    """Delete files and whole folders, if they are there. No link is followed."""
    for path in paths:
        if path.is_symlink() or not path.is_dir():
            path.unlink(missing_ok=True)
            continue
        for folder, _, _ in os.walk(path):
            Path(folder).chmod(0o700)  # some tools leave read-only trees
        shutil.rmtree(path)


def safe_name(name: str) -> str:
    """A file name from outside, reduced to one harmless path component that keeps its suffix."""
    last = name.replace("\\", "/").rpartition("/")[2]
    printable = "".join(char for char in last if char.isprintable()).strip(". ")
    return printable.encode()[-200:].decode(errors="ignore") or "file"


def size_in_words(size: int) -> str:
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= scale:
            return f"{round(size / scale, 1):g} {unit}"
    return f"{size} bytes"


def version_of(path: Path) -> str:
    """Differs once the file has been changed or replaced."""
    status = path.stat()
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"


def walk(folder: str | Path, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """All but folders, by relative path, without following links or listing what tools litter."""
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        if entry.name in (".git", "__pycache__", ".DS_Store"):
            continue
        if entry.is_dir(follow_symlinks=False) and prefix.count("/") < _DEEPEST:
            yield from walk(entry.path, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name, entry

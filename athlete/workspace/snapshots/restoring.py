"""Putting files back. Each is checked as it is replaced, and no link on the way is followed.

Every step can be repeated, so a restore that is cut short is finished by running it again.
"""

import hashlib
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from athlete.workspace.guards import Names
from athlete.workspace.snapshots.store import FILE, LINK, PROGRAM, Change, Store, Version

_DRAFT = ".athlete-restoring"  # always the same, so that a second attempt clears the first one's
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_SOMETHING_ELSE = Version("", "")
_MOST_SYNCED_SINGLY = 200  # past this many files, syncing the whole disk once is quicker
_COARSEST_STAMP = 2  # seconds


@dataclass
class Restored:
    put_back: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)  # since, and so left alone
    failed: list[str] = field(default_factory=list)  # each with its reason

    @contextmanager
    def noting(self, path: str, done: list[str]) -> Iterator[None]:
        try:
            yield
            done.append(path)
        except (_Edited, NotADirectoryError):
            self.edited.append(path)
        except OSError as error:
            self.failed.append(f"{path} ({error.strerror})")


class _Edited(Exception):
    """What is there is not what the turn left."""


def moved_in(root: Path, changes: Sequence[Change], began: float) -> list[str]:
    """Files older than the turn that reverting would put back nowhere, as after `mv ignored x`."""
    returning = {it.old.blob for it in changes if it.old}
    found = []
    for change in changes:
        if change.new and change.new.blob not in returning:
            with suppress(OSError):
                if os.lstat(root / change.path).st_mtime < began - _COARSEST_STAMP:
                    found.append(change.path)
    return found


def revert(store: Store, changes: Sequence[Change]) -> Restored:
    """Removals come first, which makes room where a file and a folder swapped places."""
    root, result = store.git.root, Restored()
    are_few = len(changes) <= _MOST_SYNCED_SINGLY
    wanted = [(it, it.old) for it in changes if it.old]
    returning = {PurePosixPath(it.path) for it, _ in wanted}
    for change in changes:
        if not change.old:
            with result.noting(change.path, result.removed):
                try:
                    _remove(root, change)
                except NotADirectoryError:  # an earlier attempt may have put a file back there
                    if returning.isdisjoint(PurePosixPath(change.path).parents):
                        raise
    contents = store.contents([old.blob for _, old in wanted])
    for (change, old), data in zip(wanted, contents, strict=True):
        with result.noting(change.path, result.put_back):
            _put_back(root, change, old, data, sync=are_few)
    if are_few:
        _sync_folders(root, changes)
    else:
        os.sync()
    return result


def _sync_folders(root: Path, changes: Sequence[Change]) -> None:
    # One name stands for each folder, since `_folder_of` opens what holds it.
    for path in {up / "_" for it in changes for up in PurePosixPath(it.path).parents}:
        with suppress(OSError), _folder_of(root, path) as folder:  # it may have been removed
            os.fsync(folder)


def unexpected(store: Store, changes: Sequence[Change]) -> list[str]:
    """Where `revert` would bring a file back, and finds some other one."""
    found = []
    for change in (it for it in changes if not it.new):
        path = PurePosixPath(change.path)
        with suppress(OSError), _folder_of(store.git.root, path) as folder:
            if _version_at(folder, path.name) not in (None, change.old, _SOMETHING_ELSE):
                found.append(change.path)
    return found


def _remove(root: Path, change: Change) -> None:
    path = PurePosixPath(change.path)
    with suppress(FileNotFoundError), _folder_of(root, path) as folder:
        found = _version_at(folder, path.name)
        if found == change.new:
            os.unlink(path.name, dir_fd=folder)
        elif found and not stat.S_ISDIR(os.lstat(path.name, dir_fd=folder).st_mode):
            raise _Edited
    with suppress(OSError):  # at the first that is not empty
        for emptied in path.parents[:-1]:
            with _folder_of(root, emptied) as folder:
                os.rmdir(emptied.name, dir_fd=folder)


def _put_back(root: Path, change: Change, old: Version, data: bytes, *, sync: bool) -> None:
    path = PurePosixPath(change.path)
    with suppress(FileNotFoundError), _folder_of(root, path, create=not change.new) as folder:
        with suppress(OSError):  # an empty folder in its place holds nothing to lose
            os.rmdir(path.name, dir_fd=folder)
        if (found := _version_at(folder, path.name)) == old:
            return
        if found == change.new:
            is_file = found and found.mode != LINK
            mode = os.lstat(path.name, dir_fd=folder).st_mode & 0o777 if is_file else None
            is_secret = Names().level(change.path, is_folder=False) == "protected"
            _write(folder, path.name, old, data, mode, 0o600 if is_secret else 0o666, sync)
            return
    raise _Edited


def _write(
    folder: int,
    name: str,
    version: Version,
    data: bytes,
    mode: int | None,
    new_mode: int,
    sync: bool,
) -> None:
    """An existing file keeps its `mode`, but for whether it can be run."""
    try:
        with suppress(FileNotFoundError):
            os.unlink(_DRAFT, dir_fd=folder)
        if version.mode == LINK:
            os.symlink(data, _DRAFT, dir_fd=folder)
        else:
            draft = os.open(_DRAFT, os.O_WRONLY | os.O_CREAT | os.O_EXCL, new_mode, dir_fd=folder)
            with os.fdopen(draft, "wb") as file:
                mode = os.fstat(draft).st_mode & 0o777 if mode is None else mode
                if version.mode == FILE:
                    mode &= ~0o111
                elif not mode & stat.S_IXUSR:
                    mode |= (mode & 0o444) >> 2
                os.fchmod(draft, mode)
                file.write(data)
                if sync:
                    file.flush()
                    os.fsync(draft)
        os.replace(_DRAFT, name, src_dir_fd=folder, dst_dir_fd=folder)
    except OSError:
        with suppress(OSError):
            os.unlink(_DRAFT, dir_fd=folder)
        raise


@contextmanager
def _folder_of(root: Path, path: PurePosixPath, *, create: bool = False) -> Iterator[int]:
    """Opened a step at a time, so that not even a link made meanwhile can lead outside."""
    folder = os.open(root, _FOLDER)
    try:
        for name in path.parts[:-1]:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            outer, folder = folder, os.open(name, _FOLDER, dir_fd=folder)
            os.close(outer)
        yield folder
    finally:
        os.close(folder)


def _version_at(folder: int, name: str) -> Version | None:
    """As git would name it."""
    try:
        status = os.lstat(name, dir_fd=folder)
    except FileNotFoundError:
        return None
    digest = hashlib.sha1(b"blob %d\0" % status.st_size, usedforsecurity=False)
    if stat.S_ISLNK(status.st_mode):
        digest.update(os.fsencode(os.readlink(name, dir_fd=folder)))
        return Version(LINK, digest.hexdigest())
    if not stat.S_ISREG(status.st_mode):
        return _SOMETHING_ELSE
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    with os.fdopen(os.open(name, flags, dir_fd=folder), "rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return Version(PROGRAM if status.st_mode & stat.S_IXUSR else FILE, digest.hexdigest())

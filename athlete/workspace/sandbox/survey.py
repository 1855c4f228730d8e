"""Finding a workspace's guarded paths. A folder is listed again only once it has changed."""

import os
import time
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from athlete.workspace.guards import Level, Names

_SETTLED_NS = 2_000_000_000  # time stamps are coarse, so a newer one may hide a second change
_REPOSITORIES = ({"head", "objects", "refs"}, {"head", "commondir"})  # under any name, to git


@dataclass(frozen=True)
class Survey:
    guarded: dict[Path, Level] = field(default_factory=dict)  # links are not followed
    repositories: list[Path] = field(default_factory=list)  # git's own folders


@dataclass(slots=True)
class _Listing:
    stamp: tuple[int, int]
    folders: list[str]
    notable: list[str]
    is_repository: bool


def survey(workspace: Path, names: Names) -> Survey:
    found, root = Survey(), f"{workspace}/"
    known, seen, waiting = _listings(root, names), {}, [""]
    settled = time.time_ns() - _SETTLED_NS
    while waiting:
        folder = waiting.pop()
        try:
            status = os.lstat(root + folder)
            listing, stamp = known.get(folder), (status.st_ino, status.st_ctime_ns)
            if not listing or listing.stamp != stamp:
                listing = _list(root, folder, names, stamp)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:  # a command could make it readable, and then read what was not found
            found.guarded[workspace / folder] = "protected"
            continue
        if status.st_ctime_ns < settled:
            seen[folder] = listing
        waiting += listing.folders
        if listing.is_repository:
            found.repositories.append(workspace / folder)
        for path in (workspace / it for it in listing.notable):
            if level := "protected" if path.is_socket() else names.level_of(path, workspace):
                found.guarded[path] = level
            if path.name.casefold() == ".git" and path.is_dir() and not path.is_symlink():
                found.repositories.append(path)
    known.clear()
    known.update(seen)
    return found


def _list(root: str, folder: str, names: Names, stamp: tuple[int, int]) -> _Listing:
    with os.scandir(f"{root}{folder}.") as scan:
        entries = list(scan)
    held = {it.name.casefold() for it in entries}
    listing = _Listing(stamp, [], [], any(it <= held for it in _REPOSITORIES))
    for entry in entries:
        relative, is_folder = folder + entry.name, entry.is_dir(follow_symlinks=False)
        level = names.level(relative, is_folder)
        is_special = not (is_folder or entry.is_symlink() or entry.is_file())
        if level or is_special:
            listing.notable.append(relative)
        if is_folder and level != "protected" and entry.name.casefold() != ".git":
            listing.folders.append(f"{relative}/")
    return listing


@lru_cache(maxsize=8)
def _listings(root: str, names: Names) -> dict[str, _Listing]:
    return {}

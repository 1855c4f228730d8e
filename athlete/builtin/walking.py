"""The files that a search covers: those in reach that fit a glob, less what git ignores."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from athlete.text import decode
from athlete.workspace.paths import Workspace

_NEVER_ENTERED = frozenset({".git", "node_modules", "__pycache__", ".venv"})

_Rules = Sequence[tuple[str, GitIgnoreSpec]]


def matching_files(
    start: Path, glob: str, workspace: Workspace, deadline: float
) -> Iterator[tuple[str, Path]]:
    """Each file's name as the model should write it, and its path."""
    if start.is_file():
        yield workspace.display(start), start
        return
    wanted, shown = _spec(_alternatives(glob.removeprefix("./"))), workspace.display(start)
    prefix = "" if shown == "." else f"{shown}/"
    above = [it for it in reversed(start.parents) if it.is_relative_to(workspace.root)]
    rules = [rule for folder in above for rule in _ignore_rules(folder)]
    if _is_ignored(f"{start}/", rules):  # it was asked for by name
        rules = []
    for path in _walk(start, rules, workspace):
        if time.monotonic() > deadline:
            raise TimeoutError
        name = path[len(str(start)) :].lstrip("/")
        if not glob or wanted.match_file(name) or wanted.match_file(prefix + name):
            yield prefix + name, Path(path)


def _walk(folder: Path, rules: _Rules, workspace: Workspace) -> Iterator[str]:
    """A folder's own files come before its subfolders'. Links lead only to files in reach."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return
    if any(entry.name == ".gitignore" for entry in entries):
        rules = [*rules, *_ignore_rules(folder)]
    for entry in entries:
        with suppress(OSError):  # a link that loops
            if not entry.is_file() or _is_ignored(entry.path, rules):
                continue
            if not entry.is_symlink() or workspace.allows(Path(entry.path).resolve()):
                yield entry.path
    for entry in entries:
        if entry.is_dir(follow_symlinks=False) and entry.name not in _NEVER_ENTERED:
            inner = Path(entry.path)
            if workspace.allows(inner) and not _is_ignored(f"{inner}/", rules):
                yield from _walk(inner, rules, workspace)


def _ignore_rules(folder: Path) -> _Rules:
    with suppress(OSError):  # git, too, goes on without one that it cannot read
        if (file := folder / ".gitignore").is_file():
            return [(f"{folder}/", _spec((decode(file.read_bytes()) or "").splitlines()))]
    return []


def _is_ignored(path: str, rules: _Rules) -> bool:
    for base, spec in reversed(rules):
        if (verdict := spec.check_file(path.removeprefix(base)).include) is not None:
            return verdict
    return False


def _spec(lines: Sequence[str]) -> GitIgnoreSpec:
    patterns: list[Any] = []
    for line in lines:
        with suppress(ValueError):  # git, too, passes over a line that it cannot read
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(patterns)


def _alternatives(glob: str) -> list[str]:
    """Expand one pair of braces, as in *.{js,ts}."""
    before, _, rest = glob.partition("{")
    choices, closed, after = rest.partition("}")
    return [before + choice + after for choice in choices.split(",")] if closed else [glob]

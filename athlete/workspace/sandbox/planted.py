"""Disarming what a command made where no mount could stop it, because nothing was there yet.

A new repository keeps its history and its harmless settings. Whatever would make git or Athlete
run a program later is renamed, never deleted: the person may have made it meanwhile.
"""

import json
import os
import re
import secrets
import shutil
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from athlete.workspace.guards import CONFIGURATION, Names
from athlete.workspace.sandbox.probe import system_program
from athlete.workspace.sandbox.survey import Survey, survey

_TRIGGERS = ("config", "hooks", "commondir", "modules")  # what names programs, or leads to more
_HARMLESS = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks"
    r"|precomposeunicode|autocrlf)|user\.(name|email)|extensions\.(objectformat|refstorage)"
    r"|remote\..*\.(url|fetch|tagopt)|branch\..*\.(remote|merge)"
)
_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Watch:
    """Kept on disk while the job runs, since another process may be the one to see it end."""

    root: str
    known: list[str]  # what existed beforehand, or was approved
    read_only: Sequence[str]
    protected: Sequence[str]
    keeps_git_out: bool

    def begin(self, file: Path) -> None:
        file.parent.mkdir(exist_ok=True)
        draft = file.with_suffix(".draft")
        draft.write_text(json.dumps(asdict(self)))
        draft.replace(file)
        if self.keeps_git_out:
            with suppress(OSError):  # git passes over an empty one, which can be made read-only
                Path(self.root, ".git").mkdir()


def triggers(repository: Path) -> list[Path]:
    return [repository / name for name in _TRIGGERS]


def sensitive(root: Path, found: Survey) -> Iterator[Path]:
    """All that exists and could make git or Athlete run something."""
    pointers = [it for it in found.guarded if it.name.casefold() == ".git"]
    paths = [it for it in pointers if it not in found.repositories]
    paths += [it for repository in found.repositories for it in triggers(repository)]
    return filter(os.path.lexists, [*paths, *(root / name for name in CONFIGURATION)])


def identity(path: Path) -> str:
    """A link cannot be mounted over, so it is known by where it leads."""
    return f"{path} -> {path.readlink()}" if path.is_symlink() else str(path)


def end_watch(file: Path) -> list[str] | None:
    """What was set aside, in words. None if the job was not watched, or is no longer."""
    with _one_at_a_time:
        if not (watch := _read(file)):
            return None
        root, known = Path(watch.root), set(watch.known)
        # By the rules that the job began with, since it may have written a declaration.
        names = Names(tuple(watch.read_only), tuple(watch.protected))
        notes = [
            f"{path.relative_to(root)} needs approval, so it was set aside as {kept.name}."
            for path in sensitive(root, survey(root, names))
            if identity(path) not in known and (kept := _disarm(path))
        ]
        file.unlink(missing_ok=True)
        if not any(it and it.root == watch.root for it in map(_read, file.parent.iterdir())):
            with suppress(OSError):
                (root / ".git").rmdir()
        return notes


def _read(file: Path) -> Watch | None:
    with suppress(FileNotFoundError, ValueError):
        return Watch(**json.loads(file.read_text()))
    return None


def _disarm(path: Path) -> Path | None:
    kept = path.with_name(f"{path.name}.unapproved-{secrets.token_hex(2)}")
    path.parent.chmod(path.parent.stat().st_mode | 0o700)
    if not path.is_symlink():
        with suppress(OSError, subprocess.SubprocessError):  # what cannot be judged is set aside
            if path.name == "hooks" and all(it.suffix == ".sample" for it in path.iterdir()):
                return None
            if path.name == "config" and path.is_file() and path.stat().st_nlink == 1:
                keys = set(_git_config(path, "--list", "--name-only", "--null").split("\0")[:-1])
                return _without(path, [it for it in keys if not _HARMLESS.fullmatch(it)], kept)
    return path.rename(kept)


def _without(config: Path, keys: Sequence[str], kept: Path) -> Path | None:
    if not keys:
        return None
    shutil.copyfile(config, kept)
    for key in keys:
        _git_config(config, "--unset-all", "--", key)
    return kept


def _git_config(file: Path, *arguments: str) -> str:
    command = [system_program("git") or "/usr/bin/git", "config", "--file", str(file), *arguments]
    return os.fsdecode(subprocess.check_output(command, cwd="/", timeout=10))

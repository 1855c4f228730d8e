"""Installed dependencies, for a project with no set-up command.

They are copied, never linked: an editable install names the workspace by its path, so a shared one
would have a check run the workspace's code in place of the worktree's.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath

from athlete.files import open_real, remove

LITTER = ("__pycache__", ".venv", "node_modules", "/venv")  # as in .gitignore

_INSTALLED = (".venv", "venv", "node_modules")
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "requirements.txt")
_NAMES_PATHS = re.compile(r".*\.(pth|egg-link)|_+editable.*\.py|direct_url\.json|pyvenv\.cfg")
_LARGEST_SCRIPT = 1_000_000


def is_litter(path: str) -> bool:
    first, *rest = path.split("/")
    return f"/{first}" in LITTER or any(it in LITTER for it in (first, *rest))


def is_manifest(path: str) -> bool:
    return path.rpartition("/")[2] in _MANIFESTS and not is_litter(path)


def copy(workspace: Path, worktree: Path, manifests: Iterable[str]) -> None:
    """Those at the top, and beside each manifest."""
    folders = {PurePosixPath(), *(PurePosixPath(it).parent for it in manifests)}
    for installed in (folder / name for folder in folders for name in _INSTALLED):
        source = workspace / installed
        # A command could have made a link that leads to anything.
        if is_litter(str(installed)) and source.is_dir() and source.resolve() == source:
            remove(worktree / installed)
            _copy_folder(source, worktree / installed, workspace, worktree)


def _copy_folder(source: Path, target: Path, workspace: Path, worktree: Path) -> None:
    old = re.compile(re.escape(os.fsencode(workspace)) + rb"(?![\w.-])")

    def redirected(data: bytes) -> bytes:
        return old.sub(lambda _: os.fsencode(worktree), data)

    waiting = [(source, target)]
    while waiting:
        folder, made = waiting.pop()
        made.mkdir(parents=True)
        for path in folder.iterdir():
            copied = made / path.name
            if path.is_symlink():
                copied.symlink_to(os.fsdecode(redirected(os.fsencode(path.readlink()))))
            elif path.is_dir():
                waiting.append((path, copied))
            elif path.is_file():
                _copy_file(path, copied, redirected)


def _copy_file(path: Path, copied: Path, redirected: Callable[[bytes], bytes]) -> None:
    with open_real(path) as source, copied.open("xb") as target:
        status = os.fstat(source.fileno())
        may_name_paths = path.parent.name in ("bin", ".bin") or _NAMES_PATHS.fullmatch(path.name)
        if may_name_paths and status.st_size < _LARGEST_SCRIPT:
            data = source.read()
            target.write(data if b"\0" in data else redirected(data))
        else:
            shutil.copyfileobj(source, target)
    copied.chmod(status.st_mode & 0o777)
    os.utime(copied, ns=(status.st_atime_ns, status.st_mtime_ns))  # or all is compiled again

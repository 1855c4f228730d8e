"""Installed dependencies, for a project with no set-up command.

They are copied, never linked: an editable install names the workspace by its path, so a shared one
would have a check run the workspace's code in place of the worktree's.
"""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from athlete.files import remove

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
                shutil.copy2(path, copied, follow_symlinks=False)
                if _may_name_paths(copied) and b"\0" not in (data := copied.read_bytes()):
                    copied.chmod(copied.stat().st_mode | 0o200)
                    copied.write_bytes(redirected(data))


def _may_name_paths(file: Path) -> bool:
    is_candidate = file.parent.name in ("bin", ".bin") or _NAMES_PATHS.fullmatch(file.name)
    return bool(is_candidate) and not file.is_symlink() and file.stat().st_size < _LARGEST_SCRIPT

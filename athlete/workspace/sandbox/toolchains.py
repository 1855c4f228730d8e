"""The parts of the user's toolchains that their programs need, and no credential beside them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from athlete.workspace.paths import Workspace

_SYSTEM = tuple(map(Path, ("/usr", "/bin", "/sbin", "/nix/store")))
_PROGRAMS = ("bin", "sbin", "shims", "condabin")
# What may be read beside a folder of programs. Tokens lie elsewhere, as in credentials.toml.
_PARTS = """
    bin shims lib lib64 libexec include share ssl conda-meta pyvenv.cfg Cellar opt
    versions version plugins installs pyenv.d rbenv.d nodenv.d tools/image tools/user
"""
# Variables that name a toolchain, with where it is if they are unset. HOME no longer leads there.
_ROOTS = {
    "RUSTUP_HOME": ".rustup",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
    "JAVA_HOME": None,
    "GOROOT": None,
    "DOTNET_ROOT": None,
}


def roots() -> dict[str, str]:
    found = {
        name: os.environ.get(name) or (usual and str(Path.home() / usual))
        for name, usual in _ROOTS.items()
    }
    return {name: it for name, it in found.items() if it and Path(it).is_dir()}


def on_path(workspace: Workspace) -> set[Path]:
    """Each folder on PATH with what belongs to it, and likewise wherever its links lead."""
    found, seen = {Path(it) for it in roots().values()}, set()
    waiting = [Path(it) for it in os.get_exec_path()]
    while waiting:
        if (folder := waiting.pop()) in seen or not is_mountable(folder, workspace):
            continue
        seen.add(folder)
        found.update(_installation(folder))
        waiting += [folder.resolve(), *_base_interpreter(folder.parent)]
        for target in _linked_programs(folder):
            found.add(target)
            waiting += [target.parent] if target.parent.name in _PROGRAMS else []
    return outermost(it for it in found if is_mountable(it, workspace))


def of_project(workspace: Workspace) -> set[Path]:
    """The Python that the workspace's own venv was made from."""
    bases = (it for name in (".venv", "venv") for it in _base_interpreter(workspace.root / name))
    parts = (part for it in bases for base in {it, it.resolve()} for part in _installation(base))
    return {it for it in parts if is_mountable(it, workspace)}


def is_mountable(path: Path, workspace: Workspace) -> bool:
    """Not what is there already, what a command could have redirected, or what holds too much."""
    if not (path.is_absolute() and os.access(path, os.R_OK)) or ".." in path.parts:
        return False
    real = path.resolve()
    taken = (*_SYSTEM, workspace.root, workspace.home.root)
    private = (Path.home().resolve(), workspace.home.root, workspace.root)
    return not (
        any(map(path.is_relative_to, taken))
        or any(map(real.is_relative_to, taken[-2:]))
        or any(it.is_relative_to(real) for it in private)
    )


def outermost(paths: Iterable[Path]) -> set[Path]:
    every = set(paths)
    return {path for path in every if every.isdisjoint(path.parents)}


def _installation(folder: Path) -> Iterator[Path]:
    yield folder
    prefix = folder.parent
    if folder.name not in _PROGRAMS or prefix.resolve() == Path.home().resolve():
        return
    if (prefix / "pkg/tool").is_dir() or (prefix / "lib/jvm.cfg").is_file():
        yield prefix  # Go and Java use all of theirs
    # ~/.local/share holds every application's data, keyrings included.
    yield from (prefix / it for it in (["lib"] if prefix.name == ".local" else _PARTS.split()))


def _linked_programs(folder: Path) -> Iterator[Path]:
    """Each step of the way, since a link has to resolve inside the sandbox too."""
    with suppress(OSError):
        for path in folder.iterdir():
            while path.is_symlink() and path.is_file() and os.access(path, os.X_OK):
                path = Path(os.path.normpath(path.parent.resolve() / path.readlink()))
                yield path


def _base_interpreter(venv: Path) -> Iterator[Path]:
    """A command can write this file, so it counts only if it names a real Python."""
    if not os.path.isfile(file := venv / "pyvenv.cfg"):  # noqa: PTH113 - it never raises
        return
    with suppress(OSError, ValueError), file.open() as settings:
        for line in settings.read(4096).splitlines():
            name, _, value = map(str.strip, line.partition("="))
            if name == "home" and any(Path(value).parent.glob("lib/python3*/os.py")):
                yield Path(value)

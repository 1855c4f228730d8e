"""Telling from a project's files how it is verified and set up. Nothing of it is run."""

import json
import re
import tomllib
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from athlete.text import decode
from athlete.workspace.project import Project

_TARGET = re.compile(r"^([\w -]+):(?!:?=)", re.M)
_LARGEST_READ = 1_000_000
_NODE_INSTALLS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "bun.lockb": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
}


def detect(root: Path) -> Project:
    """A Makefile has the last word, since it is how the project's own people do it."""
    make, stacks = _make(root), [find(root) for find in (_python, _node, _cargo, _go)]
    return Project(
        verify=make.verify or tuple(command for it in stacks for command in it.verify),
        setup=make.setup or " && ".join(it.setup for it in stacks if it.setup) or None,
    )


def _text(path: Path) -> str:
    with suppress(OSError):
        if path.is_file() and 0 < path.stat().st_size <= _LARGEST_READ:
            return decode(path.read_bytes()) or ""
    return ""


def _make(root: Path) -> Project:
    text = next(
        filter(None, (_text(root / it) for it in ("GNUmakefile", "Makefile", "makefile"))), ""
    )
    targets = {name for names in _TARGET.findall(text) for name in names.split()}
    # Not `install`, which by custom writes to the system.
    setup = next((f"make {it}" for it in ("setup", "bootstrap", "deps") if it in targets), None)
    wanted = ("lint", "test") if {"lint", "test"} <= targets else ("check", "lint", "test")
    return Project(verify=tuple(f"make {it}" for it in wanted if it in targets), setup=setup)


def _python(root: Path) -> Project:
    setup = _python_setup(root)
    # Not `uv run`, which needs the network and a cache that the sandbox keeps from it.
    python = ".venv/bin/python" if setup else "python3"
    if setup == "poetry install":
        python = "poetry run python"
    found = chain(*map(root.glob, ("test_*.py", "tests/**/*.py", "test/**/*.py")))
    if not (tests := list(islice(found, 20))):
        return Project(setup=setup)
    settings = (
        "pyproject.toml",
        "setup.cfg",
        "tox.ini",
        "requirements.txt",
        "requirements-dev.txt",
    )
    texts = [_text(path) for path in (*tests, *(root / it for it in settings))]
    if any("pytest" in it for it in texts) or not any("TestCase" in it for it in texts):
        return Project(verify=(f"{python} -m pytest",), setup=setup)
    folder = tests[0].relative_to(root).parts[0]
    start = f" -s {folder}" * (root / folder).is_dir()
    return Project(verify=(f"{python} -m unittest discover{start}",), setup=setup)


def _python_setup(root: Path) -> str | None:
    if (root / "uv.lock").is_file():
        return "uv sync"
    if (root / "poetry.lock").is_file():
        return "poetry install"
    if not (root / ".venv").is_dir():
        return None
    lists = ("requirements.txt", "requirements-dev.txt")
    wanted = [f"-r {name}" for name in lists if (root / name).is_file()]
    with suppress(tomllib.TOMLDecodeError, KeyError, AttributeError, TypeError):
        extras = tomllib.loads(_text(root / "pyproject.toml"))["project"].get(
            "optional-dependencies"
        )
        extra = next((it for it in ("dev", "test", "tests") if it in (extras or ())), None)
        wanted.append(f"-e '.[{extra}]'" if extra else "-e .")
    install = f" && .venv/bin/pip install {' '.join(wanted)}" * bool(wanted)
    return f"python3 -m venv .venv{install}"


def _node(root: Path) -> Project:
    try:
        scripts = dict(json.loads(_text(root / "package.json")).get("scripts", {}))
    except (ValueError, TypeError, AttributeError, RecursionError):
        return Project()
    locked = (command for lock, command in _NODE_INSTALLS.items() if (root / lock).is_file())
    setup = next(locked, "npm install")
    names = (it for it in ("lint", "typecheck", "test") if it in scripts)
    real = (it for it in names if "no test specified" not in str(scripts[it]))  # npm's placeholder
    return Project(verify=tuple(f"{setup.split()[0]} run {it}" for it in real), setup=setup)


def _cargo(root: Path) -> Project:
    if not (root / "Cargo.toml").is_file():
        return Project()
    return Project(verify=("cargo test",), setup="cargo fetch")


def _go(root: Path) -> Project:
    if not (root / "go.mod").is_file():
        return Project()
    return Project(verify=("go vet ./...", "go test ./..."), setup="go mod download")

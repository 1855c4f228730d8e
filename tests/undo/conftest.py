import os

import pytest

from tests.fakes.model import use
from tests.inside import OWNER


class Work:
    """A workspace, and turns that run one shell command in it."""

    def __init__(self, inside):
        self.inside = inside
        self.root = inside.workspace
        self.ask = inside.ask

    def write(self, files):
        for name, data in files.items():
            (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data.encode() if isinstance(data, str) else data)

    def state(self, root=None):
        """Every file's bytes and whether it can be run, and every link's target."""
        root = root or self.root
        return {
            str(path.relative_to(root)): str(path.readlink())
            if path.is_symlink()
            else (path.read_bytes(), os.access(path, os.X_OK))
            for path in root.rglob("*")
            if path.is_symlink() or path.is_file()
        }

    def text(self, name):
        return (self.root / name).read_text()

    async def turn(self, command, user=OWNER):
        self.inside.model.will(use("run_shell", command=command), "Finished")
        assert await self.ask("go", user) == "Finished"
        assert self.inside.model.heard("tool")[-1].startswith("[exit code 0]")


@pytest.fixture
def work(inside):
    inside.install.allow_everything()
    return Work(inside)

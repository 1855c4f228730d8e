import shlex
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.fakes.server import until
from tests.processes import all_dead
from tests.providers.local.hub import FakeHub


def program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


class Machine:
    """The installation with a model file, a stand-in server, and no other program on PATH."""

    def __init__(self, install, root):
        self.install = install
        self.bin = root / "bin"
        self.gguf = root / "my models" / "tiny.gguf"
        self.gguf.parent.mkdir()
        self.gguf.write_bytes(b"GGUF")
        stand_in = shlex.join([sys.executable, "-IS", str(Path(__file__).with_name("stand_in.py"))])
        self.server = self.add("llama-server", f'exec {stand_in} "$@"')
        install.env = {name: it for name, it in install.env.items() if "PROVIDER" not in name}
        install.env |= {"PATH": str(self.bin), "ATHLETE_PROVIDER__MODEL": f"local/{self.gguf}"}

    def add(self, name, script):
        return program(self.bin / name, script)

    def beside(self, name):
        return self.gguf.with_name(name)

    @property
    def starts(self):
        return self.beside("starts").read_text().split() if self.beside("starts").exists() else []

    async def process(self):
        return psutil.Process(int((await until(lambda: self.starts))[-1]))

    async def none_running(self):
        for pid in self.starts:
            with suppress(psutil.NoSuchProcess):
                await all_dead(psutil.Process(int(pid)))


@pytest.fixture
async def hub():
    async with FakeHub() as fake:
        yield fake


@pytest.fixture
def machine(install, tmp_path, hub):
    made = Machine(install, tmp_path)
    install.env["HF_ENDPOINT"] = hub.url
    return made

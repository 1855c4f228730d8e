"""One installation of Athlete in a temporary folder, driven through its real command."""

import asyncio
import json
import os
import signal
import sqlite3
import sys
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import psycopg

from athlete.config import Home, Settings
from athlete.events import Bus
from athlete.ledger import Ledger
from athlete.messages import RECEIPT
from tests.fakes.model import KEY
from tests.fakes.server import until

COMMAND = str(Path(sys.executable).with_name("athlete"))


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def words(self):
        """What was printed, less the receipt."""
        return self.out.partition(f"\n{RECEIPT} ")[0]

    @property
    def json(self):
        return json.loads(self.out)


class Process:
    """A running command. `out` and `err` grow as it prints."""

    def __init__(self, child):
        self.child = child
        self._printed = {"stdout": b"", "stderr": b""}
        self._readers = [asyncio.create_task(self._read(name)) for name in self._printed]

    async def _read(self, name):
        while chunk := await getattr(self.child, name).read(65536):
            self._printed[name] += chunk

    @property
    def out(self):
        return self._printed["stdout"].decode(errors="replace")

    @property
    def err(self):
        return self._printed["stderr"].decode(errors="replace")

    def type(self, line):
        self.child.stdin.write(f"{line}\n".encode())

    async def prints(self, text):
        await until(lambda: text in self.out + self.err)

    async def finish(self):
        code = await asyncio.wait_for(self.child.wait(), 60)
        await asyncio.gather(*self._readers)
        return Finished(code, self.out, self.err)

    async def kill(self, number=signal.SIGKILL):
        with suppress(ProcessLookupError):
            self.child.send_signal(number)
        return await self.finish()


class Install:
    """Change `env` before starting anything; it is the whole environment."""

    def __init__(self, root, model, fork=None):
        self.home = root / "state"
        self.workspace = root / "workspace"
        self.user_home = root / "home"
        for folder in (self.home, self.workspace, self.user_home):
            folder.mkdir()
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.user_home),
            "LANG": "C.UTF-8",
            "ATHLETE_HOME": str(self.home),
            "ATHLETE_WORKSPACE": str(self.workspace),
            "ATHLETE_PROVIDER__BASE_URL": f"{model.url}/v1",
            "ATHLETE_PROVIDER__API_KEY": KEY,
            "ATHLETE_PROVIDER__MODEL": "test-model",
            "ATHLETE_SHELL__SANDBOX": "false",  # so every command asks; see the `sandbox` fixture
        }
        # Set-up looks for these three, and must not look at their usual ports.
        for server in ("OLLAMA", "LLAMA_CPP", "VLLM"):
            self.env[f"{server}_BASE_URL"] = f"{model.url}/absent/v1"
        self.prefix = []  # what the command is run through
        self.fork = fork  # a quicker way to start it
        self._processes = []

    def allow_everything(self):
        self.env["ATHLETE_PERMISSIONS__PROFILE"] = "full-access"

    @property
    def spawn(self):
        """A fork is no use for what acts only as a program is loaded."""
        acts_early = any(it.startswith(("PYTHON", "LD_", "LC_", "TZ")) for it in self.env)
        can_fork = self.fork and not (self.prefix or acts_early)
        return self.fork if can_fork else asyncio.create_subprocess_exec

    async def start(self, *arguments, stdin=asyncio.subprocess.PIPE, cwd=None):
        child = await self.spawn(
            *self.prefix,
            COMMAND,
            *map(str, arguments),
            env=self.env,
            cwd=cwd or self.workspace,
            stdin=stdin,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
        self._processes.append(process := Process(child))
        return process

    async def run(self, *arguments, stdin="", cwd=None):
        process = await self.start(*arguments, cwd=cwd)
        process.child.stdin.write(stdin if isinstance(stdin, bytes) else stdin.encode())
        process.child.stdin.close()
        return await process.finish()

    def rows(self, query):
        """Read the ledger, to wait for a state that has no outward sign; or tamper with it."""
        url = self.env.get("ATHLETE_LEDGER__URL")
        connection = psycopg.connect(url) if url else sqlite3.connect(Home(self.home).ledger)
        with closing(connection), connection:
            cursor = connection.execute(query)
            return cursor.fetchall() if cursor.description else []

    def open_ledger(self, bus=None):
        settings = Settings(ledger={"url": self.env.get("ATHLETE_LEDGER__URL", "")})
        return Ledger(Home(self.home), settings, bus or Bus())

    async def close(self):
        for process in self._processes:
            await process.kill()

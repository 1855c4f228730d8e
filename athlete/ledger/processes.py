"""Which processes share the ledger, and how one tells the others to look at it.

Each keeps a named pipe open for reading. The kernel closes it however the process ends, so a pipe
that can be opened for writing proves its process alive, which a pid cannot. A byte written to it
wakes that process.
"""

import asyncio
import errno
import hashlib
import os
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from athlete.config import Home

# A heartbeat goes by PostgreSQL's clock, the one that all machines share.
NOW = "extract(epoch FROM clock_timestamp())::float8"


def this_machine(home: Home) -> str:
    """A machine is one host's one home, since that is what its processes share files through."""
    return f"{socket.gethostname()}-{hashlib.sha256(bytes(home.root)).hexdigest()[:6]}"


def machine_of(process: str) -> str:
    return process.partition("@")[2]


class Processes:
    def __init__(self, folder: Path, on_ring: Callable[[], None], machine: str = "") -> None:
        self.machine = machine
        self.own = f"{os.getpid()}-{secrets.token_hex(4)}@{machine}".removesuffix("@")
        self._folder = folder
        self._on_ring = on_ring
        folder.mkdir(exist_ok=True)
        # Named only once it is open, or another process could clear it away as dead.
        hidden = folder / f".{self.own}"
        os.mkfifo(hidden, 0o600)
        self._pipe = os.open(hidden, os.O_RDWR | os.O_NONBLOCK)
        hidden.rename(folder / self.own)
        asyncio.get_running_loop().add_reader(self._pipe, self._answer)

    def _answer(self) -> None:
        os.read(self._pipe, 65536)
        self._on_ring()

    def is_alive(self, process: str) -> bool:
        return process == self.own or (bool(process) and _reach(self._folder / process, b""))

    def can_judge(self) -> bool:
        """False while another's silence may be due to an outage that this process shared."""
        return True

    def others(self) -> list[str]:
        return [name for name in alive_in(self._folder) if name != self.own]

    def ring_others(self) -> None:
        ring(self._folder, but=self.own)

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._pipe)
        with suppress(OSError):  # if it stays, it is known to be dead
            (self._folder / self.own).unlink()
        os.close(self._pipe)
        self.ring_others()  # what this process held is now free


def ring(folder: Path, but: str = "") -> None:
    """It follows a commit, which must not be taken to have failed."""
    with suppress(OSError):
        for name in os.listdir(folder):  # noqa: PTH208 - a Path for each costs more than the rest
            if name != but and not name.startswith("."):
                _reach(folder / name, b"!")


def alive_in(folder: Path) -> list[str]:
    return [path.name for path in folder.glob("[!.]*") if _reach(path, b"")]


def _reach(path: Path, message: bytes) -> bool:
    try:
        pipe = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno == errno.ENXIO:
            with suppress(OSError):
                path.unlink()
        return error.errno not in (errno.ENXIO, errno.ENOENT)
    with suppress(BlockingIOError, BrokenPipeError):  # a full pipe has been rung already
        os.write(pipe, message)
    os.close(pipe)
    return True

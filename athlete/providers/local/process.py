"""One llama-server as every Athlete process of a home sees it: a folder with two locks and a log.

`keeper.py` says what the locks mean.
"""

import os
import secrets
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from athlete import redaction
from athlete.providers.local.locks import try_lock
from athlete.threads import in_daemon_thread

_KEEPER = (sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py")))
_QUOTED_LINES, _QUOTED_BYTES = 8, 1500
_DEFAULTS = {
    "LLAMA_ARG_N_PARALLEL": "1",  # so that each request has the whole window
    "LLAMA_ARG_CACHE_RAM": "1024",  # MiB of earlier prompts; its own 8192 is all that a laptop has
}


class Record(NamedTuple):
    port: str
    key: str
    group: str

    @property
    def origin(self) -> str:
        return f"http://127.0.0.1:{self.port}"


class ServerProcess:
    def __init__(self, folder: Path, command: Sequence[str]) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.log = folder / "log"
        self._command = command
        self._record = folder / "record"
        self._record.touch(0o600)
        self._users = (folder / "users").open("ab")

    def join(self) -> bool:
        """Keep the server alive from now on. False while the last one is being ended."""
        return try_lock(self._users, shared=True)

    def leave(self) -> None:
        # The keeper would end it too, unless somebody has killed the keeper.
        if try_lock(self._users):
            self.kill()
        self._users.close()

    def is_running(self) -> bool:
        with self._record.open("rb") as record:
            return not try_lock(record, shared=True)

    def record(self) -> Record | None:
        """None while it is being written. It is to be trusted only while the server runs."""
        lines = self._record.read_text().split()
        return Record(*lines) if len(lines) == len(Record._fields) else None

    def start(self) -> bool:
        """False if another process has just done so."""
        with self._record.open("r+b", buffering=0) as record:
            if not try_lock(record):
                return False
            record.truncate()
            self._spawn(record)
        return True

    def kill(self) -> None:
        if self.is_running() and (record := self.record()):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(int(record.group), signal.SIGKILL)

    def last_words(self) -> str:
        with self.log.open("rb") as log:
            log.seek(max(0, self.log.stat().st_size - _QUOTED_BYTES))
            text = redaction.redact(log.read().decode(errors="replace"), cut_start=True)
        return "\n".join(text.strip().splitlines()[-_QUOTED_LINES:])

    def _spawn(self, record: IO[bytes]) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = str(free.getsockname()[1])
        key = secrets.token_hex(24)
        redaction.register(key)
        record.write(f"{port}\n{key}\n".encode())
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not redaction.holds_secret(os.fsencode(value))
        }
        with self.log.open("wb") as log:
            keeper = subprocess.Popen(
                [*_KEEPER, self._users.name, *self._command, "--host", "127.0.0.1", "--port", port],
                stdin=record,
                stdout=log,
                stderr=log,
                # The key is here because every user of the machine can read a command line.
                env={**_DEFAULTS, **inherited, "LLAMA_API_KEY": key},
                start_new_session=True,
            )
        in_daemon_thread(keeper.wait)

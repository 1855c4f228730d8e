"""From a local model's name to a healthy server: fetched, started, shared and restarted."""

import asyncio
import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from athlete import redaction
from athlete.config import Home, Settings
from athlete.events import Status
from athlete.language import tr
from athlete.providers.failures import ModelError
from athlete.providers.local import models, runtime
from athlete.providers.local.locks import POLL_SECONDS
from athlete.providers.local.process import Record, ServerProcess

_MOST_STARTS, _STARTS_SECONDS = 3, 1800
_LONGEST_LOAD = 600


class LocalServer:
    def __init__(self, home: Home, settings: Settings) -> None:
        self._home = home
        self._settings = settings.local
        self._files: dict[str, Path] = {}
        self._servers: dict[Path, _Supervisor] = {}

    async def url(self, model_id: str, show: Callable[[Status], None]) -> tuple[str, str]:
        """The base URL and key for the model after `local/`. Ask again before every request."""
        try:
            file = self._files.get(model_id)
            if not (file and file.exists()):
                runtime.require(self._home, self._settings)  # before gigabytes are downloaded
                file = self._files[model_id] = await models.obtain(self._home, model_id, show)
            if file not in self._servers:
                self._servers[file] = _Supervisor(self._process(file), file.stem)
            record = await self._servers[file].ready(show)
        except OSError as error:
            raise ModelError(
                tr(
                    "The local model cannot use {path}: {why}. "
                    "Put that right and try again; a download carries on from there.",
                    path=error.filename or self._home.local,
                    why=error.strerror,
                )
            ) from None
        return f"{record.origin}/v1", record.key

    async def close(self) -> None:
        while self._servers:
            self._servers.popitem()[1].process.leave()

    def _process(self, file: Path) -> ServerProcess:
        command = [
            runtime.require(self._home, self._settings),
            *("--model", str(file), "--jinja", "--ctx-size", str(self._settings.context_window)),
            *self._settings.arguments,
        ]
        # Processes share a server if they would start the same one, wherever they find the program.
        name = hashlib.sha256(ascii(command[1:]).encode()).hexdigest()[:12]
        return ServerProcess(self._home.local / "servers" / name, command)


class _Supervisor:
    """It runs nothing between calls, so a cancelled call leaves the server loading for the next."""

    def __init__(self, process: ServerProcess, name: str) -> None:
        self.process = process
        self._name = name
        self._healthy: Record | None = None
        self._starts: list[float] = []
        self._turn = asyncio.Lock()

    async def ready(self, show: Callable[[Status], None]) -> Record:
        if self._healthy and self.process.is_running() and self.process.record() == self._healthy:
            return self._healthy
        show(Status(tr("Loading {name}", name=self._name)))
        async with self._turn:
            try:
                async with asyncio.timeout(_LONGEST_LOAD):
                    self._healthy = await self._bring_up()
            except TimeoutError:
                self.process.kill()
                raise self._failure(
                    tr(
                        "llama-server was not ready in {minutes} minutes on {name}.",
                        minutes=_LONGEST_LOAD // 60,
                        name=self._name,
                    )
                ) from None
            redaction.register(self._healthy.key)
            return self._healthy

    async def _bring_up(self) -> Record:
        while not self.process.join():
            await asyncio.sleep(POLL_SECONDS)
        while True:
            if not self.process.is_running():
                self._start()
            elif (record := self.process.record()) and await _is_healthy(record):
                return record
            await asyncio.sleep(POLL_SECONDS)

    def _start(self) -> None:
        now = time.monotonic()
        self._starts = [at for at in self._starts if now - at < _STARTS_SECONDS]
        if len(self._starts) >= _MOST_STARTS:
            self._starts.clear()  # the person may put it right before the next message
            raise self._failure(
                tr(
                    "llama-server stopped {count} times on {name}.",
                    count=_MOST_STARTS,
                    name=self._name,
                )
            )
        if self.process.start():
            self._starts.append(now)

    def _failure(self, problem: str) -> ModelError:
        return ModelError(
            tr(
                "{problem} The end of {log}:\n{lines}\nIf memory ran out, lower "
                "local.context_window or choose a smaller model. "
                "If it does not know the model's architecture, update llama.cpp.",
                problem=problem,
                log=self.process.log,
                lines=self.process.last_words(),
            )
        )


async def _is_healthy(record: Record) -> bool:
    from athlete import http

    with suppress(*http.network_errors()):
        async with (
            asyncio.timeout(5),
            http.open_session(None, is_plain=True) as session,
            session.get(f"{record.origin}/health") as response,
        ):
            return response.status == 200
    return False

"""The SDK's transports, and what can be learnt beside them about why one failed."""

import asyncio
import logging
import os
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from typing import Any

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client

from athlete.config import Home
from athlete.config.settings import Mcp
from athlete.errors import SettingsError
from athlete.files import remove
from athlete.logs import log
from athlete.mcp import launch, oauth
from athlete.mcp.entries import Entry, Spec
from athlete.redaction import redact

logging.getLogger("httpx2").setLevel(logging.WARNING)  # it logs the whole URL of every request

_WRAPPER = Path(__file__).with_name("server.sh")
_LARGEST_EVENT = 32_000_000
_LINES_A_MINUTE = 200
_LONGEST_LINE = 2000


class Link:
    def __init__(
        self, entry: Entry, home: Home, settings: Mcp, workspace: Path, on_exit: Callable[[], None]
    ) -> None:
        self._entry, self._home, self._settings, self._workspace = entry, home, settings, workspace
        self._on_exit = on_exit
        self._last_words: deque[str] = deque(maxlen=4)
        self.is_spent = False  # requests under way may finish, but the next needs a new link

    def transport(self) -> AbstractAsyncContextManager[Any]:
        if not (spec := self._entry.spec):
            raise SettingsError(self._entry.problem)
        return self._stdio(spec) if spec.command else self._http(spec)

    def explain(self, error: BaseException) -> str:
        cause = error.__cause__ if isinstance(error.__cause__, httpx2.HTTPError) else error
        words = dict.fromkeys([str(cause) or type(cause).__name__, *self._last_words])
        return redact("; ".join(words))[: 2 * _LONGEST_LINE]

    @asynccontextmanager
    async def _stdio(self, spec: Spec) -> AsyncIterator[Any]:
        allowed = self._entry.name in self._settings.in_workspace
        it = await asyncio.to_thread(
            launch.prepare, self._entry, spec, self._home, self._workspace, in_workspace=allowed
        )
        server = StdioServerParameters(
            command="/bin/sh", args=[str(_WRAPPER), *it.command], env=it.env, cwd=it.folder
        )
        reading, writing = os.pipe()
        logging_task = asyncio.create_task(self._log_stderr(reading))

        @asynccontextmanager
        async def started() -> AsyncIterator[Any]:
            async with stdio_client(server, stderr) as streams:
                stderr.close()  # from now on, the pipe ends when the server does
                yield streams

        try:
            with os.fdopen(writing, "w") as stderr:
                yield started()
        finally:
            with anyio.CancelScope(shield=True):
                await asyncio.wait([logging_task], timeout=0.5)
                if not spec.cwd:
                    await asyncio.to_thread(remove, it.folder)
            logging_task.cancel()

    async def _log_stderr(self, descriptor: int) -> None:
        reader = asyncio.StreamReader()
        pipe, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(descriptor, "rb")
        )
        logged: deque[float] = deque([-60.0], maxlen=_LINES_A_MINUTE)
        try:
            while not reader.at_eof():
                try:
                    raw = await reader.readline()
                except ValueError:  # over 64 kB, and dropped
                    continue
                if line := redact(raw.decode(errors="replace")).strip()[:_LONGEST_LINE]:
                    self._last_words.append(line)
                    if len(logged) < _LINES_A_MINUTE or time.monotonic() - logged[0] > 60:
                        logged.append(time.monotonic())
                        log.info("mcp stderr", server=self._entry.name, line=line)
        finally:
            pipe.close()
            self._on_exit()

    @asynccontextmanager
    async def _http(self, spec: Spec) -> AsyncIterator[Any]:
        has_key = "authorization" in map(str.lower, spec.headers) or httpx2.URL(spec.url).userinfo
        auth = None if has_key else await oauth.auth_for(spec, self._home)
        if spec.transport == "sse":
            yield sse_client(
                spec.url, spec.headers, 30, 3600, auth=auth, max_sse_event_size=_LARGEST_EVENT
            )
            return
        client = await asyncio.to_thread(  # it reads the system's certificates
            httpx2.AsyncClient,
            headers=spec.headers,
            auth=auth,
            timeout=httpx2.Timeout(15, read=None),
            event_hooks={"response": [self._note_status]},
        )
        async with client:
            yield streamable_http_client(
                spec.url,
                http_client=client,
                max_sse_event_size=_LARGEST_EVENT,
                keep_open_on_network_error=True,
            )

    async def _note_status(self, response: httpx2.Response) -> None:
        request, status = response.request, response.status_code
        if request.method != "POST":
            return
        self._last_words.clear()
        if status > 501:  # a gateway's word, not the server's
            raise httpx2.RequestError(f"HTTP {status}", request=request)
        if response.is_error:
            self._last_words.append(f"HTTP {status}")
            # Many servers say 400, and not the prescribed 404, of a session that they have lost.
            self.is_spent |= status == 400 and MCP_SESSION_ID in request.headers

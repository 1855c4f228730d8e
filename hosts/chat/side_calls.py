"""Calls to a messenger that nothing waits for and nothing depends on."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from athlete.errors import LedgerError
from athlete.logs import log

from .messenger import ChannelError


class SideCalls:
    def __init__(self, channel: str) -> None:
        self._channel = channel
        self._under_way: set[asyncio.Task[None]] = set()

    def start(self, call: Callable[[], Awaitable[object]]) -> None:
        self._under_way.add(task := asyncio.create_task(self._attempt(call)))
        task.add_done_callback(self._under_way.discard)

    async def end(self, within: float = 0) -> None:
        """Cancel those that have not finished `within` that many seconds."""
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*self._under_way), within)

    async def _attempt(self, call: Callable[[], Awaitable[object]]) -> None:
        try:
            await call()
        except (ChannelError, LedgerError) as error:
            log.warning("side call failed", channel=self._channel, error=error)

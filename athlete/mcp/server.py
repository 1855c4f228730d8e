"""One server as one workspace uses it: connected on demand, and left alone while it is failing."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from athlete.config import Home
from athlete.config.settings import Mcp
from athlete.errors import AthleteError
from athlete.language import tr
from athlete.logs import log
from athlete.mcp.entries import Entry
from athlete.mcp.failures import Expired, LoginNeeded, Misconfigured, Unreachable
from athlete.mcp.records import Health, Listing, Records
from athlete.redaction import redact
from athlete.threads import imported

if TYPE_CHECKING:
    from athlete.mcp.connection import Connection


T = TypeVar("T")
_RELIST_PATIENCE = 1  # seconds that a step waits for a changed list


async def import_sdk() -> None:
    await imported("athlete.mcp.connection")


class Server:
    def __init__(self, entry: Entry, home: Home, settings: Mcp, workspace: Path) -> None:
        self.entry, self.home, self.settings, self.workspace = entry, home, settings, workspace
        self.records = Records(home, entry)
        self._listing: Listing | None = None
        self._connection: Connection | None = None
        self._opening: asyncio.Task[Connection] | None = None
        self._relisting: asyncio.Task[None] | None = None
        self._is_closed = False

    async def listing(self) -> Listing:
        """What it had when last asked. This never connects."""
        if (it := self._connection) and it.is_open and it.has_changed and _is_over(self._relisting):
            self._relisting = asyncio.create_task(self._relist(it))
            await asyncio.wait([self._relisting], timeout=_RELIST_PATIENCE)
        if self._listing is None:
            self._listing = await asyncio.to_thread(self.records.listing)
        return self._listing

    async def connect(self) -> "Connection":
        """Callers share one attempt, and one that is cancelled leaves it to the others."""
        if _is_over(self._opening) and not self._is_closed:
            if self._connection and self._connection.is_open:
                return self._connection
            self._opening = asyncio.create_task(self._open())
            self._opening.add_done_callback(lambda it: it.cancelled() or it.exception())
        if opening := self._opening:
            await asyncio.wait([opening])
        if self._is_closed or not opening:
            raise Unreachable(f"Not run: the entry of {self.entry.name} has changed. Try again.")
        return opening.result()

    async def ask(self, request: Callable[["Connection"], Awaitable[T]]) -> T:
        connection = await self.connect()
        try:
            try:
                return await request(connection)
            except Expired:
                connection = await self.connect()
                return await request(connection)
        except LoginNeeded as error:
            if connection.is_open:  # only this request needs more
                needs = Health(self.entry.version, str(error), challenge=error.challenge)
                await asyncio.to_thread(self.records.save, needs)
            raise

    async def close(self) -> None:
        self._is_closed = True
        if tasks := [it for it in (self._opening, self._relisting) if it]:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        if self._connection:
            await self._connection.close()

    async def _open(self) -> "Connection":
        health = await asyncio.to_thread(self.records.health)
        if pause := health.pause_left:
            raise Unreachable(
                tr(
                    "{problem} It is not tried again for {seconds} s.",
                    problem=health.problem,
                    seconds=math.ceil(pause),
                )
            )
        await import_sdk()
        from athlete.mcp.connection import Connection

        if self._connection:
            await self._connection.close()
        self._connection = Connection(self.entry, self.home, self.settings, self.workspace)
        try:
            listing = await self._connection.opened()
        except Unreachable as error:
            log.warning("mcp server failed", server=self.entry.name, why=error)
            failed = health.after_failure(redact(str(error)))
            if isinstance(error, LoginNeeded | Misconfigured):  # no fault of the server's
                failed = replace(failed, failures=0, retry_at=0, challenge=error.challenge)
            await asyncio.to_thread(self.records.save, failed)
            raise
        if health.problem:
            await asyncio.to_thread(self.records.save, Health(self.entry.version))
        await self._keep(listing)
        return self._connection

    async def _relist(self, connection: "Connection") -> None:
        try:
            await self._keep(await connection.survey())
        except (AthleteError, OSError) as error:  # the list that it had stays good
            log.warning("mcp list not refreshed", server=self.entry.name, why=error)

    async def _keep(self, listing: Listing) -> None:
        if listing != self._listing or not self.records.has_connected():
            self._listing = listing
            await asyncio.to_thread(self.records.save, listing)


def _is_over(task: asyncio.Task[object] | None) -> bool:
    return not task or task.done()

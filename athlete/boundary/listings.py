"""The door for looking at what is stored. It opens without the agent, its tools or a model."""

from collections.abc import AsyncIterator, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from athlete.boundary import queries
from athlete.boundary.desk import Records
from athlete.config import Home, Settings
from athlete.events import Bus
from athlete.ledger import Tx, channels, machines, outbox, people, usage_history
from athlete.messages import Json
from athlete.schedules import managing

if TYPE_CHECKING:
    from athlete.boundary.memory import Memories


class Listings:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._read = records.ledger.read
        self.home = records.home
        self.settings = records.settings

    @staticmethod
    @asynccontextmanager
    async def alone(home: Home, settings: Settings) -> AsyncIterator["Listings"]:
        async with AsyncExitStack() as stack:
            yield Listings(Records.open(home, settings, stack, Bus()))

    @cached_property
    def memory(self) -> "Memories":
        from athlete.boundary.memory import Memories

        return Memories(self._records)

    async def status(self) -> Json:
        return await self._read(queries.status, self._records)

    async def sessions(self, limit: int | None = None) -> list[Json]:
        return await self._read(queries.session_rows, self._records, None, limit)

    async def requests(self) -> list[Json]:
        return await self._read(queries.request_rows, self._records, people.OWNER)

    async def grants(self) -> list[Json]:
        return await self._read(queries.grant_rows, self._records)

    async def gate_decisions(self, session: str | None = None, limit: int = 50) -> list[Json]:
        return await self._read(queries.decision_rows, self._records, session, limit)

    async def tasks(self, session: str | None = None) -> list[Json]:
        rows = await self._read(queries.task_rows, self._records, session)
        evidence = (it["evidence"] for it in rows if it["status"] == "done" and it["evidence"])
        roots = {Path(it["workspace"]) for it in evidence if it["files"]}
        for root in filter(Path.is_dir, roots):
            await self._records.recorder.look(root)
        return await self._read(queries.task_rows, self._records, session) if roots else rows

    async def team(self, session: str | None = None) -> list[Json]:
        return await self._read(queries.team_rows, self._records, session)

    async def jobs(self) -> list[Json]:
        return await self._read(queries.job_rows, self._records, None)

    async def schedules(self) -> list[Json]:
        return await self._read(managing.rows, None)

    async def workers(self) -> list[Json]:
        return await self._read(queries.worker_rows)

    async def outbox(self) -> list[Json]:
        return await self._read(queries.outbox_rows, self._records)

    async def accounts(self) -> list[Json]:
        return await self._read(queries.account_rows)

    async def has_answered(self, channel: str, since: float) -> bool:
        return await self._read(outbox.has_answered, channel, since)

    async def is_served(self, channel: str = channels.SERVER) -> bool:
        return await self._read(channels.is_served, channel)

    async def runs_here(self) -> bool:
        """Whether `serve` or `worker` is running on this machine."""
        return await self._read(machines.runs_here)

    async def usage(self, days: int, by: Collection[str]) -> list[Json]:
        """Spending over that many days, today included, by any of day, model and session."""

        def read(tx: Tx) -> list[Json]:
            today = self._records.local_time(tx.now).date()
            return usage_history.since(tx, today - timedelta(days - 1), by)

        return await self._read(read)

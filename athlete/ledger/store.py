"""The one thread that talks to the database. It commits waiting transactions together."""

import asyncio
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field
from functools import lru_cache, partial
from importlib.util import find_spec
from queue import SimpleQueue
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection, Executable, Insert

from athlete import clock
from athlete.config import Home, Settings
from athlete.errors import LedgerError, SettingsError
from athlete.events import Bus, Changed, Signal
from athlete.language import tr
from athlete.ledger import prepared
from athlete.ledger.dialect import Database
from athlete.ledger.outages import is_impatient, persistently
from athlete.ledger.processes import Processes, machine_of, ring
from athlete.ledger.sqlite import Sqlite

P = ParamSpec("P")
T = TypeVar("T")

_LARGEST_BATCH = 64
_BATCH_SECONDS = 0.02  # after which the rest wait for the next commit, so that the first need not


class Tx:
    """One transaction's view of the database, the clock and the other processes."""

    def __init__(self, connection: Connection, processes: Processes) -> None:
        self._connection = connection
        self.process = processes.own
        self.machine = processes.machine  # empty unless several may share the ledger
        self.is_alive = processes.is_alive
        self.now = time.time()
        self.signals: list[Signal] = []
        self.altered: set[str] = set()  # the sessions whose rows it has changed

    def is_near(self, process: str) -> bool:
        """Whether it is, or was, on this machine."""
        return machine_of(process) in ("", self.machine)

    def run(self, statement: Executable, /, **values: object) -> prepared.Rows:
        return prepared.run(self._connection, statement, values)

    def run_each(self, statement: Executable, rows: Sequence[dict[str, Any]]) -> None:
        if len(rows) == 1:
            self.run(statement, **rows[0])
        elif rows:
            self._connection.execute(statement, rows)

    def insert(self, statement: Insert, /, **values: object) -> int:
        """Run an insert and return the new row's id."""
        return int(self.run(_returning_id(statement), **values).scalar_one())

    def signal(self, signal: Signal) -> None:
        """Publish `signal` if and when this transaction commits."""
        self.signals.append(signal)


@lru_cache
def _returning_id(statement: Insert) -> Executable:
    return statement.returning(statement.table.c.id)


@dataclass(slots=True)
class _Work:
    function: Callable[[Tx], Any]
    writes: bool
    future: asyncio.Future[Any]
    value: Any = None
    error: Exception | None = None
    signals: list[Signal] = field(default_factory=list)


class Ledger:
    def __init__(self, home: Home, settings: Settings, bus: Bus) -> None:
        self.is_patient = False
        self._bus = bus
        self._clock = clock.Watch()
        self._onlookers = home.onlookers
        self._loop = asyncio.get_running_loop()
        self._database = _open(home, settings, lambda: bus.publish(Changed()))
        self.processes = self._database.processes
        self._queue: SimpleQueue[_Work | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="ledger", daemon=True)
        self._thread.start()

    async def write(
        self, function: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Return once it is on disk. Cancelling the wait does not cancel the write."""
        return await self._submit(lambda tx: function(tx, *args, **kwargs), writes=True)

    async def read(
        self, function: Callable[Concatenate[Tx, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """In a process that has work under way, this waits out an outage."""
        attempt = partial(self._submit, lambda tx: function(tx, *args, **kwargs), writes=False)
        waits = self.is_patient and not is_impatient.get()
        return await (persistently(attempt) if waits else attempt())

    def watching(self, listener: Callable[[], None]) -> AbstractContextManager[object]:
        """Call `listener` after any process on this machine has written, signal or not."""
        return closing(Processes(self._onlookers, listener))

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()
        self._database.close()

    def _submit(self, function: Callable[[Tx], T], *, writes: bool) -> asyncio.Future[T]:
        future = self._loop.create_future()
        self._queue.put(_Work(function, writes, future))
        return future

    def _serve(self) -> None:
        batch: list[_Work] = []
        while True:
            while not batch or (len(batch) < _LARGEST_BATCH and not self._queue.empty()):
                if not (work := self._queue.get()):
                    while batch:
                        batch = self._carry_out(batch)
                    return
                batch.append(work)
            batch = self._carry_out(batch)

    def _carry_out(self, batch: list[_Work]) -> list[_Work]:
        """Return what there was no time for."""
        done = batch[: self._commit(batch)]
        if any(work.writes for work in done):
            ring(self._onlookers)
        self._loop.call_soon_threadsafe(self._settle, done)
        return batch[len(done) :]

    def _commit(self, batch: list[_Work]) -> int:
        """Return how many of them, from the first, now have a value or an error."""
        taken = 0

        def run(connection: Connection) -> bool:
            nonlocal taken
            deadline = time.monotonic() + _BATCH_SECONDS
            for number, work in enumerate(batch, 1):
                tx = Tx(connection, self.processes)
                work.value, work.signals = work.function(tx), tx.signals
                taken = number
                if time.monotonic() > deadline:
                    break
            return any(work.signals for work in batch[:taken])

        try:
            self._database.commit(run, writing=any(work.writes for work in batch))
        except Exception as error:  # noqa: BLE001 - each caller is handed its own error
            for work in batch:
                if len(batch) > 1 and not isinstance(error, LedgerError):
                    self._commit([work])  # let the innocent through
                else:
                    work.error, work.signals = error, []
            return len(batch)
        return taken

    def _settle(self, batch: list[_Work]) -> None:
        if self.is_patient and self._clock.has_jumped():
            self._loop.call_soon(self._bus.publish, Changed())  # every timer is now wrong
        # Signals first, so that a caller who then shuts down has not outrun its own.
        for work in batch:
            for signal in work.signals:
                self._loop.call_soon(self._bus.publish, signal)
        for work in batch:
            if work.future.cancelled():
                continue
            if work.error:
                work.future.set_exception(work.error)
            else:
                work.future.set_result(work.value)


def _open(home: Home, settings: Settings, on_ring: Callable[[], None]) -> Database:
    if not (url := settings.ledger.url.get_secret_value()):
        return Sqlite(home, on_ring)
    require_cluster()
    from athlete.ledger.postgres import Postgres

    return Postgres(home, url, settings.ledger.patience, on_ring)


def require_cluster() -> None:
    if not find_spec("procrastinate"):
        raise SettingsError(
            tr('PostgreSQL needs the cluster extra. In the checkout: pip install ".[cluster]"')
        )

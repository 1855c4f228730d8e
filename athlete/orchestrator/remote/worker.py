"""A worker machine. Procrastinate says which execution to look at, and the ledger says the rest."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from functools import partial

import procrastinate
from procrastinate.exceptions import ConnectorException
from psycopg import Error as DatabaseError

from athlete.events import Changed, Event
from athlete.ledger import (
    Ledger,
    Tx,
    journal,
    persistently,
    postings,
    sessions,
    tasks,
    turns,
    worktrees,
)
from athlete.ledger.postgres import conninfo
from athlete.logs import log
from athlete.orchestrator.duty import Claim
from athlete.orchestrator.remote import placing
from athlete.orchestrator.remote.awayside import Awayside
from athlete.orchestrator.runner import Runner

_BETWEEN_SWEEPS = 0.03
_POLL_SECONDS = 2


class Worker:
    def __init__(self, ledger: Ledger, runner: Runner, side: Awayside) -> None:
        self._ledger = ledger
        self._runner = runner
        self._side = side
        self._changed = asyncio.Event()
        self._swept = asyncio.Event()  # replaced each time
        self._seated: set[str] = set()  # the sessions that have a slot
        self._cleared: set[str] = set()  # whose copies are kept though their tasks have left
        self._clearing = asyncio.Lock()

    def on_event(self, event: Event) -> None:
        self._runner.on_event(event)
        if isinstance(event, Changed):
            self._changed.set()

    async def serve(self, labels: Collection[str], slots: int) -> None:
        """Until it is cancelled."""
        self._runner.spawn(self._sweep())
        reading = asyncio.create_task(self._read_queue(labels, slots))
        try:
            await asyncio.shield(reading)
        finally:
            while reading.cancel():  # Procrastinate loses one that comes while it is connecting
                await asyncio.wait([reading], timeout=1)

    async def _read_queue(self, labels: Collection[str], slots: int) -> None:
        """Turns outlast an outage of the database, and the queue reopens."""
        queues = [postings.machine_queue(self._ledger.processes.machine)]
        queues += map(postings.label_queue, labels)
        url, free = self._side.settings.ledger.url.get_secret_value(), asyncio.Semaphore(slots)

        async def take(execution: int) -> None:
            await asyncio.shield(self._runner.spawn(self._take(execution, labels, free)))

        while True:
            pool = procrastinate.PsycopgConnector(conninfo=conninfo(url), min_size=2, timeout=3)
            app = procrastinate.App(connector=pool)
            app.task(name=postings.JOB)(take)
            try:
                async with app.open_async():
                    await app.run_worker_async(
                        queues=queues,
                        concurrency=slots,
                        fetch_job_polling_interval=_POLL_SECONDS,
                        shutdown_graceful_timeout=0,
                        install_signal_handlers=False,
                        delete_jobs="always",
                    )
            except (ConnectorException, DatabaseError) as error:
                log.warning("queue unreachable", error=error)
            await asyncio.sleep(1)

    async def _take(self, execution: int, labels: Collection[str], free: asyncio.Semaphore) -> None:
        async with free:
            session = await self._ledger.read(turns.session_of, execution)
            if not session or session in self._seated:
                return
            self._seated.add(session)
            try:
                due = session
                while due:
                    await self._run(due, labels)
                    due = await self._next_in_slot(session)
            finally:
                self._seated.discard(session)

    async def _run(self, session: str, labels: Collection[str]) -> None:
        history = self._runner.history(session)
        claim = partial(self._claim, session=session, labels=labels, known=history.last_id)
        if claimed := await persistently(self._ledger.write, claim):
            async with self._clearing:  # its copy may have been on its way out
                self._cleared.discard(session)
            await self._runner.run(claimed, history)

    async def _next_in_slot(self, session: str) -> str:
        """A task keeps its slot while it is merged, since other merges wait for its check.

        Meanwhile it lends the slot to any check that has none, as it may be waiting for just that.
        """

        def look(tx: Tx) -> str | None:
            unheld = postings.awaiting_this_machine(tx)
            if session in unheld:
                return session
            if not _comes_back(tx, session):
                return ""
            return next((it for it in unheld - self._seated if _merges(tx, it)), None)

        while True:
            swept = self._swept
            if (answer := await self._ledger.read(look)) is not None:
                return answer
            with suppress(TimeoutError):  # a terminal that is killed tells nobody
                await asyncio.wait_for(swept.wait(), _POLL_SECONDS)

    def _claim(self, tx: Tx, session: str, labels: Collection[str], known: int) -> Claim | None:
        """A job is only a hint: the turn may have been stopped, moved or taken since."""
        posting, turn = postings.get(tx, session), turns.open_turn(tx, session)
        if not (posting and posting.away and turn and turn.status == "running") or turn.process:
            return None
        if not (posting.machine == tx.machine if posting.machine else posting.label in labels):
            return None
        postings.change(tx, session, machine=tx.machine)
        sessions.change(tx, session, workspace=str(self._side.copy_of(session)))
        placing.start_clock(tx, session)
        state = turns.claim(tx, session, turn)
        return Claim(state, sessions.get(tx, session), journal.next_after(tx, session, known))

    async def _sweep(self) -> None:
        """Kill what was stopped, and clear away what has ended or was given to another machine."""
        while True:
            await self._changed.wait()
            self._changed.clear()
            self._swept.set()
            self._swept = asyncio.Event()
            await self._runner.reconcile(lambda tx, job: bool(postings.get(tx, job.session)))
            async with self._clearing:
                here = self._side.copies()
                self._cleared &= here
                needed = await self._ledger.read(postings.on_this_machine)
                for session in here - needed - self._cleared:
                    self._cleared.add(session)
                    with suppress(OSError):  # retention tries again
                        await self._side.clear_away(session)
            await asyncio.sleep(_BETWEEN_SWEEPS)


def _merges(tx: Tx, session: str) -> bool:
    return worktrees.of_worker(tx, session).status in worktrees.MERGING


def _comes_back(tx: Tx, session: str) -> bool:
    """Whether the coordinator has it, to merge it and send it back for its check."""
    posting, task = postings.get(tx, session), tasks.held_by(tx, session)
    if not (posting and posting.machine == tx.machine and not posting.away and task and task.check):
        return False
    terminal = sessions.get(tx, session).terminal
    return not terminal or tx.is_alive(terminal)

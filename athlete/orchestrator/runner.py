"""Running the turns that this process has claimed, and watching and killing their jobs."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import lru_cache
from typing import Any

from athlete.errors import AthleteError
from athlete.events import Backgrounded, Bus, Event, Idle, Stopped
from athlete.files import explained
from athlete.language import tr
from athlete.ledger import Ledger, Tx, endings, inbox, jobs, journal, persistently, turns
from athlete.ledger.jobs import Job
from athlete.ledger.journal import Journal
from athlete.ledger.turns import Superseded, Turn
from athlete.logs import log
from athlete.messages import Note
from athlete.orchestrator.duty import Claim
from athlete.pacing import Pacer
from athlete.redaction import redact
from athlete.workspace.jobs import Jobs
from athlete.workspace.snapshots import Recorder

_MOST_RESTARTS = 5
_JOURNALS_KEPT = 64


class Runner:
    """The same on the coordinator and on a worker machine, which differ in how they find work."""

    def __init__(
        self,
        ledger: Ledger,
        bus: Bus,
        shell: Jobs,
        recorder: Recorder,
        work: Callable[[Turn], Awaitable[None]],
    ) -> None:
        self._ledger = ledger
        self._bus = bus
        self._shell = shell
        self._recorder = recorder
        self._work = work
        self._pacer = Pacer()
        self._held: dict[Turn, asyncio.Task[None]] = {}
        self._watched: set[int] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._killing: set[asyncio.Task[None]] = set()
        self._journal = lru_cache(_JOURNALS_KEPT)(lambda _session: Journal())

    def on_event(self, event: Event) -> None:
        match event:
            case Backgrounded(session, job):
                self._watch(session, job)
            case Stopped(session, last_job):
                _spawn(self._stop(session, last_job), self._killing)

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        return _spawn(work, self._tasks)

    async def close(self) -> None:
        """Leave turns as they stand, for the next process to carry on. Jobs keep running."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._killing:
            await asyncio.wait(self._killing, timeout=5)

    async def reconcile(self, is_ours: Callable[[Tx, Job], bool]) -> None:
        """Catch up with what other processes have stopped, taken over or left behind."""
        held = dict(self._held)

        def survey(tx: Tx) -> tuple[set[tuple[int, int]], list[Job]]:
            current = {(it.id, it.epoch) for it in turns.held_here(tx)} if held else set()
            due = (it for it in jobs.unended(tx) if it.status == "stopping" or not it.call_id)
            here = (it for it in due if tx.is_near(it.process))
            return current, [it for it in here if it.status == "stopping" or is_ours(tx, it)]

        current, due = await self._ledger.read(survey)
        for turn, task in held.items():
            if (turn.id, turn.epoch) not in current:
                task.cancel()
        for job in due:
            if job.status == "stopping":
                _spawn(self._kill(job.session, [job.id]), self._killing)
            else:
                self._watch(job.session, job.id)

    # Turns

    def history(self, session: str) -> Journal:
        """As much of its journal as this process has read."""
        return self._journal(session)

    async def run(self, claim: Claim, history: Journal) -> bool:
        """Until the turn has ended, waits, or is no longer ours. False if it left nothing to do."""
        history.extend(claim.new_entries)
        turn = Turn(self._ledger, self._bus, self._pacer, claim.state, claim.session, history)
        is_behind = len(claim.new_entries) == journal.AT_ONCE
        self._held[turn] = self.spawn(self._supervise(turn, is_behind))
        await asyncio.wait([self._held[turn]])
        del self._held[turn]
        turn.show(Idle())
        # The closing snapshot of a turn that was stopped comes after its commands have died.
        await self._recorder.release(turn, after=self._killing)
        return turn.has_mail or turn.status != "done"

    async def _supervise(self, turn: Turn, is_behind: bool) -> None:
        with suppress(Superseded):
            try:
                await self._pacer.wait_if_crowded()
                if is_behind:
                    await turn.journal.read_on(self._ledger, turn.session.id)
                if turn.restarts > _MOST_RESTARTS:
                    raise AthleteError(
                        tr(
                            "Athlete restarted {count} times in a row during this work, which may "
                            "itself be the cause.",
                            count=turn.restarts,
                        )
                    )
                await self._work(turn)
            except Superseded:
                raise
            except AthleteError as error:
                await self._fail(turn, str(error))
            except OSError as error:
                log.exception("turn crashed", session=turn.session.id)
                await self._fail(turn, explained(error))
            except Exception as error:  # the person hears of it, and the session goes on
                log.exception("turn crashed", session=turn.session.id)
                await self._fail(
                    turn, tr("Athlete met a fault ({error!r}). See `athlete logs`.", error=error)
                )

    async def _fail(self, turn: Turn, reason: str) -> None:
        reason = redact(reason)
        log.warning("turn failed", session=turn.session.id, reason=reason)
        await turn.commit(lambda tx: endings.fail(tx, turn.session, reason))

    async def _stop(self, session: str, last_job: int) -> None:
        held = {turn: task for turn, task in self._held.items() if turn.session.id == session}

        def survey(tx: Tx) -> tuple[turns.State | None, list[int]]:
            stopping = jobs.with_status(tx, "stopping", session)
            return turns.open_turn(tx, session), [
                it.id for it in stopping if tx.is_near(it.process)
            ]

        open_turn, stopping = await self._ledger.read(survey)
        for turn, task in held.items():
            if not (open_turn and open_turn.id == turn.id):
                task.cancel()
        if stopping or last_job:
            await self._kill(session, stopping, last_job)

    # Jobs

    async def _kill(self, session: str, stopping: list[int], every_job_up_to: int = 0) -> None:
        await self._shell.kill(session, stopping, every_job_up_to)
        for job in stopping:
            await persistently(self._ledger.write, jobs.finish_stopping, job)

    def _watch(self, session: str, job: int) -> None:
        if job not in self._watched:
            self._watched.add(job)
            self.spawn(self._report_ending(session, job))

    async def _report_ending(self, session: str, job: int) -> None:
        if ending := await self._shell.wait(session, job, math.inf):
            output = self._shell.output(session, job)
            note = Note(redact(f"Job {job} ended: {ending.outcome}.\n{output}".strip()))

            def report(tx: Tx) -> None:
                if ending.record(tx):
                    inbox.put(tx, session, note)

            await persistently(self._ledger.write, report)
        self._watched.discard(job)


def _spawn(work: Coroutine[Any, Any, None], among: set[asyncio.Task[None]]) -> asyncio.Task[None]:
    among.add(task := asyncio.create_task(work))
    task.add_done_callback(among.discard)
    return task

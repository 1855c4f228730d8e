"""Turning signals into work. Turns are serial within a session and concurrent across sessions."""

import asyncio
import math
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

from athlete.agent import Agent
from athlete.errors import AthleteError
from athlete.events import (
    Backgrounded,
    BoardChanged,
    Bus,
    Changed,
    Errands,
    Event,
    Idle,
    Stopped,
    Wake,
)
from athlete.ledger import Ledger, Tx, errands, inbox, jobs, persistently, turns
from athlete.ledger.journal import Journal
from athlete.ledger.turns import Superseded, Turn
from athlete.logs import log
from athlete.messages import Note
from athlete.orchestrator.board import dispatch
from athlete.orchestrator.duty import Claim, Duty
from athlete.orchestrator.merging.keeper import Keeper
from athlete.orchestrator.undo import Undo
from athlete.redaction import redact
from athlete.workspace.jobs import Jobs

_MOST_RESTARTS = 5
_JOURNALS_KEPT = 64


@dataclass
class _Runner:
    """What this process is doing for one session."""

    woken: asyncio.Event = field(default_factory=asyncio.Event)
    turn: tuple[Turn, asyncio.Task[None]] | None = None


class Orchestrator:
    def __init__(
        self,
        ledger: Ledger,
        bus: Bus,
        agent: Agent,
        shell: Jobs,
        undo: Undo,
        duty: Duty,
        keeper: Keeper,
    ) -> None:
        self._ledger = ledger
        self._bus = bus
        self._agent = agent
        self._shell = shell
        self._undo = undo
        self._duty = duty
        self._keeper = keeper
        self._runners: dict[str, _Runner] = {}
        self._timers: dict[object, asyncio.TimerHandle] = {}
        self._boards_due: set[str] = set()
        self._watched: set[int] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._killing: set[asyncio.Task[None]] = set()
        self._sweep_is_due = False
        self._journal = lru_cache(_JOURNALS_KEPT)(lambda _session: Journal())

    def on_event(self, event: Event) -> None:
        match event:
            case Wake(session):
                self._wake(session)
            case BoardChanged(lead):
                self._look_at_board(lead)
            case Backgrounded(session, job):
                self._watch(session, job)
            case Stopped(session, last_job):
                self._spawn(self._stop(session, last_job), self._killing)
            case Errands():
                self._spawn(self._run_errands(), self._tasks)
            case Changed() if not self._sweep_is_due:
                self._sweep_is_due = True
                self._spawn(self._sweep(), self._tasks)

    async def close(self) -> None:
        """Leave turns as they stand, for the next process to carry on. Jobs keep running."""
        for timer in self._timers.values():
            timer.cancel()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._killing:
            await asyncio.wait(self._killing, timeout=5)

    def _spawn(
        self, work: Coroutine[Any, Any, None], among: set[asyncio.Task[None]]
    ) -> asyncio.Task[None]:
        among.add(task := asyncio.create_task(work))
        task.add_done_callback(among.discard)
        return task

    async def _sweep(self) -> None:
        """Act on all that the ledger holds: at start-up, and when another process has written."""
        await asyncio.sleep(0)
        self._sweep_is_due = False
        held = [runner.turn for runner in self._runners.values() if runner.turn]

        def survey(tx: Tx) -> tuple[list[turns.State], set[str], list[jobs.Job], list[jobs.Job]]:
            stopping, background = jobs.with_status(tx, "stopping"), self._duty.background_jobs(tx)
            with_mail = inbox.sessions_with_mail(tx) | errands.sessions_with_any(tx)
            return turns.all_open(tx), with_mail, stopping, background

        open_turns, with_mail, stopping, background = await persistently(self._ledger.read, survey)
        current = {(turn.id, turn.epoch) for turn in open_turns}
        for turn, task in held:
            if (turn.id, turn.epoch) not in current:
                task.cancel()
        unfinished = {it.session for it in open_turns if it.status == "running" or it.wake_at}
        for session in with_mail | unfinished:
            self._wake(session)
        for lead in await persistently(self._ledger.read, self._duty.boards):
            self._look_at_board(lead)
        for job in stopping:
            self._spawn(self._kill(job.session, [job.id]), self._killing)
        for job in background:
            self._watch(job.session, job.id)

    # Turns

    def _wake(self, session: str) -> None:
        if session not in self._runners:
            self._runners[session] = _Runner()
            self._spawn(self._attend(session, self._runners[session]), self._tasks)
        self._runners[session].woken.set()

    def _later(self, seconds: float, act: Callable[[str], None], session: str) -> None:
        if timer := self._timers.pop((act, session), None):
            timer.cancel()
        # The loop's clock stands still while a laptop sleeps, so a long wait is looked at again.
        loop = asyncio.get_running_loop()
        self._timers[act, session] = loop.call_later(min(seconds, 60), act, session)

    async def _attend(self, session: str, runner: _Runner) -> None:
        """Run the session's turns for as long as it has any. One that waits holds no task."""
        try:
            while runner.woken.is_set():
                runner.woken.clear()
                history = self._journal(session)
                claim = partial(self._duty.claim, session_id=session, known_up_to=history.last_id)
                match await persistently(self._ledger.write, claim):
                    case Claim(state, found, new_entries):
                        history.extend(new_entries)
                        turn = Turn(self._ledger, self._bus, state, found, history)
                        runner.turn = turn, self._spawn(self._run(turn), self._tasks)
                        await asyncio.wait([runner.turn[1]])
                        runner.turn = None
                        turn.show(Idle())
                        await self._release(turn)
                        runner.woken.set()
                    case float() | int() as seconds:
                        self._later(seconds, self._wake, session)
        finally:
            del self._runners[session]

    async def _release(self, turn: Turn) -> None:
        """The closing snapshot of a turn that was stopped comes after its commands have died."""
        await self._undo.recorder.release(turn, after=self._killing)

    async def _run_errands(self) -> None:
        await self._undo.attend(direct=False)

    async def _run(self, turn: Turn) -> None:
        with suppress(Superseded):
            try:
                if turn.restarts > _MOST_RESTARTS:
                    raise AthleteError(
                        f"Athlete restarted {turn.restarts} times in a row during this work, "
                        "which may itself be the cause."
                    )
                await self._keeper.prepare(turn)
                await self._agent.run(turn)
            except Superseded:
                raise
            except AthleteError as error:
                await self._fail(turn, str(error))
            except Exception as error:  # the person hears of it, and the session goes on
                log.exception("turn crashed", session=turn.session.id)
                await self._fail(turn, f"Athlete met a fault ({error!r}). See `athlete logs`.")

    async def _fail(self, turn: Turn, reason: str) -> None:
        reason = redact(reason)
        log.warning("turn failed", session=turn.session.id, reason=reason)

        await turn.commit(lambda tx: turns.fail(tx, turn.session, reason))

    async def _stop(self, session: str, last_job: int) -> None:
        runner = self._runners.get(session)
        held = runner.turn if runner else None
        open_turn, stopping = await persistently(
            self._ledger.read,
            lambda tx: (turns.open_turn(tx, session), jobs.with_status(tx, "stopping", session)),
        )
        if held and not (open_turn and open_turn.id == held[0].id):
            held[1].cancel()
        if stopping or last_job:
            await self._kill(session, [job.id for job in stopping], last_job)

    # Boards

    def _look_at_board(self, lead: str) -> None:
        if lead not in self._boards_due:
            self._boards_due.add(lead)
            self._spawn(self._advance(lead), self._tasks)

    async def _advance(self, lead: str) -> None:
        self._boards_due.discard(lead)
        settings = self._duty.settings
        if deadline := await persistently(self._ledger.write, dispatch.advance, settings, lead):
            self._later(deadline, self._look_at_board, lead)

    # Jobs

    async def _kill(self, session: str, stopping: list[int], every_job_up_to: int = 0) -> None:
        await self._shell.kill(session, stopping, every_job_up_to)
        for job in stopping:
            await persistently(self._ledger.write, jobs.finish_stopping, job)

    def _watch(self, session: str, job: int) -> None:
        if job not in self._watched:
            self._watched.add(job)
            self._spawn(self._report_ending(session, job), self._tasks)

    async def _report_ending(self, session: str, job: int) -> None:
        if ending := await self._shell.wait(session, job, math.inf):
            output = self._shell.output(session, job)
            note = Note(redact(f"Job {job} ended: {ending.outcome}.\n{output}".strip()))

            def report(tx: Tx) -> None:
                if ending.record(tx):
                    inbox.put(tx, session, note)

            await persistently(self._ledger.write, report)
        self._watched.discard(job)

"""Turning signals into work. Turns are serial within a session and concurrent across sessions."""

import asyncio
from collections.abc import Callable
from functools import partial

from athlete.events import BoardChanged, Changed, Errands, Event, Wake
from athlete.ledger import Ledger, persistently
from athlete.orchestrator.board import dispatch
from athlete.orchestrator.duty import Claim, Duty
from athlete.orchestrator.errands import ErrandRunner
from athlete.orchestrator.runner import Runner


class Orchestrator:
    def __init__(self, ledger: Ledger, runner: Runner, errands: ErrandRunner, duty: Duty) -> None:
        self._ledger = ledger
        self._runner = runner
        self._errands = errands
        self._duty = duty
        self._attended: dict[str, bool] = {}  # whether each has been woken since it was looked at
        self._timers: dict[object, asyncio.TimerHandle] = {}
        self._boards_due: set[str] = set()
        self._sweep_is_due = False
        self._sweeping = asyncio.Lock()

    def on_event(self, event: Event) -> None:
        match event:
            case Wake(session):
                self._wake(session)
            case BoardChanged(lead):
                self._look_at_board(lead)
            case Errands():
                self._runner.spawn(self._run_errands())
            case Changed() if not self._sweep_is_due:
                self._sweep_is_due = True
                self._runner.spawn(self._sweep())
            case _:
                self._runner.on_event(event)

    async def close(self) -> None:
        for timer in self._timers.values():
            timer.cancel()
        await self._runner.close()

    async def _sweep(self) -> None:
        """Act on all that the ledger holds: at start-up, and when another process has written."""
        async with self._sweeping:
            self._sweep_is_due = False
            (sessions, leads), _ = await asyncio.gather(
                self._ledger.read(self._duty.survey),
                self._runner.reconcile(self._duty.watches),
            )
        for session in sessions:
            self._wake(session)
        for lead in leads:
            self._look_at_board(lead)

    def _later(self, seconds: float, act: Callable[[str], None], session: str) -> None:
        def due() -> None:
            del self._timers[act, session]
            act(session)

        if timer := self._timers.get((act, session)):
            timer.cancel()
        # The loop's clock stands still while a laptop sleeps, so a long wait is looked at again.
        self._timers[act, session] = asyncio.get_running_loop().call_later(min(seconds, 60), due)

    def _wake(self, session: str) -> None:
        if session not in self._attended:
            self._runner.spawn(self._attend(session))
        self._attended[session] = True

    async def _attend(self, session: str) -> None:
        """Run the session's turns for as long as it has any. One that waits holds no task."""
        try:
            while self._attended[session]:
                self._attended[session] = False
                history = self._runner.history(session)
                claim = partial(self._duty.claim, session_id=session, known_up_to=history.last_id)
                match await persistently(self._ledger.write, claim):
                    case Claim() as claimed:
                        if await self._runner.run(claimed, history):
                            self._attended[session] = True
                    case float() | int() as seconds:
                        self._later(seconds, self._wake, session)
        finally:
            del self._attended[session]

    async def _run_errands(self) -> None:
        await self._errands.attend(direct=False)

    def _look_at_board(self, lead: str) -> None:
        if lead not in self._boards_due:
            self._boards_due.add(lead)
            self._runner.spawn(self._advance(lead))

    async def _advance(self, lead: str) -> None:
        self._boards_due.discard(lead)
        settings = self._duty.settings
        if deadline := await persistently(self._ledger.write, dispatch.advance, settings, lead):
            self._later(deadline, self._look_at_board, lead)

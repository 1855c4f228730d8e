"""The loop. It reads the journal and does the next thing that it calls for.

Nothing here knows whether the turn is new or was cut short by a crash: both are just a journal.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from athlete.agent import budget, guards, replies, roles
from athlete.agent.calling import ModelCaller, Parked
from athlete.agent.context import Context
from athlete.agent.instructions import instructions
from athlete.language import tr
from athlete.ledger import Tx, journal, turns
from athlete.ledger.turns import Change, Turn
from athlete.messages import Call, Entry, Instructions, Note
from athlete.providers import Malformed
from athlete.tools import Gate, Registry, Toolbox, loading, policy
from athlete.workspace.paths import Workspace

_STEPS_THAT_PROVE_HEALTH = 3


class Watcher(Protocol):
    """Keeps a record of the files that a turn changes."""

    async def while_thinking(self, turn: Turn) -> None: ...

    async def settle(self, turn: Turn) -> None:
        """Return once the record is whole, since an answer is about to be stored."""


class BeforeAnswer(Protocol):
    def lets_pass(self, tx: Tx, turn: Turn) -> bool:
        """Whether an answer can go straight to the person. If not, it becomes `turn.claim`."""

    async def examine(self, turn: Turn) -> bool:
        """Take the claim one step on. True if the turn is over or waits."""


@dataclass(frozen=True)
class Agent:
    caller: ModelCaller
    registry: Registry
    gate: Gate
    watcher: Watcher
    judge: BeforeAnswer

    async def run(self, turn: Turn) -> None:
        """Go on until the turn has ended or waits."""
        session, settings = turn.session, self.gate.settings
        role = roles.of_worker(self.gate.home, session) if session.lead else None
        toolbox = await self.registry.toolbox(session, role.tools if role else None)
        (workspace := Workspace.of(session, self.gate.home)).prepare()
        told = instructions(
            workspace, policy.profile_of(session, settings), role or session.role or settings.role
        )
        context = Context(self.caller, turn, toolbox)
        loop = _Loop(context, self.gate, self.watcher, self.judge, turn, toolbox)
        skills = loading.catalogue(toolbox, settings.skills.prompt_bytes)
        try:
            await loop.run(f"{told}\n\n{skills}".strip())
        finally:
            await context.tab.close()


@dataclass(frozen=True)
class _Loop:
    context: Context
    gate: Gate
    watcher: Watcher
    judge: BeforeAnswer
    turn: Turn
    toolbox: Toolbox

    async def run(self, current: str) -> None:
        turn, steps = self.turn, 0
        with suppress(Parked):
            while True:
                if calls := turn.journal.open_calls():
                    await self.toolbox.refresh(turn.session)
                    if await self._use_tools(calls):
                        return
                    continue
                if turn.claim is not None:
                    if await self.judge.examine(turn):
                        return
                    continue
                if turn.has_mail or turn.restarts or current != turn.journal.instructions:
                    await turn.commit(partial(_catch_up, turn, current, steps))
                if turn.journal.open_calls():  # approved late, or made for a /skill command
                    continue
                await self.toolbox.refresh(turn.session)
                if turn.journal.wants_compaction():
                    await self.context.compact_by_hand()
                if await self._step():
                    return
                steps += 1

    async def _step(self) -> bool:
        """One response from the model, if the limits allow. True if the turn is over or waits."""
        turn, entries = self.turn, self.turn.journal.entries
        if not turn.journal.awaits_model():  # the turn was for /compact alone
            await turn.commit(lambda tx: turn.become(tx, "done"))
            return True
        most = turn.session.governed(self.gate.settings).budget.steps_per_turn
        if (taken := guards.steps_taken(entries)) >= most:
            await turn.commit(lambda tx: budget.park_on_steps(tx, turn, taken))
            return True
        if nudge := guards.against_looping(entries):
            await _append(turn, nudge)
        if message := turn.journal.unread():
            for source in self.toolbox.registry.sources.values():
                await source.brief(turn, message)
            if hint := loading.hint(self.toolbox, message, turn.session.loaded):
                await _append(turn, Note(hint, "context"))
        await self.watcher.while_thinking(turn)
        try:
            response = await self.context.ask()
        except Malformed as error:
            await _append(turn, guards.retry_note(entries, str(error)))
            return False
        reply = replies.storable(response.reply, turn.journal.call_ids)
        if not (reply.calls or reply.text.strip()):
            await turn.commit(response.settle)
            await _append(turn, guards.retry_note(entries, tr("The model's response was empty.")))
            return False

        if reply.is_answer:
            await self.watcher.settle(turn)

        def store(tx: Tx) -> bool:
            response.settle(tx)
            unchecked = reply.is_answer and self.judge.lets_pass(tx, turn)
            return replies.record(tx, turn, reply, unchecked=unchecked)

        if reply.calls and not reply.cut_off:
            return await self._use_tools(reply.calls, store)
        return await turn.commit(store)

    async def _use_tools(self, calls: Sequence[Call], store: Change | None = None) -> bool:
        """Settle the first calls, which `store` may have yet to journal. True if the turn waits."""
        turn = self.turn
        if not (ran := await self.gate.advance(turn, self.toolbox, calls, store)):
            return True
        if len(ran.results) == len(calls) and turn.claim is None:  # so the model is asked next
            await self.context.tab.reserve_ahead(self.context.size_with(ran.results), ran.store)
        elif ran.results:
            await turn.commit(ran.store)
        return False


def _catch_up(turn: Turn, current: str, steps: int, tx: Tx) -> None:
    if current != turn.journal.instructions:
        journal.append(tx, turn.session.id, Instructions(current))
    if turn.restarts and steps == _STEPS_THAT_PROVE_HEALTH:
        turn.become(tx, "running", restarts=0)
    turns.take_inbox(tx, turn.session.id)


async def _append(turn: Turn, entry: Entry) -> None:
    await turn.commit(lambda tx: journal.append(tx, turn.session.id, entry))

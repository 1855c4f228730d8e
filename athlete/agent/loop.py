"""The loop. It reads the journal and does the next thing that it calls for.

Nothing here knows whether the turn is new or was cut short by a crash: both are just a journal.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from athlete.agent import budget, compaction, guards, replies, tokens, view
from athlete.agent.calling import ModelCaller, Parked, Response
from athlete.agent.instructions import instructions
from athlete.ledger import Tx, journal, outbox, turns
from athlete.ledger.turns import Turn
from athlete.messages import Entry, Instructions
from athlete.providers import Malformed, ModelError, Overflow, Prompt
from athlete.tools import Gate, policy
from athlete.workspace.paths import Workspace

_STEPS_THAT_PROVE_HEALTH = 3
_FITS_ANY_WINDOW = 1_600  # below this, the server is not even asked for its window
_OVERFLOWS = 4


@dataclass(frozen=True)
class Agent:
    caller: ModelCaller
    gate: Gate

    async def run(self, turn: Turn) -> None:
        """Go on until the turn has ended or waits."""
        session, settings, steps = turn.session, self.gate.settings, 0
        workspace = Workspace(session.workspace, self.gate.home, session.id)
        workspace.prepare()
        profile, role = policy.profile_of(session, settings), session.role or settings.role
        current = instructions(workspace, profile, role)
        with suppress(Parked):
            while True:
                if calls := turn.journal.open_calls():
                    if not await self.gate.advance(turn, calls):
                        return
                    continue
                await turn.commit(partial(_catch_up, turn, current, steps))
                if turn.journal.open_calls():  # one that was approved after the turn had moved on
                    continue
                if await self._compact_by_hand(turn) or await self._step(turn):
                    return
                steps += 1

    async def _step(self, turn: Turn) -> bool:
        """One response from the model, if the limits allow. True if the turn is over or waits."""
        entries = turn.journal.entries
        if (taken := guards.steps_taken(entries)) >= self.gate.settings.budget.steps_per_turn:
            await turn.commit(lambda tx: budget.park_on_steps(tx, turn, taken))
            return True
        if nudge := guards.against_looping(entries):
            await _append(turn, nudge)
        try:
            response = await self._ask(turn)
        except Malformed as error:
            await _append(turn, guards.retry_note(entries, str(error)))
            return False
        reply = replies.storable(response.reply, turn.journal.call_ids)
        if not (reply.calls or reply.text.strip()):
            await turn.commit(response.settle)
            await _append(turn, guards.retry_note(entries, "The model's response was empty."))
            return False

        def store(tx: Tx) -> bool:
            response.settle(tx)
            return replies.record(tx, turn, reply)

        return await turn.commit(store)

    async def _ask(self, turn: Turn) -> Response:
        """Compact before the window fills, and harder each time the server says that it has."""
        prompt, size = self._prompt(turn)
        if size > _FITS_ANY_WINDOW:
            window = await self.caller.window(turn)
            if size > window * compaction.FULL:
                prompt, size = await self._compact(turn, window)
        for overflows in range(_OVERFLOWS + 1):
            if overflows:
                room = min(size, await self.caller.window(turn)) >> (overflows - 1)
                prompt, size = await self._compact(turn, room)
            with suppress(Overflow):
                return await self.caller.ask(turn, prompt, size)
        raise ModelError(
            "The request does not fit the model's window, even with the history compacted. "
            "Send long text as a file, or choose a larger model."
        )

    async def _compact_by_hand(self, turn: Turn) -> bool:
        """Do what /compact asked for, if it did. True if that was all there was to do."""
        if not turn.journal.wants_compaction():
            return False
        _, before = self._prompt(turn)
        room = min(before, await self.caller.window(turn))
        _, after = await self._compact(turn, room, by_hand=True)
        is_all = not turn.journal.awaits_model()

        def report(tx: Tx) -> None:
            text = f"Compacted from about {before:,} tokens to {after:,}. The originals are kept."
            outbox.put(tx, turn.session.route, "notice", text)
            if is_all:
                turn.become(tx, "done", outcome=text)

        await turn.commit(report)
        return is_all

    async def _compact(self, turn: Turn, room: int, *, by_hand: bool = False) -> tuple[Prompt, int]:
        compactor = compaction.Compactor(self.caller, turn, self.gate.registry.specs)
        await compactor.compact(room, by_hand=by_hand)
        return self._prompt(turn)

    def _prompt(self, turn: Turn) -> tuple[Prompt, int]:
        prompt = view.prompt_for(turn.journal, self.gate.registry.specs, turn.session.id)
        return prompt, tokens.of_prompt(prompt)


def _catch_up(turn: Turn, current: str, steps: int, tx: Tx) -> None:
    if current != turn.journal.instructions:
        journal.append(tx, turn.session.id, Instructions(current))
    if turn.restarts and steps == _STEPS_THAT_PROVE_HEALTH:
        turn.become(tx, "running", restarts=0)
    turns.take_inbox(tx, turn.session.id)


async def _append(turn: Turn, entry: Entry) -> None:
    await turn.commit(lambda tx: journal.append(tx, turn.session.id, entry))

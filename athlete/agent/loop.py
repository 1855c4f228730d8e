"""The loop. It reads the journal and does the next thing that it calls for.

Nothing here knows whether the turn is new or was cut short by a crash: both are just a journal.
"""

import re
import secrets
from dataclasses import dataclass, replace
from functools import partial

from athlete.agent.instructions import instructions
from athlete.ledger import Tx, journal, outbox, requests, turns
from athlete.ledger.turns import Turn
from athlete.messages import Call, Instructions, Reply, Result
from athlete.providers import Catalog, ModelClient, ModelError, Prompt
from athlete.redaction import redact
from athlete.tools import Gate, policy
from athlete.workspace.paths import Workspace

_STEPS_THAT_PROVE_HEALTH = 3
_CUT_OFF = "Not run: your response hit the output limit. Do it in smaller pieces."


@dataclass(frozen=True)
class Agent:
    catalog: Catalog
    client: ModelClient
    gate: Gate

    async def run(self, turn: Turn) -> None:
        """Go on until the turn has ended or waits."""
        session, steps = turn.session, 0
        workspace = Workspace(session.workspace, self.gate.home, session.id)
        workspace.prepare()
        current = instructions(
            workspace, policy.profile_of(session, self.gate.settings), "assistant"
        )
        while True:
            if calls := turn.journal.open_calls():
                if not await self.gate.advance(turn, calls):
                    return
                continue
            await turn.commit(partial(_catch_up, turn, current, steps))
            if turn.journal.open_calls():  # one that was approved after the turn had moved on
                continue
            prompt = Prompt(turn.journal.entries, self.gate.registry.specs)
            model = self.catalog.resolve(session.model, session.thinking)
            reply = await self.client.complete(model, prompt, turn.show)
            reply = _storable(reply, turn.journal.call_ids)
            await turn.commit(partial(_record, turn, reply))
            if not reply.calls:
                return
            steps += 1


def _catch_up(turn: Turn, current: str, steps: int, tx: Tx) -> None:
    if current != turn.journal.instructions:
        journal.append(tx, turn.session.id, Instructions(current))
    if turn.restarts and steps == _STEPS_THAT_PROVE_HEALTH:
        turn.become(tx, "running", restarts=0)
    turns.take_inbox(tx, turn.session.id)


def _storable(reply: Reply, used_ids: set[str]) -> Reply:
    """The reply with nothing in it that a later request could be refused for."""
    if not reply.calls and not reply.text.strip():
        raise ModelError("The model answered with nothing.")
    calls: list[Call] = []
    for call in reply.calls:
        is_new = call.id not in used_ids and all(call.id != earlier.id for earlier in calls)
        id = call.id if is_new and call.id.isascii() and call.id else f"call_{secrets.token_hex(8)}"
        name = re.sub(r"[^\w-]", "_", call.name[:64], flags=re.ASCII) or "unnamed"
        calls.append(Call(id, name, redact(call.arguments)))
    return replace(reply, text=redact(reply.text), calls=tuple(calls))


def _record(turn: Turn, reply: Reply, tx: Tx) -> None:
    session = turn.session
    journal.append(tx, session.id, reply)
    if reply.calls:
        if reply.cut_off:
            journal.append(tx, session.id, *(Result(it.id, _CUT_OFF, True) for it in reply.calls))
        return
    text = reply.text + ("\n\n(Cut off at the model's output limit.)" if reply.cut_off else "")
    waiting = [it.id for it in requests.pending_in(tx, session.id) if it.person == session.person]
    for number in waiting:
        text += f"\n\nRequest {number} is still waiting: /approve {number} or /deny {number}"
    outbox.put(tx, session.route, "answer", text, request=waiting[-1] if waiting else None)
    turn.become(tx, "done")

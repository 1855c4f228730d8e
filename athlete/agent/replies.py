"""Storing what the model said. An answer is stored together with its delivery."""

import re
from dataclasses import replace
from itertools import chain

from athlete.agent import guards
from athlete.ledger import Tx, journal, outbox, requests, turns
from athlete.ledger.turns import Turn
from athlete.messages import Call, Note, Reply, Result, new_call_id
from athlete.redaction import redact

_CALL_CUT_OFF = "Not run: your response hit the output limit. Do it in smaller pieces."
_TEXT_CUT_OFF = "Your response hit the output limit. Go on from exactly where it stopped."


def storable(reply: Reply, used_ids: set[str]) -> Reply:
    """The reply with nothing in it that a later request could be refused for."""
    calls: list[Call] = []
    for call in reply.calls:
        is_new = call.id not in used_ids and all(call.id != earlier.id for earlier in calls)
        id = call.id if is_new and call.id.isascii() and call.id else new_call_id()
        name = re.sub(r"[^\w-]", "_", call.name[:64], flags=re.ASCII) or "unnamed"
        calls.append(Call(id, name, redact(call.arguments)))
    return replace(reply, text=redact(reply.text), calls=tuple(calls))


def record(tx: Tx, turn: Turn, reply: Reply) -> bool:
    """True if that ended the turn."""
    session, entries = turn.session.id, turn.journal.entries
    journal.append(tx, session, reply)
    if reply.is_answer:
        _deliver(tx, turn, reply)
        turn.become(tx, "done")
        return True
    if not reply.cut_off:
        return False
    journal.append(tx, session, *(Result(it.id, _CALL_CUT_OFF, True) for it in reply.calls))
    if guards.may_continue(entries):
        if not reply.calls:
            journal.append(tx, session, Note(_TEXT_CUT_OFF, "continue"))
        return False
    if not reply.calls:
        _deliver(tx, turn, reply)
    turns.fail(tx, turn.session, "The model kept hitting its output limit.")
    return True


def _deliver(tx: Tx, turn: Turn, reply: Reply) -> None:
    session, text = turn.session, journal.answer_in(chain([reply], reversed(turn.journal.entries)))
    waiting = [it.id for it in requests.pending_in(tx, session.id) if it.person == session.person]
    for number in waiting:
        text += f"\n\nRequest {number} is still waiting: /approve {number} or /deny {number}"
    reminds_of = waiting[-1] if waiting else None
    outbox.put(tx, session.route, "answer", text, request=reminds_of, session=session.id)

"""Storing what the model said. An answer is stored together with its delivery."""

import re
from dataclasses import replace
from itertools import chain

from athlete.agent import guards
from athlete.language import tr
from athlete.ledger import Tx, endings, journal, outbox, requests
from athlete.ledger.turns import Turn
from athlete.messages import CHECK, RECEIPT, Call, Note, Reply, Result, new_call_id
from athlete.redaction import redact

NOTHING_TO_SAY = "NOTHING_TO_SAY"  # a scheduled run's whole answer, if nothing is to be sent

_CALL_CUT_OFF = "Not run: your response hit the output limit. Do it in smaller pieces."
_TEXT_CUT_OFF = "Your response hit the output limit. Go on from exactly where it stopped."
_MARK = re.compile(rf"{RECEIPT}|&#(0*{ord(RECEIPT)}|x0*{ord(RECEIPT):x});", re.I)
# In either language, whichever is in use: a person who reads one may well read the other.
_LOOKALIKE = re.compile(
    r"^(?:[^\w\n]|_){0,9}(?:receipt|回[执執]|收[据據])[\W_]{0,9}"
    r"(?:(?:verified|failed|unchecked)\b|[已未]?(?:经|經)?(?:[验驗][证證]|[检檢]查|通[过過]|失[败敗]))",
    re.I | re.M,
)
_FENCE = re.compile(r"^ {0,3}(`{3,}+(?!.*`)|~{3,})(.*)", re.M)


def storable(reply: Reply, used_ids: set[str]) -> Reply:
    """The reply with nothing in it that a later request could be refused for."""
    calls: list[Call] = []
    for call in reply.calls:
        is_new = call.id not in used_ids and all(call.id != earlier.id for earlier in calls)
        is_usable = call.id and call.id.isascii() and not call.id.startswith(CHECK)
        id = call.id if is_new and is_usable else new_call_id()
        name = re.sub(r"[^\w-]", "_", call.name[:64], flags=re.ASCII) or "unnamed"
        name = f"{name}_" if name == CHECK else name
        calls.append(Call(id, name, redact(call.arguments)))
    return replace(reply, text=redact(reply.text), calls=tuple(calls))


def record(tx: Tx, turn: Turn, reply: Reply, *, unchecked: bool) -> bool:
    """True if that ended the turn. Unless it may go `unchecked`, an answer is kept as a claim."""
    session, entries = turn.session.id, turn.journal.entries
    journal.append(tx, session, reply)
    text = "" if reply.calls else journal.answer_in(chain([reply], reversed(entries)))
    if reply.is_answer and unchecked:
        turn.become(tx, "done", outcome=deliver(tx, turn, text))
        return True
    if reply.is_answer:
        turn.set_claim(tx, text)
        if turn.restarts:  # work that has come to an answer is not what keeps restarting Athlete
            turn.become(tx, "running", restarts=0)
    if not reply.cut_off:
        return False
    journal.append(tx, session, *(Result(it.id, _CALL_CUT_OFF, True) for it in reply.calls))
    if guards.may_continue(entries):
        if not reply.calls:
            journal.append(tx, session, Note(_TEXT_CUT_OFF, "continue"))
        return False
    if text and not turn.session.lead:
        deliver(tx, turn, text)
    endings.fail(tx, turn.session, tr("The model kept hitting its output limit."))
    return True


def deliver(tx: Tx, turn: Turn, words: str, receipt: str = "", *, failed: bool = False) -> str:
    """Return the answer as it is sent, but for reminders. A `failed` check is never kept quiet."""
    session, text = turn.session, as_the_models(words)
    answer = text = f"{_closed(text)}\n\n{receipt}" if receipt else text
    if session.schedule:
        if words.strip(" \n`*\"'.。") == NOTHING_TO_SAY and not failed:
            return answer
        text = f"⏰ {session.title}\n\n{text}"
    waiting = [
        it.id for it in requests.pending_under(tx, session.id) if it.person == session.person
    ]
    for number in waiting:
        text += "\n\n" + tr("Request {id} is still waiting: /approve {id} or /deny {id}", id=number)
    outbox.tell(tx, session, text, "answer", request=waiting[-1] if waiting else None)
    return answer


def as_the_models(text: str) -> str:
    """Nothing in it can pass for the runtime's receipt."""
    label = tr("(The model's words, not a receipt:)")
    return _LOOKALIKE.sub(lambda found: f"{label} {found[0]}", _MARK.sub("□", text))


def _closed(text: str) -> str:
    """A code block left open would swallow what follows."""
    opened = ""
    for fence, rest in _FENCE.findall(text):
        if not opened:
            opened = fence
        elif fence.startswith(opened) and not rest.strip():
            opened = ""
    return f"{text.rstrip()}\n{opened}".rstrip()

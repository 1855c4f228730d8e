"""Answering requests. An answer with no id binds only to a request that its sender has seen."""

from athlete.agent import budget
from athlete.boundary.caller import Caller
from athlete.errors import UsageError
from athlete.ledger import Tx, outbox, requests, sessions
from athlete.ledger.requests import Request
from athlete.orchestrator import undo
from athlete.tools import approvals


def decide(tx: Tx, person: int, number: int, *, approve: bool, direct: bool) -> Request:
    """If `direct`, the caller goes on to run the errand that this may leave."""
    request = requests.get(tx, number)
    if not request or request.person != person:
        raise UsageError(f"No request {number} was put to you.")
    if not requests.decide(tx, request, approve=approve):
        raise UsageError(f"Request {number} was already {request.status}.")
    if request.kind == "undo":
        undo.decide(tx, request, approve=approve, direct=direct)
    elif request.kind != "call":
        budget.decide(tx, request, approve=approve)
    return request


def answer(caller: Caller, argument: str, *, approve: bool) -> str:
    if argument:
        if not (digits := argument.removeprefix("#")).isdecimal() or len(digits) > 18:
            raise UsageError("Give the request's number, as in /approve 3.")
        return _answer_one(caller, int(digits), approve)
    if not (pending := requests.pending_for(caller.tx, caller.person)):
        return "No request is waiting for you."
    shown = [it for it in pending if outbox.shown_at(caller.tx, it.id)]
    meant = _in_view(caller, pending) or (shown if len(pending) == 1 else [])
    if len(meant) != 1:
        raise UsageError(_which(pending))
    return _answer_one(caller, meant[0].id, approve)


def answer_briefly(caller: Caller, *, approve: bool) -> str | None:
    """For a reply such as "1". None, for ordinary text, unless a request was last asked."""
    pending, last = (
        requests.pending_for(caller.tx, caller.person),
        outbox.last_asked(caller.tx, caller.route),
    )
    if not (asked := next((it for it in pending if it.id == last), None)):
        return None
    if asked not in (meant := _in_view(caller, pending)):  # they have seen only a reminder
        show_again(caller, asked)
        return f"Request {asked.id} had not been shown here. Read it, and answer again."
    return _answer_one(caller, asked.id, approve) if len(meant) == 1 else _which(meant)


def show_again(caller: Caller, request: Request) -> None:
    outbox.withdraw_question(caller.tx, request.id)
    approvals.announce(caller.tx, sessions.get(caller.tx, request.session), request)


def _in_view(caller: Caller, pending: list[Request]) -> list[Request]:
    return [it for it in pending if caller.route in outbox.shown_at(caller.tx, it.id)]


def _answer_one(caller: Caller, number: int, approve: bool) -> str:
    decide(caller.tx, caller.person, number, approve=approve, direct=caller.in_terminal)
    return f"{'Approved' if approve else 'Denied'} request {number}."


def _which(pending: list[Request]) -> str:
    listed = "\n\n".join(f"Request {it.id}, {it.tool}:\n{it.summary}" for it in pending)
    return f"Say which, as in /approve {pending[0].id} or /deny {pending[0].id}.\n\n{listed}"

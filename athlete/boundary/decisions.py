"""Answering requests. An answer with no id binds only to a request that its sender has seen."""

from athlete.agent import budget
from athlete.boundary.caller import Caller
from athlete.errors import UsageError
from athlete.ledger import Tx, outbox, requests
from athlete.ledger.requests import Request


def decide(tx: Tx, person: int, number: int, *, approve: bool) -> Request:
    request = requests.get(tx, number)
    if not request or request.person != person:
        raise UsageError(f"No request {number} was put to you.")
    if not requests.decide(tx, request, approve=approve):
        raise UsageError(f"Request {number} was already {request.status}.")
    if request.kind != "call":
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
    return _answer_one(caller, meant[0].id, approve) if len(meant) == 1 else _which(pending)


def answer_briefly(caller: Caller, *, approve: bool) -> str | None:
    """For a reply such as "1". None if no request is in view, so that it is ordinary text."""
    if not (meant := _in_view(caller, requests.pending_for(caller.tx, caller.person))):
        return None
    return _answer_one(caller, meant[0].id, approve) if len(meant) == 1 else _which(meant)


def _in_view(caller: Caller, pending: list[Request]) -> list[Request]:
    return [it for it in pending if caller.route in outbox.shown_at(caller.tx, it.id)]


def _answer_one(caller: Caller, number: int, approve: bool) -> str:
    decide(caller.tx, caller.person, number, approve=approve)
    return f"{'Approved' if approve else 'Denied'} request {number}."


def _which(pending: list[Request]) -> str:
    listed = "\n\n".join(f"Request {it.id}, {it.tool}:\n{it.summary}" for it in pending)
    return f"Say which, as in /approve {pending[0].id} or /deny {pending[0].id}.\n\n{listed}"

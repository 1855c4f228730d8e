"""The part of each command that is a transaction: whether it may be done, and its row."""

import json

from athlete.config import Settings
from athlete.errors import UsageError
from athlete.language import marked, term, tr
from athlete.ledger import Tx, errands, inbox, people, requests, tasks, turns
from athlete.ledger.errands import Action, Errand
from athlete.ledger.requests import Request
from athlete.ledger.sessions import Session
from athlete.tools import approvals, policy

_BUSY = marked("This session is still working, or was cut short. Let it finish, or stop it first.")


def ask_for(
    tx: Tx,
    settings: Settings,
    session: Session,
    action: Action,
    argument: str = "",
    *,
    direct: bool,
) -> None:
    if action in errands.REVERTING:
        must_be_allowed(tx, settings, session, action)
        if inbox.ready_in(tx, session.id) is not None:
            raise UsageError(tr(_BUSY))
    for it in errands.of_session(tx, session.id):
        if (it.action, it.argument) == (action, argument) and not tx.is_alive(it.process):
            return errands.adopt(tx, it, direct=direct)  # to repeat it is to finish it
    return errands.put(tx, session.id, action, argument, direct=direct)


def must_be_allowed(tx: Tx, settings: Settings, session: Session, action: Action) -> None:
    if policy.profile_of(session, settings) == "read-only":
        raise UsageError(
            tr(
                "This session is read-only, and {action} changes files. See /permissions.",
                action=term(action),
            )
        )
    if (turn := turns.open_turn(tx, session.id)) and turn.status == "running":
        raise UsageError(tr(_BUSY))
    if any(it.worker and it.status != "pending" for it in tasks.unended(tx, session.id)):
        raise UsageError(tr(_BUSY))


def put_to_owner(tx: Tx, session: Session, errand: Errand, turn: int, summary: str) -> Request:
    """The owner decides, since what may be lost need not be the asker's."""
    requests.withdraw_kind(tx, session.id, "undo")
    arguments = json.dumps({"turn": turn})
    request = requests.create(
        tx, session.id, people.OWNER, "undo", errand.action, arguments, summary
    )
    approvals.announce(tx, session, request)
    return request


def decide(tx: Tx, request: Request, *, approve: bool, direct: bool) -> None:
    if approve:
        turn = json.loads(request.arguments)["turn"]
        errands.put(tx, request.session, "undo", direct=direct, turn=turn)

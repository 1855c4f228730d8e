"""Commands that take too long for the transaction that hears them. Each is a row until done."""

from typing import Literal, NamedTuple

from sqlalchemy import bindparam, delete, insert, select, update

from athlete.events import Errands, Wake
from athlete.ledger.schema import errands
from athlete.ledger.store import Tx

Action = Literal["diff", "undo", "redo", "tasks", "sessions", "usage", "workflow", "memory"]
REVERTING = ("undo", "redo")
AWAITED = (*REVERTING, "memory")  # no turn starts meanwhile


class Errand(NamedTuple):
    id: int
    session: str
    action: Action
    argument: str
    turn: int | None
    process: str
    direct: bool


_OF_SESSION = select(errands).where(errands.c.session_id == bindparam("session"))
_CALL_OFF = delete(errands).where(
    errands.c.session_id == bindparam("session"), errands.c.action == "workflow"
)
_CHANGE = update(errands).where(errands.c.id == bindparam("errand"))


def put(
    tx: Tx,
    session: str,
    action: Action,
    argument: str = "",
    *,
    direct: bool,
    turn: int | None = None,
) -> None:
    """If `direct`, the caller goes on to run it and show the result; else the orchestrator does."""
    asked = {"session_id": session, "action": action, "argument": argument, "turn_id": turn}
    tx.run(insert(errands), **asked, process=tx.process, direct=direct)
    if not direct:
        tx.signal(Errands())


def of_session(tx: Tx, session: str) -> list[Errand]:
    return [Errand(*row) for row in tx.run(_OF_SESSION, session=session)]


def ours(tx: Tx, *, direct: bool) -> list[Errand]:
    query = select(errands).where(errands.c.process == tx.process, errands.c.direct == direct)
    return [Errand(*row) for row in tx.run(query.order_by(errands.c.id))]


def sessions_with_any(tx: Tx) -> set[str]:
    return set(tx.run(select(errands.c.session_id)).scalars())


def adopt(tx: Tx, errand: Errand, *, direct: bool = False) -> None:
    tx.run(_CHANGE, errand=errand.id, process=tx.process, direct=direct)
    if not direct:
        tx.signal(Errands())


def commit_to(tx: Tx, errand: Errand, turn: int) -> None:
    """From here on, whoever takes the errand up finishes with this turn and asks nothing."""
    tx.run(_CHANGE, errand=errand.id, turn_id=turn)


def call_off(tx: Tx, session: str) -> bool:
    """Drop those that would start work. False if there were none."""
    return tx.run(_CALL_OFF, session=session).rowcount > 0


def is_due(tx: Tx, errand: Errand) -> bool:
    return any(it.id == errand.id for it in of_session(tx, errand.session))


def finish(tx: Tx, errand: Errand) -> None:
    tx.run(delete(errands).where(errands.c.id == errand.id))
    tx.signal(Wake(errand.session))

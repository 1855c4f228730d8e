"""Teammates: worker sessions that have a name, and last. Each request of theirs is decided once."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, bindparam, exists, func, insert, or_, select, update

from athlete.events import BoardChanged
from athlete.ledger.schema import executions, sessions, tasks, teammates
from athlete.ledger.store import Tx

Status = Literal["proposed", "present", "leaving", "left"]  # "leaving": asked to shut down
Plan = Literal["none", "owed", "submitted", "approved"]


@dataclass(frozen=True, slots=True)
class Teammate:
    session: str
    lead: str
    name: str
    status: Status = "present"
    plan: Plan = "none"
    writes: bool = True
    turn_id: int = 0  # the lead's turn that spawned it
    request_id: int | None = None  # the person's approval, while it is proposed
    role: str = ""
    task: str | None = None  # the name of the one it holds
    awake: bool = False  # it has an open turn

    @property
    def is_free(self) -> bool:
        return self.status == "present" and not (self.task or self.awake)


_HELD = select(tasks.c.name).where(
    tasks.c.worker == teammates.c.session_id, tasks.c.status.in_(("active", "merging"))
)
_AWAKE = exists().where(
    executions.c.session_id == teammates.c.session_id,
    executions.c.kind == "turn",
    executions.c.ended_at.is_(None),
)
_ALL = (
    select(teammates, sessions.c.role, _HELD.limit(1).scalar_subquery(), _AWAKE)
    .join(sessions, sessions.c.id == teammates.c.session_id)
    .order_by(teammates.c.name)
)
_STAYS = teammates.c.status != "left"
_OF_LEAD = _ALL.where(teammates.c.lead_id == bindparam("lead"), _STAYS)
_GET = _ALL.where(teammates.c.session_id == bindparam("session"))


def create(tx: Tx, session: str, lead: str, name: str, *, writes: bool) -> None:
    """It is on the team once it has been `change`d to say so."""
    blank = {"status": "left", "plan": "none", "turn_id": 0, "writes": writes}
    tx.run(insert(teammates), session_id=session, lead_id=lead, name=name, **blank)


def change(tx: Tx, mate: Teammate, **values: object) -> bool:
    """False, and nothing changes, if its status or plan is no longer as `mate` has it."""
    tx.signal(BoardChanged(mate.lead))
    same = (teammates.c.status == mate.status, teammates.c.plan == mate.plan)
    query = update(teammates).where(teammates.c.session_id == mate.session, *same)
    return tx.run(query.values(**values)).rowcount == 1


def get(tx: Tx, session: str) -> Teammate:
    return Teammate(*tx.run(_GET, session=session).one())


def of_lead(tx: Tx, lead: str) -> list[Teammate]:
    return [Teammate(*row) for row in tx.run(_OF_LEAD, lead=lead)]


def everyone(tx: Tx) -> list[Teammate]:
    return _where(tx, _STAYS)


def named(tx: Tx, lead: str, name: str) -> Teammate | None:
    """Also if it has left."""
    return next(iter(_where(tx, teammates.c.lead_id == lead, teammates.c.name == name)), None)


def spawned_in(tx: Tx, lead: str, turn: int) -> int:
    return len(_where(tx, teammates.c.lead_id == lead, teammates.c.turn_id == turn))


def _where(tx: Tx, *conditions: ColumnElement[bool]) -> list[Teammate]:
    return [Teammate(*row) for row in tx.run(_ALL.where(*conditions))]


def dismiss(tx: Tx, session: str) -> int:
    """The session's whole team or, if it is a teammate, itself."""
    meant = or_(teammates.c.lead_id == session, teammates.c.session_id == session)
    gone = update(teammates).where(meant, _STAYS).values(status="left", request_id=None)
    leads = tx.run(gone.returning(teammates.c.lead_id)).scalars().all()
    if leads:
        tx.signal(BoardChanged(leads[0]))
    return len(leads)


def letters_sent(tx: Tx, lead: str) -> int:
    """By the whole team, since the lead's person last wrote."""
    return tx.run(select(sessions.c.letters).where(sessions.c.id == lead)).scalar() or 0


def count_letters(tx: Tx, lead: str, more: int) -> None:
    total = func.coalesce(sessions.c.letters, 0) + more
    tx.run(update(sessions).where(sessions.c.id == lead).values(letters=total))

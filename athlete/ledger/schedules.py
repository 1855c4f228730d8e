"""Schedules: what is to be said or done later, and how its latest run went."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, func, insert, select, union, update

from athlete.config import Profile
from athlete.events import Changed
from athlete.language import tr
from athlete.ledger import outbox
from athlete.ledger.schema import executions, requests, schedules, sessions, spans, worktrees
from athlete.ledger.schema import outbox as deliveries
from athlete.ledger.sessions import Session
from athlete.ledger.states import move
from athlete.ledger.store import Tx
from athlete.ledger.vouched import APPROVES_A_DOMAIN

MOST_FAILURES = 3
SHUT_OUT = "Its person is no longer admitted."


class Schedule(NamedTuple):
    id: int
    person: int
    origin: str
    call_id: str
    status: str
    kind: str
    text: str
    cron: str | None
    zone: str
    workspace: str
    permissions: Profile | None
    configured: Profile
    next_run: float
    planned_at: float
    last_run: float | None
    run: str | None
    failures: int
    warned: bool
    reason: str | None
    ended_at: float | None


def _where(tx: Tx, *conditions: ColumnElement[bool]) -> list[Schedule]:
    rows = tx.run(select(schedules).where(*conditions).order_by(schedules.c.id))
    return [Schedule(*row) for row in rows]


def get(tx: Tx, schedule: int) -> Schedule | None:
    found = _where(tx, schedules.c.id == schedule) if 0 < schedule < 2**31 else []
    return next(iter(found), None)


def made_by(tx: Tx, session: str, call: str) -> Schedule | None:
    return next(iter(_where(tx, schedules.c.origin == session, schedules.c.call_id == call)), None)


def unended(tx: Tx, person: int | None = None) -> list[Schedule]:
    theirs = [schedules.c.person_id == person] if person else []
    return _where(tx, schedules.c.status.in_(("active", "paused")), *theirs)


def timetable(tx: Tx) -> list[tuple[int, float, float]]:
    """The id, next run and `planned_at` of each active schedule, soonest first."""
    query = select(schedules.c.id, schedules.c.next_run, schedules.c.planned_at)
    query = query.where(schedules.c.status == "active").order_by("next_run", "id")
    return [(row.id, row.next_run, row.planned_at) for row in tx.run(query)]


def create(tx: Tx, session: Session, call: str, **values: object) -> Schedule:
    maker = {"person_id": session.person, "origin": session.id, "call_id": call}
    setting = {"workspace": str(session.workspace), "permissions": session.permissions}
    fresh = {"status": "active", "planned_at": tx.now, "failures": 0, "warned": False}
    tx.signal(Changed())
    created = tx.run(insert(schedules).returning(schedules), **maker, **setting, **fresh, **values)
    return Schedule(*created.one())


def change(tx: Tx, schedule: int, **values: object) -> None:
    tx.run(update(schedules).where(schedules.c.id == schedule), **values)


def become(tx: Tx, schedule: int, status: str, **values: object) -> bool:
    tx.signal(Changed())
    return move(tx, schedules, schedule, status, **values)


def advance(tx: Tx, schedule: Schedule, next_run: float | None) -> bool:
    """Move on from the run that was next, or end. False if another process has done so."""
    same = (schedules.c.next_run == schedule.next_run, schedules.c.status == "active")
    query = update(schedules).where(schedules.c.id == schedule.id, *same)
    if not tx.run(query, next_run=next_run or schedule.next_run, planned_at=tx.now).rowcount:
        return False
    return bool(next_run) or become(tx, schedule.id, "done")


def run_failed(tx: Tx, run: Session, reason: str) -> None:
    """Tell the person, and pause a schedule that keeps failing."""
    schedule = get(tx, run.schedule or 0)
    assert schedule
    change(tx, schedule.id, failures=(failures := schedule.failures + 1))
    text = tr("Schedule {id} failed: {reason}", id=schedule.id, reason=reason)
    if failures >= MOST_FAILURES and become(tx, schedule.id, "paused", reason=reason):
        text += "\n" + tr(
            "That is {count} failures in a row, so it is paused. To go on: /schedules resume {id}",
            count=failures,
            id=schedule.id,
        )
    outbox.tell(tx, run, text)


def spent_runs(tx: Tx, before: float) -> list[str]:
    """Runs from `before` then that nobody has named, and that hold nothing still wanted."""
    going_on = select(schedules.c.id).where(schedules.c.ended_at.is_(None))
    approving = select(requests.c.session_id).where(APPROVES_A_DOMAIN)
    holders = union(
        select(executions.c.session_id).where(
            executions.c.ended_at.is_(None) | (executions.c.ended_at >= before)
        ),
        select(deliveries.c.session_id).where(deliveries.c.status.not_in(("sent", "withdrawn"))),
        select(spans.c.session_id),
        select(worktrees.c.session_id).where(worktrees.c.status != "removed"),
    )
    leads = select(func.coalesce(sessions.c.lead_id, sessions.c.id))
    query = select(sessions.c.id).where(
        sessions.c.schedule_id.is_not(None),
        sessions.c.name.is_(None),
        sessions.c.active_at < before,
        sessions.c.id.not_in(leads.where(sessions.c.id.in_(holders)).correlate(None)),
        sessions.c.id.not_in(leads.where(sessions.c.id.in_(approving)).correlate(None))
        | sessions.c.schedule_id.not_in(going_on),
    )
    return list(tx.run(query).scalars())

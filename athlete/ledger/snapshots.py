"""Spans: stretches of work on a workspace, each between two snapshots.

A turn has one for each time that it ran and made changes, so that what is edited while it waits
is not taken for its work.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, bindparam, delete, func, insert, or_, select, update

from athlete.ledger.schema import executions, sessions, spans
from athlete.ledger.sessions import Session
from athlete.ledger.states import TRANSITIONS
from athlete.ledger.store import Tx

MOST_KEPT = 1_000  # spans in a workspace


class Snapshot(NamedTuple):
    tree: str
    skipped: list[str]  # files too large to store, or unreadable


@dataclass(frozen=True, slots=True)
class Span:
    id: int
    session: str
    workspace: str
    turn: int
    process: str
    before: str | None
    after: str | None
    skipped: list[str]
    undone: bool
    started_at: float
    ended_at: float | None
    reverted_at: float | None
    account: str

    @property
    def is_open(self) -> bool:
        return bool(self.before and not self.after)


_BEGIN = insert(spans).values(undone=False, account="due").returning(spans)
_CHANGE = update(spans).where(spans.c.id == bindparam("span"))
_IS_OPEN = spans.c.before.is_not(None) & spans.c.after.is_(None)
_MAY_DIFFER = or_(spans.c.after.is_(None), spans.c.before != spans.c.after)
_JOB_SINCE = (
    select(executions.c.id)
    .where(executions.c.session_id == bindparam("session"), executions.c.kind == "job")
    .where(executions.c.ended_at.is_(None) | (executions.c.ended_at >= bindparam("moment")))
    .limit(1)
)


def _where(tx: Tx, *conditions: ColumnElement[bool]) -> list[Span]:
    return [Span(*row) for row in tx.run(select(spans).where(*conditions).order_by(spans.c.id))]


def begin(tx: Tx, session: str, root: Path, turn: int, before: Snapshot | None) -> Span:
    tree, skipped = before or (None, [])
    whose = {"session_id": session, "workspace": str(root), "turn_id": turn}
    times = {"started_at": tx.now, "ended_at": None if before else tx.now}
    row = tx.run(_BEGIN, **whose, **times, process=tx.process, before=tree, skipped=skipped).one()
    return Span(*row)


def resume(tx: Tx, turn: int) -> Span | None:
    """Take over the span that a crash left open, if there is one."""
    for span in _where(tx, spans.c.turn_id == turn, _IS_OPEN):
        tx.run(_CHANGE, span=span.id, process=tx.process)
        return span
    return None


def may_have_changed(tx: Tx, session: str) -> bool:
    return bool(_where(tx, spans.c.session_id == session, _MAY_DIFFER))


def lacks_snapshot(tx: Tx, turn: int) -> bool:
    return bool(_where(tx, spans.c.turn_id == turn, spans.c.before.is_(None)))


def end(tx: Tx, span: int, after: str) -> None:
    tx.run(_CHANGE, span=span, after=after, ended_at=tx.now)


def reopen(tx: Tx, span: int) -> None:
    tx.run(_CHANGE, span=span, after=None, ended_at=None)


def _latest_first(undone: bool) -> tuple[ColumnElement[Any], ...]:
    """Turns are undone from the last one made, and brought back from the last one undone."""
    return *[spans.c.reverted_at.desc()] * undone, spans.c.id.desc()


def by_turn(tx: Tx, session: Session, *, undone: bool) -> list[list[Span]]:
    """The latest turn comes first, and each turn's spans are in their own order."""
    theirs = (spans.c.session_id == session.id, spans.c.workspace == str(session.workspace))
    query = select(spans).where(*theirs, spans.c.undone == undone, _MAY_DIFFER)
    turns: dict[int, list[Span]] = {}
    for row in tx.run(query.order_by(*_latest_first(undone))):
        turns.setdefault(row.turn_id, []).insert(0, Span(*row))
    return list(turns.values())


def mark(tx: Tx, turn: int, *, undone: bool) -> None:
    tx.run(update(spans).where(spans.c.turn_id == turn), undone=undone, reverted_at=tx.now)


def latest_session(tx: Tx, person: int, root: Path, *, undone: bool) -> str | None:
    """Which of the person's sessions in that workspace has the latest such turn."""
    theirs = (sessions.c.person_id == person, sessions.c.workspace == str(root))
    query = select(spans.c.session_id).join(sessions).where(*theirs, _MAY_DIFFER)
    query = query.where(spans.c.workspace == str(root), spans.c.undone == undone)
    return tx.run(query.order_by(*_latest_first(undone)).limit(1)).scalar()


def had_job_since(tx: Tx, session: str, moment: float) -> bool:
    return tx.run(_JOB_SINCE, session=session, moment=moment).first() is not None


def had_company(tx: Tx, span: Span) -> bool:
    """Whether another session, or a job of another turn, may have changed the same files."""
    start, finish = span.started_at, span.ended_at or tx.now
    others = _where(
        tx,
        spans.c.session_id != span.session,
        spans.c.started_at <= finish,
        func.coalesce(spans.c.ended_at, finish) >= start,
        _MAY_DIFFER,
    )
    places = {
        it.workspace
        for it in others
        if it.ended_at or it.started_at >= start or tx.is_alive(it.process)
    }
    reverts = select(spans.c.workspace).where(spans.c.reverted_at.between(start, finish))
    places.update(tx.run(reverts.where(spans.c.session_id != span.session)).scalars())
    jobs = select(sessions.c.workspace).join(executions)
    jobs = jobs.where(
        executions.c.kind == "job",
        executions.c.parent_id != span.turn,
        executions.c.started_at <= finish,
        func.coalesce(executions.c.ended_at, finish) >= start,
    )
    places.update(tx.run(jobs).scalars())
    return any(os.path.commonpath([it, span.workspace]) in (it, span.workspace) for it in places)


def workspaces(tx: Tx, session: str | None = None) -> set[Path]:
    scope = [spans.c.session_id == session] if session else []
    return set(map(Path, tx.run(select(spans.c.workspace).where(*scope).distinct()).scalars()))


def expire(tx: Tx, root: Path, before: float) -> set[str]:
    """Drop the workspace's old spans, and return the snapshots that the rest need."""
    here = spans.c.workspace == str(root)
    newest = select(spans.c.id).where(here, _MAY_DIFFER).order_by(spans.c.id.desc())
    oldest_kept = tx.run(newest.offset(MOST_KEPT - 1).limit(1)).scalar() or 0
    under_way = select(executions.c.id).where(executions.c.status.in_(TRANSITIONS[executions]))
    is_old = or_(spans.c.started_at < before, spans.c.id < oldest_kept)
    tx.run(delete(spans).where(here, is_old, spans.c.turn_id.not_in(under_way)))
    return {tree for it in _where(tx, here) for tree in (it.before, it.after) if tree}

"""Shell jobs: the executions that are operating-system processes."""

from pathlib import Path
from typing import NamedTuple

from sqlalchemy import ColumnElement, bindparam, exists, func, insert, select, update

from athlete.events import Backgrounded
from athlete.ledger.people import OWNER
from athlete.ledger.processes import machine_of
from athlete.ledger.schema import executions, sessions, spelled
from athlete.ledger.sessions import in_sight
from athlete.ledger.states import move
from athlete.ledger.store import Tx


class Job(NamedTuple):
    id: int
    session: str
    status: str
    process: str  # the one that watches it
    call_id: str | None
    command: str
    outcome: str | None
    started_at: float

    @property
    def machine(self) -> str:
        return machine_of(self.process)


_COLUMNS = ("id", "session_id", "status", "process", "call_id", "command", "outcome", "started_at")
_IS_JOB = executions.c.kind == spelled("job")
_JOBS = select(*(executions.c[name] for name in _COLUMNS)).where(_IS_JOB)
_IN_STATE = _JOBS.where(
    executions.c.session_id == bindparam("session"), executions.c.status == bindparam("status")
).order_by(executions.c.id.desc())
_CREATE = insert(executions).values(kind="job", status="running", epoch=1, restarts=0, outages=0)
_CHANGE = update(executions).where(executions.c.id == bindparam("job"))


def _where(tx: Tx, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Job]:
    query = _JOBS.where(*conditions).order_by(executions.c.id.desc()).limit(limit)
    return [Job(*row) for row in tx.run(query)]


def for_call(tx: Tx, session: str, turn: int, call: str, command: str) -> tuple[int, bool]:
    """The call's job, and whether it was created just now and so has yet to be started."""
    for job in with_status(tx, "running", session):
        if job.call_id == call:
            return job.id, False
    values = {"session_id": session, "parent_id": turn, "call_id": call, "command": command}
    return tx.insert(_CREATE, **values, process=tx.process, started_at=tx.now), True


def get(tx: Tx, session: str, job: int) -> Job | None:
    found = _where(tx, executions.c.session_id == session, executions.c.id == job)
    return found[0] if found else None


def of_call(tx: Tx, session: str, call: str) -> Job | None:
    found = _where(tx, executions.c.session_id == session, executions.c.call_id == call, limit=1)
    return found[0] if found else None


def recent(tx: Tx, person: int | None, limit: int) -> list[Job]:
    """Every job that is running, and then the latest of those that have ended."""
    it, is_persons = executions.c, sessions.c.person_id == person
    is_unended = it.status.in_(("running", "stopping"))
    # The few that run are looked up one by one, and the rest found in the index by session alone.
    owned = [exists().where(sessions.c.id == it.session_id, is_persons)] if person else []
    theirs = [it.session_id.in_(select(sessions.c.id).where(is_persons))] if person else []
    ended = select(it.id).where(_IS_JOB, ~is_unended, *theirs)
    ended = ended.where(in_sight(it.session_id))
    latest = ended.order_by(it.id.desc()).limit(limit).correlate(None)
    return _where(tx, is_unended, *owned) + _where(tx, it.id.in_(latest))


def unended(tx: Tx) -> list[Job]:
    return _where(tx, executions.c.status.in_(("running", "stopping")))


def with_status(tx: Tx, status: str, session: str | None = None) -> list[Job]:
    if not session:
        return _where(tx, executions.c.status == status)
    return [Job(*row) for row in tx.run(_IN_STATE, session=session, status=status)]


def of_a_guest_in(tx: Tx, workspace: Path) -> int | None:
    guests = (sessions.c.workspace == str(workspace), sessions.c.person_id != OWNER)
    theirs = executions.c.session_id.in_(select(sessions.c.id).where(*guests))
    found = _where(tx, executions.c.status == "running", theirs, limit=1)
    return found[0].id if found else None


def last_of(tx: Tx, session: str) -> int:
    theirs = (executions.c.session_id == session, _IS_JOB)
    return tx.run(select(func.max(executions.c.id)).where(*theirs)).scalar() or 0


def to_background(tx: Tx, session: str, job: int) -> None:
    tx.run(_CHANGE, job=job, call_id=None, process=tx.process)
    tx.signal(Backgrounded(session, job))


def end(tx: Tx, job: int, status: str, outcome: str) -> bool:
    return move(tx, executions, job, status, outcome=outcome)


def mark_stopping(tx: Tx, job: int) -> bool:
    """Stored before the kill, so that a crash in between cannot leave the job running."""
    return move(tx, executions, job, "stopping")


def finish_stopping(tx: Tx, job: int) -> None:
    end(tx, job, "stopped", "stopped")

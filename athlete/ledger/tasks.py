"""The board: each lead's tasks. A task's ending and its lead's inbox row are one transaction."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Row, bindparam, exists, insert, select, update

from athlete.events import BoardChanged
from athlete.language import tr
from athlete.ledger import inbox, outbox, postings, worktrees
from athlete.ledger.schema import sessions, tasks
from athlete.ledger.sessions import get as session_of
from athlete.ledger.sessions import in_sight
from athlete.ledger.states import move
from athlete.ledger.store import Tx
from athlete.messages import Note
from athlete.redaction import redact

Status = Literal["pending", "active", "merging", "done", "failed", "cancelled"]
Executor = Literal["agent", "job", "lead", "team"]

UNENDED: tuple[Status, ...] = ("pending", "active", "merging")
LONGEST_REPORT = 6_000

_GATHER_SECONDS = 10.0  # successes that come this close together wake the lead once


@dataclass(frozen=True, slots=True)
class Task:
    id: int
    lead: str
    turn_id: int = 0  # the lead's turn that declared it
    name: str = ""
    status: Status = "pending"
    executor: Executor = "agent"
    role: str = ""
    model: str | None = None
    writes: bool = False
    worktree: bool | None = None  # None only until it is declared whole
    after: tuple[int, ...] = ()
    brief: str = ""
    command: str | None = None
    check: str | None = None
    timeout: int | None = None
    label: str | None = None
    run_id: int | None = None  # of the workflow that it is a stage of
    remote: bool | None = None  # it is for a worker machine
    request_id: int | None = None  # the plan's approval, until that is given
    worker: str | None = None  # the session that has it, or last had it
    message: str | None = None  # for the worker, when it is next started
    failures: int = 0  # of its check
    report: str | None = None
    reason: str | None = None  # why it ended as it did
    deadline: float | None = None
    ended_at: float | None = None

    @property
    def works_apart(self) -> bool:
        """In a worktree. A retry may have given it to someone who cannot have one."""
        return bool(self.remote or (self.worktree and self.writes and self.executor == "agent"))

    def __str__(self) -> str:
        return tr("{name} (task {id})", name=self.name, id=self.id)


_CREATE = insert(tasks)
_CHANGE = update(tasks).where(tasks.c.id == bindparam("task"))
_IS_UNENDED = tasks.c.status.in_(UNENDED)
_OF_WORKER = select(tasks).where(
    tasks.c.worker == bindparam("worker"),
    (tasks.c.status == "active") | (tasks.c.status == "merging"),
)
_ORDER = select(tasks.c.id, tasks.c.after).where(
    tasks.c.session_id == bindparam("lead"), tasks.c.ended_at.is_(None)
)
_ANY_UNENDED = (
    select(tasks.c.id)
    .where(tasks.c.session_id == bindparam("lead"), tasks.c.ended_at.is_(None))
    .limit(1)
)


def _task(row: Row[*tuple[Any, ...]]) -> Task:
    values = row._asdict()
    return Task(lead=values.pop("session_id"), after=tuple(values.pop("after")), **values)


def _where(tx: Tx, *conditions: ColumnElement[bool]) -> list[Task]:
    return [_task(row) for row in tx.run(select(tasks).where(*conditions).order_by(tasks.c.id))]


def create(tx: Tx, lead: str, **values: object) -> int:
    tx.signal(BoardChanged(lead))
    return tx.insert(_CREATE, session_id=lead, status="pending", failures=0, **values)


def change(tx: Tx, task: int, **values: object) -> None:
    tx.run(_CHANGE, task=task, **values)


def become(tx: Tx, task: Task, status: Status, **values: object) -> bool:
    tx.signal(BoardChanged(task.lead))
    ended_at = None if status in UNENDED else tx.now
    return move(tx, tasks, task.id, status, ended_at=ended_at, **values)


def claim(tx: Tx, task: Task, worker: str) -> bool:
    """Make it the worker's, unless it has been taken or the worker has a task."""
    held = tasks.alias()
    busy = exists().where(held.c.worker == worker, held.c.status.in_(("active", "merging")))
    untaken = update(tasks).where(tasks.c.id == task.id, tasks.c.status == "pending", ~busy)
    tx.signal(BoardChanged(task.lead))
    return tx.run(untaken.values(status="active", worker=worker)).rowcount == 1


def get(tx: Tx, task: int) -> Task | None:
    return next(iter(_where(tx, tasks.c.id == task)), None)


def find(tx: Tx, lead: str, reference: str) -> Task | None:
    """By number, or the latest of that name."""
    is_number = reference.isdecimal() and len(reference) < 10
    named = tasks.c.id == int(reference) if is_number else tasks.c.name == redact(reference)
    return next(reversed(_where(tx, tasks.c.session_id == lead, named)), None)


def held_by(tx: Tx, worker: str) -> Task | None:
    row = tx.run(_OF_WORKER, worker=worker).first()
    return _task(row) if row else None


def has_unended(tx: Tx, lead: str) -> bool:
    return tx.run(_ANY_UNENDED, lead=lead).first() is not None


def unended(tx: Tx, lead: str) -> list[Task]:
    return _where(tx, tasks.c.session_id == lead, tasks.c.ended_at.is_(None))


def statuses(tx: Tx, lead: str) -> dict[int, tuple[str, Status]]:
    """The name and status of every task that the lead has had."""
    query = select(tasks.c.id, tasks.c.name, tasks.c.status).where(tasks.c.session_id == lead)
    return {id: (name, status) for id, name, status in tx.run(query.order_by(tasks.c.id)).all()}


def in_play(tx: Tx, lead: str, known: Mapping[int, tuple[str, Status]]) -> list[Task]:
    """The unended tasks that have started, or that come after none that is undone."""
    ids = tuple(
        id
        for id, after in tx.run(_ORDER, lead=lead).all()
        if known[id][1] != "pending" or all(known[other][1] == "done" for other in after)
    )
    return with_ids(tx, ids)


def with_ids(tx: Tx, ids: tuple[int, ...]) -> list[Task]:
    return _where(tx, tasks.c.id.in_(ids)) if ids else []


def of_turn(tx: Tx, lead: str, turn: int) -> list[Task]:
    return _where(tx, tasks.c.session_id == lead, tasks.c.turn_id == turn)


def first_of_plan(tx: Tx, lead: str) -> int | None:
    """The first task that was declared along with the oldest that has not ended."""
    if not (open_ones := unended(tx, lead)):
        return None
    oldest = open_ones[0]
    return of_turn(tx, lead, oldest.turn_id)[0].id if oldest.turn_id else oldest.id


def latest_ended(tx: Tx, lead: str | None, limit: int) -> list[Task]:
    query = select(tasks).where(tasks.c.ended_at.is_not(None), in_sight(tasks.c.session_id))
    if lead:
        query = query.where(tasks.c.session_id == lead)
    return [_task(row) for row in tx.run(query.order_by(tasks.c.id.desc()).limit(limit))][::-1]


def left_undone(tx: Tx, lead: str, since: float) -> list[Task]:
    failed = (tasks.c.status == "failed") & (tasks.c.ended_at >= since)
    latest = {name: id for id, (name, _) in statuses(tx, lead).items()}  # a name can be used again
    found = _where(tx, tasks.c.session_id == lead, failed | _IS_UNENDED)
    return [task for task in found if latest[task.name] == task.id]


def busy_leads(tx: Tx) -> list[str]:
    return list(tx.run(select(tasks.c.session_id).where(_IS_UNENDED).distinct()).scalars())


def workers_of(tx: Tx, lead: str) -> list[str]:
    return list(tx.run(select(sessions.c.id).where(sessions.c.lead_id == lead)).scalars())


def end(tx: Tx, task: Task, status: Status, reason: str, report: str | None = None) -> bool:
    """End it, and tell its lead. False if it had ended already."""
    if report and len(report) > LONGEST_REPORT:
        report = f"{report[:LONGEST_REPORT]}\n[The report was cut here.]"
    reason += worktrees.whereabouts(tx, task.id) if task.worktree or task.remote else ""
    reason += _left_behind(tx, task, status)
    if not become(tx, task, status, reason=redact(reason), report=report, deadline=None):
        return False
    if task.run_id:  # the run moves on by itself, so no model is woken
        if status == "failed":
            _tell_the_person(tx, task, reason)
        return True
    text = redact(f"Task {task.name} ({task.id}) is {status}: {reason}\n{report or ''}".strip())
    wait = _GATHER_SECONDS if status == "done" and has_unended(tx, task.lead) else 0
    if (others := inbox.ready_in(tx, task.lead)) is not None:  # and it holds up nothing else
        wait = min(wait, others)
    inbox.put(tx, task.lead, Note(text), wait=wait)
    return True


def _left_behind(tx: Tx, task: Task, status: Status) -> str:
    return postings.left_behind(tx, task.worker, is_done=status == "done") if task.worker else ""


def _tell_the_person(tx: Tx, stage: Task, reason: str) -> None:
    text = tr(
        "Stage {name} failed. {reason}\nTo try again: /workflow rerun {run}",
        name=stage.name.rpartition("-")[0],
        reason=reason,
        run=stage.run_id,
    )
    outbox.put(tx, session_of(tx, stage.lead).route, "notice", text, session=stage.lead)


def cancel_all(tx: Tx, lead: str) -> int:
    """Without waking the lead, which is being stopped too."""
    for task in (stopped := unended(tx, lead)):
        reason = tr("The person stopped the work.") + _left_behind(tx, task, "cancelled")
        become(tx, task, "cancelled", reason=reason, deadline=None)
    return len(stopped)

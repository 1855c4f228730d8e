"""Counts and short lists for a screen that is redrawn at every write. Each goes by an index."""

from sqlalchemy import ColumnElement, Table, func, select, update

from athlete.events import Changed
from athlete.ledger.schema import executions, outbox, requests, sessions, tasks
from athlete.ledger.sessions import in_sight
from athlete.ledger.store import Tx
from athlete.ledger.tasks import UNENDED

_TASKS_SEARCHED = 2_000


def _count(tx: Tx, table: Table, *conditions: ColumnElement[bool]) -> int:
    return tx.run(select(func.count()).select_from(table).where(*conditions)).scalar() or 0


def counts(tx: Tx) -> dict[str, int]:
    is_job = executions.c.kind == "job"
    return {
        "approvals": _count(tx, requests, requests.c.status == "pending"),
        "tasks": _count(tx, tasks, tasks.c.status.in_(UNENDED)),
        "jobs": _count(tx, executions, executions.c.status == "running", is_job),
        "outbox": deliveries(tx, "held", "dead"),
    }


def deliveries(tx: Tx, *statuses: str) -> int:
    return _count(tx, outbox, outbox.c.status.in_(statuses))


def latest_leads(tx: Tx) -> list[str]:
    """The sessions that declared the latest tasks, newest first."""
    shown = select(tasks.c.session_id).where(in_sight(tasks.c.session_id))
    newest = shown.order_by(tasks.c.id.desc()).limit(_TASKS_SEARCHED)
    return list(dict.fromkeys(tx.run(newest).scalars()))


def file_of(tx: Tx, delivery: int) -> str | None:
    return tx.run(select(outbox.c.file).where(outbox.c.id == delivery)).scalar()


def inherit(tx: Tx, process: str) -> None:
    """Make this process the terminal of the sessions which had that one."""
    tx.run(update(sessions).where(sessions.c.terminal == process), terminal=tx.process)
    tx.signal(Changed())

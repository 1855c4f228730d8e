"""The legal changes of state. Every change is a conditional update along this table."""

from functools import cache

from sqlalchemy import Table, Update, bindparam, or_, update

from athlete.ledger.schema import (
    executions,
    outbox,
    requests,
    revisions,
    schedules,
    tasks,
    worktrees,
)
from athlete.ledger.store import Tx

_AT_ANY_TIME = ("new", "active", "left", "removed")  # a task can be stopped, and resumed

TRANSITIONS: dict[Table, dict[str, tuple[str, ...]]] = {
    executions: {
        "running": ("running", "waiting", "done", "failed", "stopping", "stopped"),
        "waiting": ("running", "waiting", "failed", "stopped"),
        "stopping": ("stopped",),
    },
    requests: {"pending": ("approved", "denied", "withdrawn")},
    revisions: {"pending": ("approved", "rejected")},
    tasks: {
        "pending": ("pending", "active", "failed", "cancelled"),
        "active": ("pending", "merging", "done", "failed", "cancelled"),
        "merging": ("pending", "active", "done", "failed", "cancelled"),
        "done": ("pending",),
        "failed": ("pending",),
        "cancelled": ("pending",),
    },
    worktrees: {
        "new": ("setup", *_AT_ANY_TIME),
        "setup": _AT_ANY_TIME,
        "active": ("queued", "updating", "merged", *_AT_ANY_TIME),
        "queued": ("queued", "updating", *_AT_ANY_TIME),
        "updating": ("checking", *_AT_ANY_TIME),
        "checking": ("passed", *_AT_ANY_TIME),
        "passed": ("queued", "applying", *_AT_ANY_TIME),
        "applying": ("queued", "merged", *_AT_ANY_TIME),
        "merged": _AT_ANY_TIME,
        "left": ("new", "active", "removed"),
        "removed": ("new",),
    },
    schedules: {"active": ("paused", "done", "cancelled"), "paused": ("active", "cancelled")},
    outbox: {
        "pending": ("pending", "held", "sent", "dead", "withdrawn"),
        "held": ("pending", "dead", "withdrawn"),
        "dead": ("pending", "withdrawn"),
    },
}


@cache
def _move_to(table: Table, target: str) -> Update:
    legal = TRANSITIONS[table]
    sources = (table.c.status == source for source in legal if target in legal[source])
    return update(table).where(table.c.id == bindparam("row"), or_(*sources))


def move(tx: Tx, table: Table, row: int, status: str, **values: object) -> bool:
    """Give the row a new status. False if it cannot get there from where it is."""
    if status not in TRANSITIONS[table]:
        values["ended_at"] = tx.now
    return tx.run(_move_to(table, status), row=row, status=status, **values).rowcount == 1

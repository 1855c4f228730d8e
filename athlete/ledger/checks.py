"""Evidence: the checks that the runtime itself has run."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, insert, select

from athlete.ledger.schema import checks
from athlete.ledger.store import Tx

PASSED = "exit code 0"


@dataclass(frozen=True, slots=True)
class Evidence:
    id: int
    session: str
    task_id: int | None
    call_id: str
    command: str
    outcome: str
    output: str
    files: str | None  # the workspace's snapshot as the check left it
    at: float

    @property
    def passed(self) -> bool:
        return self.outcome == PASSED


def record(tx: Tx, session: str, **facts: object) -> None:
    tx.run(insert(checks), session_id=session, at=tx.now, **facts)


def _latest(tx: Tx, *conditions: ColumnElement[bool]) -> Evidence | None:
    row = tx.run(select(checks).where(*conditions).order_by(checks.c.id.desc()).limit(1)).first()
    return Evidence(*row) if row else None


def of_call(tx: Tx, session: str, call: str) -> Evidence | None:
    return _latest(tx, checks.c.session_id == session, checks.c.call_id == call)


def of_task(tx: Tx, task: int) -> Evidence | None:
    return _latest(tx, checks.c.task_id == task)

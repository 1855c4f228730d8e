"""The checks that a session is held to, and the evidence of those that the runtime has run."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sqlalchemy import (
    ColumnElement,
    and_,
    bindparam,
    delete,
    false,
    func,
    insert,
    select,
    true,
    update,
)

from athlete.language import term, tr
from athlete.ledger import sessions
from athlete.ledger.schema import checks, tasks
from athlete.ledger.sessions import Session
from athlete.ledger.store import Tx

PASSED = "exit code 0"

_HERE, _TREE = checks.c.workspace == bindparam("root"), bindparam("tree", type_=checks.c.files.type)
# Spelled so that each half is one short stretch of an index, however many checks there have been.
_OUTDATED = _HERE, checks.c.stale == false(), checks.c.files.is_not(None), checks.c.files != _TREE
_TRUE_AGAIN = _HERE, checks.c.stale == true(), checks.c.files == _TREE
_OBSERVE = update(checks).where(and_(*_OUTDATED) | and_(*_TRUE_AGAIN)).values(stale=~checks.c.stale)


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
    workspace: str | None
    stale: bool  # whether the workspace differed from `files` when it was last looked at

    @property
    def passed(self) -> bool:
        return self.outcome == PASSED


def in_words(outcome: str) -> str:
    """How a command ended. That is stored in English, since code and `--json` readers test it."""
    code = outcome.removeprefix("exit code ")
    return term(outcome) if code == outcome else tr("exit code {code}", code=code)


def record(tx: Tx, session: str, **facts: object) -> None:
    tx.run(insert(checks), session_id=session, at=tx.now, stale=False, **facts)


def forget(tx: Tx, session: str, command: str) -> None:
    tx.run(delete(checks).where(checks.c.session_id == session, checks.c.command == command))


def _latest(tx: Tx, *conditions: ColumnElement[bool]) -> Evidence | None:
    row = tx.run(select(checks).where(*conditions).order_by(checks.c.id.desc()).limit(1)).first()
    return Evidence(*row) if row else None


def of_call(tx: Tx, session: str, call: str) -> Evidence | None:
    return _latest(tx, checks.c.session_id == session, checks.c.call_id == call)


def of_command(tx: Tx, session: str, command: str) -> Evidence | None:
    return _latest(tx, checks.c.session_id == session, checks.c.command == command)


def of_task(tx: Tx, task: int) -> Evidence | None:
    return _latest(tx, checks.c.task_id == task)


def of_ended_tasks(tx: Tx, lead: str, after: int) -> list[Evidence]:
    """The last word of each task's check, where that is newer than the evidence `after`."""
    latest = select(func.max(checks.c.id)).join(tasks, tasks.c.id == checks.c.task_id)
    latest = latest.where(
        tasks.c.session_id == lead,
        tasks.c.status.in_(("done", "failed")),
        checks.c.command == tasks.c.check,
        checks.c.id > after,
    )
    query = select(checks).where(checks.c.id.in_(latest.group_by(checks.c.task_id)))
    return [Evidence(*row) for row in tx.run(query.order_by(checks.c.id))]


def vouch_for(tx: Tx, task: int, tree: str) -> None:
    """The task's check ran in a worktree, whose merge makes the workspace that snapshot."""
    if evidence := of_task(tx, task):
        tx.run(update(checks).where(checks.c.id == evidence.id), files=tree)


def observe(tx: Tx, root: Path, tree: str) -> None:
    """The workspace is now as that snapshot has it."""
    tx.run(_OBSERVE, root=str(root), tree=tree)


# What a session is held to


def require(tx: Tx, session: str, command: str, by: Literal["person", "todo"]) -> None:
    """While a check is *owed* it runs before any answer, and otherwise only after changes.

    The person's new check replaces their last. The model can only add.
    """
    held = [it for it in sessions.get(tx, session).checks if it["by"] != by or by == "todo"]
    held = [it for it in held if (it["command"], it["by"]) != (command, by)]
    sessions.change(tx, session, checks=[*held, {"command": command, "by": by, "owed": True}])


def settle(tx: Tx, session: Session, passed: Collection[str]) -> None:
    """An answer has gone out. The person's check stays for good; a todo's, until it passes."""
    held = [
        it | {"owed": it["by"] == "person" and it["command"] not in passed}
        for it in session.checks
        if it["by"] == "person" or it["command"] not in passed
    ]
    sessions.change(tx, session.id, checks=held)


def drop_todos(tx: Tx, session: Session) -> None:
    sessions.change(tx, session.id, checks=[it for it in session.checks if it["by"] == "person"])

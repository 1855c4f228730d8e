"""Worktrees: one for each worker that writes apart from the workspace. Rows outlive folders."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import ColumnElement, Row, exists, func, insert, select, update

from athlete.language import tr
from athlete.ledger.schema import postings, requests, sessions, tasks, worktrees
from athlete.ledger.states import move
from athlete.ledger.store import Tx

Status = Literal[
    "new",
    "setup",  # the project's set-up command is running
    "active",
    "queued",  # for its turn to merge
    "updating",  # the workspace's changes are being written into it
    "checking",
    "passed",
    "applying",  # its changes are being written into the workspace
    "merged",
    "left",  # its worker no longer has the task, and its changes are saved
    "removed",
]
MERGING: tuple[Status, ...] = ("updating", "checking", "passed", "applying")


@dataclass(frozen=True, slots=True)
class Worktree:
    id: int
    session: str  # its worker
    task_id: int
    workspace: Path
    path: Path
    branch: str
    status: Status
    origin: str  # the workspace's snapshot that it was made from, and its own git's HEAD
    base: str  # the workspace's snapshot that it was last level with
    tip: str  # `base` with the worker's changes
    prior: str  # what `tip` replaces, while it is updated
    conflicts: dict[str, int]  # by path, how many lines of ======= are the file's own
    rounds: int  # how often the workspace has moved on during its check
    outcome: str | None  # of its merge, in words; before that, what the merge will leave behind
    kept: bool
    saved: str | None  # the latest patch of its unmerged changes
    created_at: float
    ended_at: float | None
    lead: str
    task: str
    in_use: bool  # its worker has the task


_IN_USE = (func.coalesce(tasks.c.worker, "") == worktrees.c.session_id) & tasks.c.ended_at.is_(None)
_SELECT = (
    select(worktrees, tasks.c.session_id.label("lead"), tasks.c.name, _IN_USE)
    .join(tasks, tasks.c.id == worktrees.c.task_id)
    .order_by(worktrees.c.id)
)
_EXISTS = worktrees.c.status != "removed"


def _worktree(row: Row[*tuple[Any, ...]]) -> Worktree:
    values = dict(zip((it.name for it in fields(Worktree)), row, strict=True))
    values |= {name: Path(values[name]) for name in ("workspace", "path")}
    return Worktree(**values)


def _where(tx: Tx, *conditions: ColumnElement[bool]) -> list[Worktree]:
    return [_worktree(row) for row in tx.run(_SELECT.where(*conditions))]


def create(tx: Tx, worker: str, task: int, workspace: Path, path: Path, branch: str) -> None:
    places = {"workspace": str(workspace), "path": str(path), "branch": branch}
    trees = dict.fromkeys(("origin", "base", "tip", "prior"), "")
    blank = trees | {"conflicts": {}, "rounds": 0, "kept": False}
    whose = {"session_id": worker, "task_id": task}
    tx.run(insert(worktrees), **whose, **places, **blank, status="new", created_at=tx.now)


def become(tx: Tx, /, worktree: Worktree, status: Status, **values: object) -> None:
    ended_at = tx.now if status in ("left", "removed") else None
    if not move(tx, worktrees, worktree.id, status, ended_at=ended_at, **values):
        raise ValueError(f"worktree {worktree.id} cannot go from {worktree.status} to {status}")


def start_from(tx: Tx, worktree: Worktree, snapshot: str) -> None:
    become(tx, worktree, "new", origin=snapshot, base=snapshot, tip=snapshot, conflicts={})


def change(tx: Tx, /, worktree: Worktree, **values: object) -> None:
    tx.run(update(worktrees).where(worktrees.c.id == worktree.id), **values)


def get(tx: Tx, number: int) -> Worktree | None:
    return next(iter(_where(tx, worktrees.c.id == number)), None)


def of_worker(tx: Tx, worker: str) -> Worktree:
    [found] = _where(tx, worktrees.c.session_id == worker)
    return found


def of_task(tx: Tx, task: int) -> list[Worktree]:
    return _where(tx, worktrees.c.task_id == task)


def of_session(tx: Tx, session: str) -> list[Worktree]:
    """Its own, or those of its workers."""
    theirs = (tasks.c.session_id == session) | (worktrees.c.session_id == session)
    return _where(tx, theirs, _EXISTS)


def listed(tx: Tx, *, everything: bool) -> list[Worktree]:
    """Unless `everything`, those that are there or that left a patch."""
    return _where(tx) if everything else _where(tx, _EXISTS | worktrees.c.saved.is_not(None))


def abandoned(tx: Tx) -> list[Worktree]:
    """Those that have just lost their worker."""
    return _where(tx, worktrees.c.ended_at.is_(None), ~_IN_USE)


def expired(tx: Tx, before: float) -> list[Worktree]:
    is_old = (worktrees.c.status == "left") & (worktrees.c.ended_at < before)
    return _where(tx, is_old, ~worktrees.c.kept, ~_IN_USE)


def queued(tx: Tx) -> list[Worktree]:
    return _where(tx, worktrees.c.ended_at.is_(None), worktrees.c.status == "queued", _IN_USE)


def must_wait(tx: Tx, worktree: Worktree) -> bool:
    """For another's merge.

    One whose terminal or machine has gone holds nobody up. One that awaits approval holds up only
    its lead's.
    """
    is_adrift = exists().where(
        postings.c.session_id == worktrees.c.session_id,
        postings.c.away,
        postings.c.machine.is_(None),
    )
    asks = exists().where(
        requests.c.session_id == worktrees.c.session_id, requests.c.status == "pending"
    )
    here = (
        worktrees.c.workspace == str(worktree.workspace),
        worktrees.c.status.in_(MERGING),
        (tasks.c.session_id == worktree.lead) | ~asks,
        ~is_adrift,
    )
    query = select(sessions.c.terminal).select_from(worktrees)
    query = query.join(tasks, tasks.c.id == worktrees.c.task_id)
    query = query.join(sessions, sessions.c.id == tasks.c.session_id)
    terminals = tx.run(query.where(*here, _IN_USE, tasks.c.status == "merging")).scalars().all()
    return any(it is None or tx.is_alive(it) for it in terminals)


def snapshots_in(tx: Tx, workspace: Path) -> set[str]:
    here = _where(tx, worktrees.c.workspace == str(workspace), _EXISTS)
    return {tree for it in here for tree in (it.origin, it.base, it.tip, it.prior) if tree}


def whereabouts(tx: Tx, task: int) -> str:
    """For a lead whose task stops short of its merge."""
    for it in of_task(tx, task):
        if it.in_use and it.status == "applying":
            return tr(
                " Its changes had passed and were being applied, which is finished if it can be."
            )
        if it.in_use and it.status not in ("new", "setup", "merged", "removed"):
            return tr(
                " Nothing was merged. Any changes are saved in worktree {id} (`athlete "
                "worktrees`).",
                id=it.id,
            )
    return ""

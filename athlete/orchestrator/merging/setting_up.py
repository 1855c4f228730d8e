"""The project's set-up command, in a worktree that is new or that has come to another machine.

It is run as a check is, under a claim, so that the loop comes to the judge before the model.
"""

import json
from itertools import islice
from pathlib import Path

from athlete.agent import roles
from athlete.errors import AthleteError
from athlete.language import tr
from athlete.ledger import Tx, checks, journal, tasks, turns, worktrees
from athlete.ledger.turns import Turn
from athlete.ledger.worktrees import Worktree
from athlete.messages import CHECK, Note
from athlete.orchestrator import checking
from athlete.workspace import project

_ID = f"{CHECK}_setup"  # what the id of its call begins with


def command_for(tx: Tx, worker: str, workspace: Path) -> str | None:
    """A task that only reads needs none."""
    task = tasks.held_by(tx, worker)
    return project.load(workspace).setup if task and (task.writes or task.command) else None


def begin(tx: Tx, worker: str, command: str) -> None:
    """A report that the worker has made stands, and is taken up again afterwards."""
    turn = turns.open_turn(tx, worker)
    assert turn
    turns.store_claim(tx, turn.id, turn.claim or "")
    checking.begin(tx, worker, command, id_prefix=_ID)


def begin_work(tx: Tx, worktree: Worktree, command: str | None) -> None:
    worktrees.become(tx, worktree, "setup" if command else "active")
    if command:
        begin(tx, worktree.session, command)


def is_under_way(turn: Turn) -> bool:
    """Whether it is what the turn has last done, which `follow` has yet to act on."""
    return any(call.id.startswith(_ID) for call, _ in islice(checking.trailing_checks(turn), 1))


def follow(tx: Tx, turn: Turn, worktree: Worktree, *, is_confined: bool) -> None:
    """It is tried with no network first, because the network is for the person to allow."""
    worker, (call, result) = worktree.session, next(checking.trailing_checks(turn))
    evidence = checks.of_call(tx, worker, call.id)
    if evidence and evidence.passed:
        checks.forget(tx, worker, evidence.command)  # it proves nothing about the task
        worktrees.become(tx, worktree, "active")
        if turn.claim or turn.session.role == roles.JOB:
            journal.append(tx, worker, Note("The project's set-up command has been run."))
        else:
            turn.set_claim(tx, None)
    elif evidence and is_confined and "access" not in json.loads(call.arguments):
        checking.begin(tx, worker, evidence.command, id_prefix=_ID, access=["network"])
    else:
        raise AthleteError(
            tr(
                "The set-up command in {file} failed in its worktree.\n{output}",
                file=project.FILE,
                output=result.text[-1500:],
            )
        )

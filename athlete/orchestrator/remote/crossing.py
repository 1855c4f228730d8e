"""Which side a posted turn's next step belongs to, and handing the turn over to that side."""

from athlete.errors import AthleteError
from athlete.language import tr
from athlete.ledger import Tx, machines, postings, tasks, turns, worktrees
from athlete.ledger.postings import Posting
from athlete.ledger.turns import Turn
from athlete.orchestrator import checking
from athlete.orchestrator.merging import setting_up


def posting_of(tx: Tx, turn: Turn) -> Posting:
    if not (posting := postings.get(tx, turn.session.id)):
        raise AthleteError(tr("Its task has ended."))
    return posting


def must_cross(tx: Tx, turn: Turn) -> bool:
    posting, task = posting_of(tx, turn), tasks.held_by(tx, turn.session.id)
    status = worktrees.of_worker(tx, turn.session.id).status
    if posting.label == machines.LOCAL or not task:
        return False
    if turn.claim is None or turn.journal.open_calls() or setting_up.is_under_way(turn):
        return not posting.away
    if status == "merged":  # all that is left is to say so
        return False
    runs_a_command = {
        "active": checking.command_is_due(tx, turn.session.id, task),
        "checking": bool(task.check),
    }
    return runs_a_command.get(status, False) != posting.away


def cross(tx: Tx, turn: Turn, **values: object) -> None:
    """Let go of the turn, for the other side to claim."""
    away = not posting_of(tx, turn).away
    postings.change(tx, turn.session.id, away=away, landed=False, **values)
    turns.release(tx, turn.session.id, turn.id, turn.epoch, restarts=0)
    if away:
        postings.defer(tx, posting_of(tx, turn), turn.id)

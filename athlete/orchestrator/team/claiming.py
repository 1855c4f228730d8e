"""A teammate that is awake takes its own task. For one that sleeps, the board claims it."""

from dataclasses import replace

from athlete.config import Settings
from athlete.ledger import Tx, tasks, teammates
from athlete.ledger.tasks import Task
from athlete.orchestrator.board import dispatch
from athlete.orchestrator.board.readiness import assess


def claim(tx: Tx, settings: Settings, session: str) -> Task | None:
    """The task that the teammate has, or else the first that is ready for it."""
    if held := tasks.held_by(tx, session):
        return held
    me = replace(teammates.get(tx, session), awake=False)
    busy = [it for it in teammates.of_lead(tx, me.lead) if it.name != me.name and not it.is_free]
    unended, known = tasks.unended(tx, me.lead), tasks.statuses(tx, me.lead)
    standings = assess(unended, known, settings.team.workers, [me, *busy])
    for task in unended:
        is_ready = task.executor == "team" and standings[task.id].state == "ready"
        if is_ready and dispatch.give(tx, task, me):
            return task
    return None

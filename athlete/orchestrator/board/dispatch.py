"""Starting the tasks that are ready, and ending those that are overdue or unwanted."""

from athlete.config import Settings
from athlete.events import Wake
from athlete.language import tr
from athlete.ledger import Tx, endings, inbox, machines, sessions, tasks, teammates
from athlete.ledger.tasks import Status, Task
from athlete.ledger.teammates import Teammate
from athlete.messages import Call, Input, Note, Reply, new_call_id
from athlete.orchestrator.board.readiness import Standing, assess
from athlete.orchestrator.merging import queue
from athlete.orchestrator.remote import placing
from athlete.orchestrator.team import roster
from athlete.tools.registry import LOADER

_REPORTS_PASSED_ON = 24_000


def standings(
    tx: Tx, settings: Settings, lead: str, *, in_play: bool = False
) -> list[tuple[Task, Standing]]:
    """`in_play` leaves out the tasks that wait for others, which on a large board are most."""
    if not tasks.has_unended(tx, lead):
        return []
    known = tasks.statuses(tx, lead)
    unended = tasks.in_play(tx, lead, known) if in_play else tasks.unended(tx, lead)
    if (slots := machines.capacity(tx)) is not None:
        unended = [placing.placed(task, slots) for task in unended]
    found = assess(unended, known, settings.team.workers, teammates.of_lead(tx, lead), slots)
    return [(task, found[task.id]) for task in unended]


def advance(tx: Tx, settings: Settings, lead: str) -> float | None:
    """Do all that the board calls for now. Return the seconds to its next deadline, if any."""
    waits, mates = [], teammates.of_lead(tx, lead)
    for task, standing in standings(tx, settings, lead, in_play=True):
        if task.executor == "team" and task.status == "pending":
            if not roster.suited(task, mates):
                call_off(tx, task, "failed", tr("No teammate who could take it is left."))
            elif standing.state == "ready" and (taker := roster.taker(task, mates)):
                give(tx, task, taker)
                mates = teammates.of_lead(tx, lead)
        elif standing.state == "ready":
            _start(tx, settings, task)
        elif task.deadline and task.deadline <= tx.now:
            call_off(
                tx, task, "failed", tr("It timed out after {seconds} s.", seconds=task.timeout)
            )
        elif task.deadline and task.timeout and task.deadline > tx.now + task.timeout:
            tasks.change(tx, task.id, deadline=tx.now + task.timeout)  # the clock was put back
            waits.append(float(task.timeout))
        elif task.deadline:
            waits.append(task.deadline - tx.now)
    queue.call_next(tx)
    for mate in roster.due(tx, settings, lead) if mates else ():
        tx.signal(Wake(mate.session))
    return min(waits, default=None)


def call_off(tx: Tx, task: Task, status: Status, reason: str) -> bool:
    ended = tasks.end(tx, task, status, reason)
    if ended and task.worker and task.status != "pending":
        endings.halt(tx, task.worker, reason)
    return ended


def give(tx: Tx, task: Task, mate: Teammate) -> bool:
    """False if the teammate's claim came too late."""
    if not tasks.claim(tx, task, mate.session):
        return False
    words = task.message if task.worker else _briefing(tx, task)
    inbox.put(tx, mate.session, Input(f"Your task is now {task.name}.\n\n{words or ''}".strip()))
    tasks.change(tx, task.id, deadline=task.timeout and tx.now + task.timeout, message=None)
    return True


def _start(tx: Tx, settings: Settings, task: Task) -> None:
    # A job's timeout is its command's, so that a wait for approval does not use it up.
    deadline = tx.now + task.timeout if task.timeout and task.executor != "job" else None
    worker = task.worker
    if task.executor == "lead":
        inbox.put(tx, task.lead, Reply(calls=(Call(new_call_id(), LOADER, '{"name": "board"}'),)))
        text = f"Task {task.name} is now yours. Report it with the task tool."
        inbox.put(tx, task.lead, Note(f"{text}\n\n{_briefing(tx, task)}"))
    elif worker:
        inbox.put(tx, worker, Input(task.message or "Carry on with your task."))
    else:
        worker = sessions.create_worker(
            tx, task.lead, task.role, task.model, read_only=_only_reads(task)
        )
        inbox.put(tx, worker, Input(_briefing(tx, task)))
    if worker and task.remote:
        placing.post(tx, settings, worker, task)
        deadline = None
    started = {"worker": worker, "deadline": deadline, "remote": task.remote}
    tasks.become(tx, task, "active", **started, message=None)


def _only_reads(task: Task) -> bool:
    return task.executor == "agent" and not task.writes


def _briefing(tx: Tx, task: Task) -> str:
    parts = [task.brief or task.command or "", task.message or ""]
    if task.check:
        parts.append(f"When you report, Athlete will run this check: {task.check}")
    before = tasks.with_ids(tx, task.after)
    share = _REPORTS_PASSED_ON // max(len(before), 1)
    parts += [
        f"Report of {it.name}, which came before:\n{it.report[:share]}\n[Athlete] {it.reason}"
        for it in before
        if it.report
    ]
    return "\n\n".join(filter(None, parts))

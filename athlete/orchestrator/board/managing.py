"""task: the lead inspects, steers, stops, resumes, retries and reassigns what it delegated."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field

from athlete.agent.view import clipped
from athlete.config import Home, Settings
from athlete.errors import UsageError
from athlete.language import tr
from athlete.ledger import (
    Tx,
    checks,
    endings,
    inbox,
    journal,
    people,
    tasks,
    teammates,
    worktrees,
)
from athlete.ledger.tasks import Task
from athlete.ledger.teammates import Teammate
from athlete.messages import Input, Reply, Result
from athlete.orchestrator.board import dispatch, reports
from athlete.orchestrator.board.declaring import executor_of
from athlete.tools import Context, Governance, Outcome, Params, Tool, tool

GUIDE = """\
Use `task` on work that you delegated. Name a task by its name or number.
- list, inspect: where tasks stand and why; one task's report, check and latest steps.
- steer: send `message` to its worker while it runs.
- stop: cancel it. What comes after it stays blocked until you retry it or stop that too.
- resume: wake the same worker, with its memory, on an ended task, with `message`.
- retry: start an ended task afresh. Give `role` to reassign it, even while it runs.
- done, fail: report, in `message`, on a task that is your own. Its check runs when you answer.
A task's check never changes. Do not poll: you are told of every ending.\
"""
_STEPS_SHOWN = 12


class Manage(Params):
    action: Literal["list", "inspect", "steer", "stop", "resume", "retry", "done", "fail"]
    id: str = Field("", description="A task's name or number")
    message: str = Field("", max_length=100_000)
    role: str | None = None

    def summary(self) -> str:
        return f"{self.action} {self.id}".strip()


def task_tool(home: Home, settings: Settings) -> Tool[Any]:
    @tool(Governance("read", "medium", after_crash="repeat", roles="lead"))
    async def task(params: Manage, context: Context) -> Outcome:
        """See or manage the tasks that you delegated."""
        lead, read = context.turn.session.id, context.turn.ledger.read
        if params.action == "list":
            return Outcome(await read(reports.listing, settings, lead))
        if not (found := await read(tasks.find, lead, params.id)):
            raise UsageError(f"You have no task {params.id!r}. The action list shows them.")
        if params.action == "inspect":
            return Outcome(await read(_inspect, settings, found))
        change = _change(home, found, params, await read(teammates.of_lead, lead))
        if params.action in ("resume", "retry"):
            role = params.role if params.action == "retry" else None
            await read(_must_be_allowed, context.turn.session.person, found, role)

        def if_unchanged(tx: Tx) -> None:
            # If it ended in between, the news of that is already on its way to the lead.
            if (now := tasks.get(tx, found.id)) and now.ended_at == found.ended_at:
                change(tx, now)

        is_taken_away = params.action in ("stop", "retry")
        work = await read(worktrees.whereabouts, found.id) if is_taken_away else ""
        return Outcome(f"Done: {params.action} {found}.{work}", record=if_unchanged)

    return task


def _must_be_allowed(tx: Tx, person: int, task: Task, role: str | None) -> None:
    """Starting a task again is no way round what the person has said."""
    if task.request_id and task.ended_at:
        raise UsageError(f"The person did not approve the plan that {task} was part of.")
    if people.team_mode(tx, person) == "off" and (role or task.role) != "lead":
        raise UsageError("The person has turned delegation off (/team). Retry with the role lead.")


def _change(
    home: Home, task: Task, params: Manage, mates: Sequence[Teammate]
) -> Callable[[Tx, Task], object]:
    action, message, ended = params.action, params.message, task.ended_at is not None
    if task.run_id and action != "stop":
        raise UsageError(f"{task} is a stage of a workflow, which only the person can direct.")
    if action in ("steer", "resume", "done", "fail") and not message.strip():
        raise UsageError(f"{action} needs a message.")
    if action == "stop" and not ended:
        return lambda tx, now: dispatch.call_off(tx, now, "cancelled", tr("You stopped it."))
    if action == "steer" and not ended and task.executor in ("agent", "team"):
        return lambda tx, now: _steer(tx, now, message)
    if action == "resume" and ended and task.worker and task.executor != "job":
        return lambda tx, now: _reopen(tx, now, message=message)
    if action == "retry" and (ended or params.role):
        again = replace(task, role=params.role or task.role)
        executor = executor_of(home, again, mates)
        return lambda tx, now: _reopen(tx, now, message=message or None, worker=None, **executor)
    if action in ("done", "fail") and task.executor == "lead" and task.status == "active":
        if action == "fail":
            return lambda tx, now: tasks.end(tx, now, "failed", tr("You gave it up."), message)
        if task.check:  # so it is only a claim, until that has passed
            return lambda tx, now: tasks.change(tx, now.id, report=message)
        return lambda tx, now: tasks.end(tx, now, "done", tr("It had no check."), message)
    raise UsageError(
        f"{task} is {task.status}, with the role {task.role}; {action} does not apply."
    )


def _steer(tx: Tx, task: Task, message: str) -> None:
    if task.status == "pending" or not task.worker:
        tasks.change(tx, task.id, message=f"{task.message or ''}\n{message}".strip())
    else:
        inbox.put(tx, task.worker, Input(f"From the lead: {message}"))


def _reopen(tx: Tx, task: Task, **values: object) -> None:
    if task.worker and task.status in ("active", "merging"):
        endings.halt(tx, task.worker, "The task was given to someone else.")
    fresh = {"failures": 0, "report": None, "reason": None, "deadline": None, "remote": None}
    tasks.become(tx, task, "pending", **fresh, **values)


def _inspect(tx: Tx, settings: Settings, task: Task) -> str:
    [row] = [it for it in reports.rows(tx, settings, task.lead, [task]) if it["id"] == task.id]
    lines = [reports.line(row), f"Brief: {clipped(task.brief, 500)}"]
    if evidence := checks.of_task(tx, task.id):
        lines.append(f"Check `{evidence.command}`: {evidence.outcome}\n{evidence.output[-1500:]}")
    if task.report:
        lines.append(f"Report: {task.report}")
    steps: list[str] = []
    for _, entry in journal.newest_first(tx, task.worker or ""):
        if isinstance(entry, Result):
            steps.append(f"  -> {clipped(entry.text, 200)}")
        elif isinstance(entry, Reply):
            calls = (f"{call.name} {clipped(call.arguments, 200)}" for call in entry.calls)
            steps.append(" ".join([clipped(entry.text, 300), *calls]).strip())
        if len(steps) == _STEPS_SHOWN:
            break
    return "\n".join([*lines, *["Latest steps:"] * bool(steps), *reversed(steps)])

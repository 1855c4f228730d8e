"""delegate: a graph of tasks, taken whole or not at all, within the person's policy."""

from collections import Counter
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pydantic import Field

from athlete.agent import roles
from athlete.config import Home, Settings
from athlete.errors import UsageError
from athlete.language import tr
from athlete.ledger import Tx, tasks, teammates
from athlete.ledger.requests import Request
from athlete.ledger.sessions import Session
from athlete.ledger.tasks import Task
from athlete.ledger.teammates import Teammate
from athlete.messages import Json
from athlete.orchestrator.board import dispatch, policy
from athlete.orchestrator.merging import choosing
from athlete.orchestrator.team import roster, spawning
from athlete.tools import Context, Governance, Outcome, Params, Tool, tool

_LONGEST_TIMEOUT = 30 * 86400


class Declared(Params):
    name: str = Field(pattern=r"^[^\x00-\x1f]{1,60}$")
    brief: str = Field(
        default="", max_length=100_000, description="All that the worker needs to know"
    )
    role: str | None = None
    after: list[str] = Field(default=[], description="Names of tasks that must be done first")
    check: str | None = Field(default=None, description="Shell command that must exit with 0")
    worktree: bool | None = None
    command: str | None = Field(default=None, description="Run this as a job, with no model")
    timeout: int | None = Field(default=None, ge=1, le=_LONGEST_TIMEOUT, description="Seconds")
    label: str | None = Field(default=None, max_length=60)


class Delegate(Params):
    tasks: list[Declared] = Field(min_length=1)

    def summary(self) -> str:
        return ", ".join(task.name for task in self.tasks)


def delegate_tool(home: Home, settings: Settings) -> Tool[Any]:
    # Its effect is "read" because each worker's own calls pass the gate, under the lead's profile.
    @tool(Governance("read", "medium", after_crash="repeat", roles="lead"))
    async def delegate(params: Delegate, context: Context) -> Outcome:
        """Hand large or parallel work to workers, who see only their brief. Then answer at once:
        you are told when tasks end. Roles: worker (default), scout, planner, reviewer, oracle
        (those four only read), lead (you).
        """
        turn = context.turn
        mates = await turn.ledger.read(teammates.of_lead, turn.session.id)
        plan = Plan(home, settings, turn.session, turn.id, params.tasks, mates)
        await turn.ledger.read(plan.validate)
        asks = await turn.ledger.read(plan.needs_approval)
        text = "The plan is put to the person, and starts if they approve." if asks else "Started."
        text += " Do not poll or do this work yourself. To manage it, load the skill board."
        return Outcome(text, record=plan.declare)

    return delegate


class Plan:
    def __init__(
        self,
        home: Home,
        settings: Settings,
        lead: Session,
        turn: int,
        declared: Sequence[Declared],
        mates: Sequence[Teammate] = (),
    ) -> None:
        self._settings = settings
        self._lead = lead
        self._turn = turn
        self._declared = {task.name: task for task in declared}
        self._count = len(declared)
        if repeated := [it for it, n in Counter(task.name for task in declared).items() if n > 1]:
            raise UsageError(f"Two tasks are named {repeated[0]}.")
        self._executors = {task.name: executor_of(home, task, mates) for task in declared}

    def validate(self, tx: Tx) -> None:
        policy.admit(tx, self._settings, self._lead, self._turn, self._count)
        known = dict(tasks.statuses(tx, self._lead.id).values())
        for task in self._declared.values():
            if known.get(task.name) in tasks.UNENDED:
                raise UsageError(f"A task named {task.name} is under way. Choose another name.")
            if task.name.isdecimal():
                raise UsageError(f"{task.name} would be taken for a task's number. Use a word.")
            if task.worktree and choosing.names_workspace(task.check, self._lead.workspace):
                raise UsageError(f"{task.name}'s check runs in its worktree. Use relative paths.")
            if unknown := [it for it in task.after if it not in self._declared and it not in known]:
                raise UsageError(f"{task.name} comes after {unknown[0]}, which is no task's name.")
        self._in_order()

    def needs_approval(self, tx: Tx) -> bool:
        return policy.asks_first(tx, self._settings, self._lead, self._turn, self._count)

    def declare(self, tx: Tx, *, unasked: bool = False) -> None:
        lead = self._lead
        request = self._ask(tx).id if not unasked and self.needs_approval(tx) else None
        ids = {name: id for id, (name, _) in tasks.statuses(tx, lead.id).items()}
        for task in self._in_order():
            given = task.model_dump(exclude={"role", "after"}) | self._executors[task.name]
            after = sorted({ids[name] for name in task.after})
            ids[task.name] = tasks.create(
                tx, lead.id, **given, after=after, turn_id=self._turn, request_id=request
            )
        choosing.choose(tx, self._settings, lead, {ids[name] for name in self._declared})
        dispatch.advance(tx, self._settings, lead.id)

    def _in_order(self) -> list[Declared]:
        graph = TopologicalSorter[str](dict.fromkeys(self._declared, ()))
        for task in self._declared.values():
            graph.add(task.name, *(name for name in task.after if name in self._declared))
        try:
            return [self._declared[name] for name in graph.static_order()]
        except CycleError as error:
            raise UsageError(
                f"These tasks wait for each other: {' → '.join(error.args[1])}."
            ) from None

    def _ask(self, tx: Tx) -> Request:
        lines = [
            f"{task.name} ({self._executors[task.name]['role']})"
            + tr(" after {tasks}", tasks=", ".join(task.after)) * bool(task.after)
            + f": {' '.join((task.command or task.brief).split())[:100]}"
            for task in self._in_order()
        ]
        question = (
            tr("Start these {count} tasks?", count=self._count)
            if self._count > 1
            else tr("Start this task?")
        )
        return policy.ask(tx, self._lead, question, lines)


def executor_of(home: Home, task: Declared | Task, mates: Sequence[Teammate] = ()) -> Json:
    """Who does the task, as the board stores it."""
    if task.command:
        return {"executor": "job", "role": roles.JOB, "writes": False, "model": None}
    if not task.brief.strip():
        raise UsageError(f"{task.name} needs a brief, or a command.")
    if task.role == "lead":
        return {"executor": "lead", "role": "lead", "writes": False, "model": None}
    if meant := [it for it in mates if task.role in (it.name, roster.ANYONE)]:
        if not (writes := any(it.writes for it in meant)) and task.check:
            raise UsageError(f"{task.name} has a check, which a read-only teammate could not run.")
        return {"executor": "team", "role": task.role, "writes": writes, "model": None}
    if task.role == roster.ANYONE:
        raise UsageError("You have no teammates. To spawn some, load the skill teammates.")
    role = roles.load(home, task.role or roles.DEFAULT)
    if role.read_only and task.check:
        raise UsageError(f"{task.name} has a check, which the read-only {role.name} could not run.")
    return {
        "executor": "agent",
        "role": role.name,
        "writes": not role.read_only,
        "model": role.model,
    }


def decide_plan(tx: Tx, settings: Settings, request: Request, *, approve: bool) -> None:
    for task in tasks.unended(tx, request.session):
        if task.request_id == request.id:
            if approve:
                tasks.change(tx, task.id, request_id=None)
            else:
                tasks.end(tx, task, "cancelled", tr("The person declined the plan."))
    spawning.decide(tx, request, approve=approve)
    dispatch.advance(tx, settings, request.session)

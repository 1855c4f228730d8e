"""A run as the ledger has it. Where a stage stands is never stored: it follows from these facts."""

from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Literal, Self

from athlete.errors import UsageError
from athlete.language import tr
from athlete.ledger import Tx, requests, tasks, workflows
from athlete.ledger.requests import Request
from athlete.ledger.tasks import Task
from athlete.ledger.workflows import Artifact, Attempt, Comment, Revision, Run

State = Literal[
    "blocked", "running", "review", "approved", "rejected", "stale", "failed", "stopped"
]


@dataclass(frozen=True)
class Chain:
    run: Run
    artifacts: dict[str, Artifact]  # each after its inputs
    revisions: dict[int, Revision]
    attempts: dict[int, Attempt]  # by task, as are `tasks`
    tasks: dict[int, Task]
    comments: list[Comment]
    requests: dict[int, Request]  # those that are open

    @classmethod
    def load(cls, tx: Tx, number: int | None) -> Self:
        """None is the latest."""
        if number is None:
            if not (latest := workflows.latest(tx, 1)):
                raise UsageError(tr("No workflow has been run."))
            number = latest[0].id
        if not (run := workflows.get(tx, number) if 0 < number < 2**31 else None):
            raise UsageError(tr("There is no workflow run {run}.", run=number))
        attempts = {it.task_id: it for it in workflows.attempts_of(tx, number)}
        return cls(
            run,
            {it.name: it for it in workflows.artifacts_of(tx, number)},
            {it.id: it for it in workflows.revisions_of(tx, number)},
            attempts,
            {it.id: it for it in tasks.with_ids(tx, tuple(attempts))},
            workflows.comments_of(tx, number),
            {it.id: it for it in requests.pending_under(tx, run.session_id)},
        )

    @property
    def stages(self) -> list[Artifact]:
        return [it for it in self.artifacts.values() if it.role]

    def artifact(self, name: str) -> Artifact:
        if name not in self.artifacts:
            known = ", ".join(get_close_matches(name, self.artifacts, 1) or self.artifacts)
            raise UsageError(
                tr("Run {run} has no {name}. Try: {known}", run=self.run.id, name=name, known=known)
            )
        return self.artifacts[name]

    def revision(self, reference: str) -> Revision:
        """NAME for its current one, or NAME@NUMBER."""
        name, _, number = reference.partition("@")
        found = [it for it in self.history(self.artifact(name)) if number in ("", str(it.number))]
        if not found:
            raise UsageError(tr("There is no revision of {name} yet.", name=reference))
        return found[-1]

    def owner(self, of: Revision | Attempt) -> Artifact:
        return next(it for it in self.artifacts.values() if it.id == of.artifact_id)

    def label(self, revision: Revision) -> str:
        return f"{self.owner(revision).name}@{revision.number}"

    def history(self, artifact: Artifact) -> list[Revision]:
        return [it for it in self.revisions.values() if it.artifact_id == artifact.id]

    def current(self, artifact: Artifact) -> Revision | None:
        return next(reversed(self.history(artifact)), None)

    def comments_on(self, revision: Revision) -> list[Comment]:
        return [it for it in self.comments if it.revision_id == revision.id]

    def request_for(self, revision: Revision | None) -> Request | None:
        return self.requests.get(revision.request_id or 0) if revision else None

    def last_task(self, stage: Artifact) -> Task | None:
        made = [it.task_id for it in self.attempts.values() if it.artifact_id == stage.id]
        return self.tasks[made[-1]] if made else None

    def outcome(self, artifact: Artifact) -> Revision | None:
        """Its current revision, unless its stage has been taken up again since."""
        task, current = self.last_task(artifact), self.current(artifact)
        is_last_word = current and current.after_task == (task and task.id) and not artifact.due
        return current if is_last_word else None

    def origin(self, revision: Revision) -> Revision:
        """The agent's revision that it is, or that it is an edit of. An input's is its first."""
        earlier = self.history(self.owner(revision))[: revision.number]
        return next((it for it in reversed(earlier) if it.task_id), earlier[0])

    @cached_property
    def fresh(self) -> set[int]:
        """The revisions that are current, and that rest on none but such."""
        found: set[int] = set()
        for artifact in self.artifacts.values():
            if (current := self.current(artifact)) and found.issuperset(current.inputs):
                found.add(current.id)
        return found

    def downstream(self, of: Artifact) -> list[Artifact]:
        reached = {of.name: of}
        for stage in self.stages:
            if not reached.keys().isdisjoint(stage.inputs):
                reached[stage.name] = stage
        return list(reached.values())[1:]

    def state(self, artifact: Artifact) -> State:
        task, current = self.last_task(artifact), self.current(artifact)
        if task and not task.ended_at:
            return "running"
        if artifact.due:
            return "stale" if current and current.id not in self.fresh else "blocked"
        if not (current := self.outcome(artifact)):
            return "failed" if task and task.status == "failed" else "stopped"
        if current.id not in self.fresh:
            return "stale"
        if current.status == "pending":
            return "review" if self.request_for(current) else "stopped"
        return current.status

    def inputs_for(self, stage: Artifact) -> list[Revision] | None:
        """None unless every one is approved and current."""
        needed = [self.artifacts[name] for name in stage.inputs]
        if any(self.state(it) != "approved" for it in needed):
            return None
        return [self.history(it)[-1] for it in needed]

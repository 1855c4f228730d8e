"""What moves a run on. Each step is made in the transaction of whatever called for it."""

import json

from athlete.config import Settings
from athlete.errors import AthleteError
from athlete.files import size_in_words
from athlete.language import tr
from athlete.ledger import Tx, channels, outbox, requests, sessions, tasks, workflows
from athlete.ledger.requests import Request
from athlete.ledger.sessions import Session
from athlete.ledger.tasks import Task
from athlete.ledger.workflows import Artifact, Revision
from athlete.orchestrator.board import dispatch
from athlete.orchestrator.merging import choosing
from athlete.orchestrator.workflows import content
from athlete.orchestrator.workflows.chain import Chain
from athlete.redaction import redact
from athlete.tools import approvals

PERSON = "owner"

_PREVIEWED = 1_200


def advance(tx: Tx, settings: Settings, chain: Chain) -> None:
    """Put on the board each stage that is due, and whose inputs are all approved and current."""
    lead, declared = _lead(tx, chain), []
    for stage in chain.stages:
        if stage.due and (inputs := chain.inputs_for(stage)) is not None:
            declared.append(_declare(tx, chain, stage, inputs))
    choosing.choose(tx, settings, lead, declared)
    dispatch.advance(tx, settings, lead.id)
    workflows.announce_change(tx, chain.run.session_id)


def _declare(tx: Tx, chain: Chain, stage: Artifact, inputs: list[Revision]) -> int:
    assert stage.role
    lead, role = chain.run.session_id, stage.role
    worker = sessions.create_worker(
        tx, lead, role["name"], role["model"], read_only=role["read_only"]
    )
    sessions.change(tx, worker, pinned_role=role)
    task = tasks.create(
        tx,
        lead,
        **stage.task,
        name=f"{stage.name}-{chain.run.id}",
        turn_id=0,
        executor="agent",
        role=role["name"],
        model=role["model"],
        writes=not role["read_only"],
        after=[],
        worker=worker,
        message=_briefing(chain, stage),
        run_id=chain.run.id,
    )
    workflows.begin_attempt(tx, task, stage, [it.id for it in inputs])
    workflows.set_due(tx, stage, False)
    return task


def _briefing(chain: Chain, stage: Artifact) -> str:
    parts = [stage.task["brief"]]
    if check := stage.task["check"]:
        parts.append(f"When you report, Athlete will run this check: {check}")
    parts += [
        f"The person's comment on revision {revision.number} ({revision.status}):\n{it.text}"
        for revision in chain.history(stage)
        for it in chain.comments_on(revision)
    ]
    parts += [
        f"The person's comment on your input {chain.label(revision)}:\n{it.text}"
        for revision in chain.inputs_for(stage) or ()
        for it in chain.comments_on(revision)
    ]
    return "\n\n".join(parts)


def record_result(tx: Tx, task: Task) -> None:
    """The task is ending well in this very transaction, so its draft becomes a revision."""
    chain = Chain.load(tx, task.run_id or 0)
    attempt = chain.attempts[task.id]
    stage, draft = chain.owner(attempt), workflows.draft(tx, attempt)
    if not draft or workflows.digest(draft) != attempt.draft_sha256:
        raise AthleteError(content.altered(stage.file))
    workflows.change_attempt(tx, attempt, draft=None)
    follow_up(tx, workflows.add_revision(tx, stage.id, draft, task.role, attempt.inputs, task.id))


def follow_up(tx: Tx, revision: Revision) -> None:
    """Drop all that a new revision has made pointless, and put it to the person."""
    run = workflows.artifact(tx, revision.artifact_id).run_id
    chain = Chain.load(tx, run)
    for earlier in chain.revisions.values():
        if earlier.id not in chain.fresh and (request := chain.request_for(earlier)):
            requests.withdraw(tx, request)
    why = tr("It rested on what {revision} replaces.", revision=chain.label(revision))
    for stage in chain.downstream(chain.owner(revision)):
        if chain.state(stage) == "running":
            start_over(tx, chain, stage, why)
    ask(tx, chain, revision)
    workflows.announce_change(tx, chain.run.session_id)


def start_over(tx: Tx, chain: Chain, stage: Artifact, why: str) -> None:
    """Make it due, and end whatever it has under way."""
    if (task := chain.last_task(stage)) and not task.ended_at:
        dispatch.call_off(tx, task, "cancelled", why)
    if request := chain.request_for(chain.current(stage)):
        requests.withdraw(tx, request)
    workflows.set_due(tx, stage, True)


def ask(tx: Tx, chain: Chain, revision: Revision) -> Request:
    lead, label = _lead(tx, chain), chain.label(revision)
    lines = [
        tr(
            "Approve {revision} of {workflow} (run {run})? It is {file}, {size}, by {author}.",
            revision=label,
            workflow=chain.run.name,
            run=chain.run.id,
            file=chain.owner(revision).file,
            size=size_in_words(revision.size),
            author=revision.author,
        )
    ]
    if text := content.opening(content.verified(tx, revision), _PREVIEWED):
        shown = approvals.visible(redact(text[:_PREVIEWED].replace("\r\n", "\n").strip()))
        lines.append(approvals.fenced(shown + "\n…" * (len(text) > _PREVIEWED)))
    lines.append(
        tr(
            "All of it: `/workflow show {it}`. To have it redone: `/workflow reject {it} WHY`",
            it=f"{chain.run.id} {label}",
        )
    )
    subject = json.dumps({"run": chain.run.id, "revision": revision.id})
    summary = "\n\n".join(lines)
    request = requests.create(tx, lead.id, lead.person, "artifact", "workflow", subject, summary)
    workflows.put_to(tx, revision, request.id)
    approvals.announce(tx, lead, request)
    return request


def decide(tx: Tx, settings: Settings, request: Request, *, approve: bool) -> None:
    """A rejected stage is redone at once only if its agent would know why."""
    subject = json.loads(request.arguments)
    revision = workflows.revision(tx, subject["revision"])
    workflows.decide(tx, revision, "approved" if approve else "rejected")
    chain = Chain.load(tx, subject["run"])
    artifact = chain.owner(revision)
    if approve:
        content.verified(tx, revision)
        if all(chain.state(it) == "approved" for it in chain.artifacts.values()):
            done = tr("Run {run} of {workflow} is done.", run=chain.run.id, workflow=chain.run.name)
            _tell(tx, chain, done)
    elif artifact.role and chain.comments_on(revision):
        workflows.set_due(tx, artifact, True)
    elif artifact.role:
        it = f"{chain.run.id} {artifact.name}"
        _tell(tx, chain, tr("To have it redone, say why: /workflow reject {it} WHY", it=it))
    advance(tx, settings, Chain.load(tx, chain.run.id))


def is_attended(tx: Tx, chain: Chain) -> bool:
    """Whether a live process runs its stages."""
    terminal = sessions.get(tx, chain.run.session_id).terminal
    return channels.is_served(tx, channels.SERVER) or bool(terminal and tx.is_alive(terminal))


def _lead(tx: Tx, chain: Chain) -> Session:
    """Its conversation. Once its terminal has gone that is the server's, if there is one."""
    lead = sessions.get(tx, chain.run.session_id)
    if lead.terminal and not tx.is_alive(lead.terminal) and is_attended(tx, chain):
        sessions.change(tx, lead.id, terminal=None)
    return sessions.get(tx, lead.id)


def _tell(tx: Tx, chain: Chain, text: str) -> None:
    lead = _lead(tx, chain)
    outbox.tell(tx, lead, text)

"""What a person does to a run. Each returns what to tell them."""

from athlete.config import Settings
from athlete.errors import UsageError
from athlete.events import Changed
from athlete.language import tr
from athlete.ledger import Tx, requests, sessions, workflows
from athlete.ledger.workflows import Revision
from athlete.orchestrator.board import dispatch
from athlete.orchestrator.workflows import content, flow
from athlete.orchestrator.workflows.chain import Chain
from athlete.redaction import redact

_LONGEST_COMMENT = 4_000


def comment(tx: Tx, chain: Chain, reference: str, text: str) -> str:
    revision = chain.revision(reference)
    if not 0 < len(text := redact(text).strip()) <= _LONGEST_COMMENT:
        raise UsageError(tr("A comment has 1 to 4,000 characters."))
    workflows.add_comment(tx, revision, flow.PERSON, text)
    workflows.announce_change(tx, chain.run.session_id)
    return tr("Commented on {revision}.", revision=chain.label(revision))


def edit(tx: Tx, chain: Chain, reference: str, new: bytes) -> str:
    """It rests on what the revision that it changes rested on, and needs approval like any."""
    base = _current(chain, reference)
    artifact = chain.owner(base)
    is_same = workflows.digest(content.admitted(new, artifact.file)) == base.sha256
    if is_same and base.status != "rejected" and chain.outcome(artifact):
        raise UsageError(tr("That is the same as {revision}.", revision=chain.label(base)))
    workflows.set_due(tx, artifact, False)
    revision = workflows.add_revision(tx, artifact.id, new, flow.PERSON, base.inputs)
    flow.follow_up(tx, revision)
    said = tr("Stored {revision}, which awaits approval.", revision=chain.label(revision))
    if stale := [it.name for it in chain.downstream(artifact) if chain.current(it)]:
        said += " " + tr("Now stale: {stages}.", stages=", ".join(stale))
    return said


def approve(tx: Tx, chain: Chain, settings: Settings, reference: str) -> str:
    revision = _current(chain, reference)
    _decide(tx, settings, chain, revision, approve=True)
    return tr("Approved {revision}.", revision=chain.label(revision))


def reject(tx: Tx, chain: Chain, settings: Settings, reference: str, why: str) -> str:
    revision = _current(chain, reference)
    artifact, label = chain.owner(revision), chain.label(revision)
    if why.strip():
        comment(tx, chain, reference, why)
    is_redone = artifact.role and (why.strip() or chain.comments_on(revision))
    if revision.status == "rejected" and is_redone:  # denied by a button, and explained only now
        rerun(tx, chain, settings, artifact.name)
    else:
        _decide(tx, settings, chain, revision, approve=False)
    if is_redone:
        return tr("Rejected {revision}. It is being redone with your comments.", revision=label)
    return tr("Rejected {revision}.", revision=label)


def rerun(tx: Tx, chain: Chain, settings: Settings, name: str | None = None) -> str:
    """That stage and what follows it; or else all that is stale, failed, rejected or stopped."""
    again = []
    if name:
        if not (stage := chain.artifact(name)).role:
            raise UsageError(tr("{name} is an input. To change it, edit it.", name=name))
        again = [stage, *chain.downstream(stage)]
    for it in () if name else chain.artifacts.values():
        state = chain.state(it)
        if state == "stopped" and (unasked := chain.outcome(it)):
            flow.ask(tx, chain, unasked)
        elif it.role and state in ("stale", "failed", "rejected", "stopped"):
            again += [it, *chain.downstream(it)]
    chain = Chain.load(tx, chain.run.id)  # with the requests that were just made
    for stage in (unique := {it.name: it for it in again}).values():
        flow.start_over(tx, chain, stage, tr("It is to be run again."))
    flow.advance(tx, settings, Chain.load(tx, chain.run.id))
    if not unique:
        return tr("No stage needs to run again.")
    return tr("To run again: {stages}.", stages=", ".join(unique))


def stop(tx: Tx, chain: Chain) -> str:
    """This run alone, whatever else its conversation has under way."""
    for task in chain.tasks.values():
        dispatch.call_off(tx, task, "cancelled", tr("The person stopped it."))
    for request in filter(None, map(chain.request_for, chain.revisions.values())):
        requests.withdraw(tx, request)
    workflows.announce_change(tx, chain.run.session_id)
    return tr("Stopped run {run}.", run=chain.run.id)


def take_over(tx: Tx, chain: Chain) -> bool:
    """Have this process run its stages. False if another does."""
    if is_free := not flow.is_attended(tx, chain):
        sessions.change(tx, chain.run.session_id, terminal=tx.process)
        tx.signal(Changed())
    return is_free


def _current(chain: Chain, reference: str) -> Revision:
    """Naming its number makes sure that it is the revision which the person has read."""
    revision = chain.revision(reference)
    artifact, label = chain.owner(revision), chain.label(revision)
    if (newest := chain.revision(artifact.name)) != revision:
        raise UsageError(
            tr("{old} has been replaced by {new}.", old=label, new=chain.label(newest))
        )
    if chain.state(artifact) == "running":
        raise UsageError(tr("{name} is being redone. Wait, or stop the run.", name=artifact.name))
    if revision.id not in chain.fresh:
        raise UsageError(tr("{revision} is stale. Rerun its stage first.", revision=label))
    return revision


def _decide(tx: Tx, settings: Settings, chain: Chain, revision: Revision, *, approve: bool) -> None:
    label = chain.label(revision)
    if revision.status != "pending":
        raise UsageError(tr("{revision} has been decided already.", revision=label))
    if not chain.outcome(chain.owner(revision)):
        raise UsageError(tr("{revision} is stale. Rerun its stage first.", revision=label))
    request = chain.request_for(revision) or flow.ask(tx, chain, revision)
    requests.decide(tx, request, approve=approve)
    flow.decide(tx, settings, request, approve=approve)

"""Commands about the work under way."""

import re
from difflib import get_close_matches

from athlete.boundary import decisions, queries
from athlete.boundary.caller import Caller
from athlete.boundary.commands.table import LISTED, brief, command
from athlete.errors import UsageError
from athlete.events import Stopped
from athlete.language import term, tr
from athlete.ledger import (
    checks,
    endings,
    inbox,
    jobs,
    overview,
    requests,
    sessions,
    tasks,
    teammates,
    turns,
)
from athlete.messages import Note
from athlete.orchestrator.board import dispatch, reports
from athlete.schedules import managing


@command
def stop(caller: Caller, argument: str) -> str:
    """Stop the work and all that it started; /stop ID stops one task, /stop job ID one job"""
    if argument and (reply := _stop_part(caller, argument)):
        return reply
    named = sessions.find(caller.tx, caller.person, argument) if argument else None
    if not named and re.fullmatch(r"[0-9a-f]{6,}|(job )?\d+", argument):  # "/stop it" names nothing
        raise UsageError(
            tr("There is no session, task or job {name}. Bare /stop stops all.", name=argument)
        )
    under_way = [it.name for it in tasks.unended(caller.tx, caller.session_id)]
    if not named and (alike := get_close_matches(argument, under_way, 1, cutoff=0.75)):
        raise UsageError(
            tr(
                "There is no task {name}. /stop {alike}, or bare /stop for all.",
                name=argument,
                alike=alike[0],
            )
        )
    stopped = endings.stop(caller.tx, named.id if named else caller.session_id)
    runs = [it for it in managing.under_way(caller.tx) if it.route == caller.route and not named]
    reply = tr("Stopped.") if stopped or runs else tr("Nothing was running.")
    for run in runs:
        endings.stop(caller.tx, run.id)
        reply += "\n" + tr("Stopped this run of schedule {id}.", id=run.schedule)
    for other in _busy_elsewhere(caller):
        reply += "\n" + tr("Session {id} is still at work: /stop {id}", id=other)
    return reply


def _stop_part(caller: Caller, argument: str) -> str | None:
    tx, lead = caller.tx, caller.session_id
    if task := tasks.find(tx, lead, argument):
        stopped = dispatch.call_off(tx, task, "cancelled", tr("The person stopped it."))
        return (
            tr("Stopped {task}.", task=task)
            if stopped
            else tr("{task} had already ended.", task=task)
        )
    if (mate := teammates.named(tx, lead, argument.lower())) and mate.status != "left":
        endings.stop(tx, mate.session)
        inbox.put(tx, lead, Note(f"The person stopped {mate.name}, who has left the team."))
        return tr("Stopped {name}, who has left the team.", name=mate.name)
    for job in jobs.recent(tx, caller.person, 0):
        if argument in (str(job.id), f"job {job.id}") and jobs.mark_stopping(tx, job.id):
            tx.signal(Stopped(job.session, 0))
            if not job.call_id:
                inbox.put(tx, job.session, Note(f"The person stopped job {job.id}."))
            return tr("Stopped job {id}.", id=job.id)
    return None


def _busy_elsewhere(caller: Caller) -> list[str]:
    tx = caller.tx
    running = {it.session for it in turns.all_open(tx) if it.status == "running"}
    others = (sessions.get(tx, it) for it in running | set(tasks.busy_leads(tx)))
    theirs = {it.lead or it.id for it in others if it.person == caller.person}
    return sorted(theirs - {caller.session_id})


@command
def status(caller: Caller, _: str) -> str:
    """Show what is going on"""
    tx, desk, session = caller.tx, caller.desk, caller.session
    row = queries.session_row(tx, desk, session)
    lines = [
        tr("Session {name}: {state}", name=session.name or session.id, state=term(row["state"])),
        tr("Workspace: {workspace}", workspace=session.workspace),
        tr("Model: {model}", model=row["model"]),
        tr("Permissions: {profile}", profile=row["permissions"]),
        tr("Sandbox: {status}", status=desk.jobs.sandbox.status),
    ]
    lines += filter(None, [reports.briefing(tx, desk.settings, session.id)])
    lines += [
        tr(
            "Schedule {id} has a run under way, in session {session}.",
            id=it.schedule,
            session=it.id,
        )
        for it in managing.under_way(tx)
        if it.person == caller.person
    ]
    running = [
        it for it in queries.job_rows(tx, desk, caller.person, 0) if it["status"] == "running"
    ]
    lines += [
        tr("Job {id} is running: {command}", id=it["id"], command=brief(it["command"]))
        for it in running
    ]
    waiting = {*requests.pending_for(tx, caller.person), *requests.pending_under(tx, session.id)}
    for request in sorted(waiting, key=lambda it: it.id):
        lines.append(
            tr("Request {id} is waiting: {summary}", id=request.id, summary=brief(request.summary))
        )
    if caller.is_owner:
        lines += map(queries.channel_health, queries.channel_rows(tx, desk))
        held, dead = overview.deliveries(tx, "held"), overview.deliveries(tx, "dead")
        if held or dead:
            lines.append(
                tr("Outbox: {held} held, {dead} dead (athlete outbox)", held=held, dead=dead)
            )
    return "\n".join(lines)


@command
def approve(caller: Caller, argument: str) -> str:
    """Allow a request: /approve [number] [session or always]"""
    return decisions.answer(caller, argument, approve=True)


@command
def deny(caller: Caller, argument: str) -> str:
    """Refuse a request; give its number if several are open"""
    return decisions.answer(caller, argument, approve=False)


@command
def jobs_(caller: Caller, _: str) -> str:
    """List running and recent commands"""
    rows = queries.job_rows(caller.tx, caller.desk, caller.person)[:LISTED]
    lines = (
        f"{it['id']}  {checks.in_words(it['outcome'] or it['status'])}: {brief(it['command'])}"
        for it in rows
    )
    return "\n".join(lines) or tr("No jobs.")


@command
def todos(caller: Caller, _: str) -> str:
    """Show the agent's list of steps"""
    marks = {"pending": "☐", "active": "▶", "done": "☑"}
    lines = [f"{marks[it['status']]} {it['text']}" for it in caller.session.todos]
    lines += [
        tr("Check: {command}", command=brief(it["command"], 200)) for it in caller.session.checks
    ]
    return "\n".join(lines) or tr("No todos.")

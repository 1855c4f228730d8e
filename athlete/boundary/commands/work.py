"""Commands about the work under way."""

import re
from collections import Counter

from athlete.boundary import decisions, queries
from athlete.boundary.caller import Caller
from athlete.boundary.commands.table import LISTED, brief, command
from athlete.ledger import requests, sessions, turns


@command
def stop(caller: Caller, argument: str) -> str:
    """Stop the work and all that it started"""
    named = sessions.find(caller.tx, caller.person, argument) if argument else None
    if not named and re.fullmatch(
        "[0-9a-f]{6,}", argument
    ):  # other words, as in "/stop it", are no id
        named = caller.find_session(argument)
    stopped = turns.stop(caller.tx, named.id if named else caller.session_id)
    reply = "Stopped." if stopped else "Nothing was running."
    for other in _busy_elsewhere(caller):
        reply += f"\nSession {other} is still at work: /stop {other}"
    return reply


def _busy_elsewhere(caller: Caller) -> list[str]:
    tx = caller.tx
    running = {it.session for it in turns.all_open(tx) if it.status == "running"}
    others = sorted(running - {caller.session_id})
    return [it for it in others if sessions.get(tx, it).person == caller.person]


@command
def status(caller: Caller, _: str) -> str:
    """Show what is going on"""
    tx, desk, session = caller.tx, caller.desk, caller.session
    row = queries.session_row(tx, desk, session)
    lines = [
        f"Session {session.name or session.id}: {row['state']}",
        f"Workspace: {session.workspace}",
        f"Model: {row['model']}",
        f"Permissions: {row['permissions']}",
        f"Sandbox: {desk.jobs.sandbox.status}",
    ]
    running = [it for it in queries.job_rows(tx, desk, caller.person) if it["status"] == "running"]
    lines += [f"Job {it['id']} is running: {brief(it['command'])}" for it in running]
    waiting = {*requests.pending_for(tx, caller.person), *requests.pending_in(tx, session.id)}
    for request in sorted(waiting, key=lambda it: it.id):
        lines.append(f"Request {request.id} is waiting: {brief(request.summary)}")
    if caller.is_owner:
        for channel in queries.channel_rows(tx, desk):
            health = channel["problem"] or ("polling" if channel["serving"] else "not served")
            lines.append(f"{channel['name']}: {health} (last good poll: {channel['last_poll']})")
        unsent = Counter(it["status"] for it in queries.outbox_rows(tx, desk))
        if unsent["held"] or unsent["dead"]:
            lines.append(f"Outbox: {unsent['held']} held, {unsent['dead']} dead (athlete outbox)")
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
def jobs(caller: Caller, _: str) -> str:
    """List running and recent commands"""
    rows = queries.job_rows(caller.tx, caller.desk, caller.person)[:LISTED]
    lines = (f"{it['id']}  {it['outcome'] or it['status']}: {brief(it['command'])}" for it in rows)
    return "\n".join(lines) or "No jobs."


@command
def todos(caller: Caller, _: str) -> str:
    """Show the agent's list of steps"""
    marks = {"pending": "☐", "active": "▶", "done": "☑"}
    return (
        "\n".join(f"{marks[it['status']]} {it['text']}" for it in caller.session.todos)
        or "No todos."
    )

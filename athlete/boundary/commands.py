"""The one table of slash commands, for every host. None of them calls a model."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from athlete.boundary import decisions, pairing, queries
from athlete.boundary.caller import Caller
from athlete.config import PROFILES, Profile
from athlete.errors import UsageError
from athlete.ledger import journal, requests, sessions, turns
from athlete.messages import Reply
from athlete.tools import policy

Handler = Callable[[Caller, str], str]

_COMMAND = re.compile(r"[/／]([a-z_]+)(?:@\w+)?(?:\s+(.*))?", re.IGNORECASE | re.DOTALL | re.ASCII)
_LISTED = 10
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Command:
    run: Handler
    summary: str


COMMANDS: dict[str, Command] = {}


def command(handler: Handler) -> Handler:
    COMMANDS[handler.__name__.strip("_")] = Command(handler, handler.__doc__ or "")
    return handler


def run(caller: Caller, text: str) -> str | None:
    """The command's reply, or None if `text` is a message for the agent."""
    if not (found := _COMMAND.fullmatch(text.strip().replace("\u3000", " "))):
        return None
    name, argument = found[1].lower(), found[2] or ""
    if name not in COMMANDS:
        # With more words it is likely a path, as in "/tmp is full".
        return None if argument else f"There is no command /{name}. /help lists them."
    try:
        return COMMANDS[name].run(caller, argument)
    except UsageError as error:
        return str(error)


@command
def stop(caller: Caller, argument: str) -> str:
    """Stop the work and all that it started"""
    named = sessions.find(caller.tx, caller.person, argument) if argument else None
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
def new(caller: Caller, argument: str) -> str:
    """Start a fresh conversation, optionally with a name"""
    here = caller.session.workspace
    keeps = caller.in_terminal or here in _workspaces(caller)
    return _begin(caller, here if keeps else caller.desk.workspace_for(caller.person), argument)


def _begin(caller: Caller, workspace: Path, title: str = "") -> str:
    old = caller.session
    _check_name(caller, title)
    # A terminal keeps the profile that it was started with; a chat goes back to the settings.
    permissions = old.permissions if caller.in_terminal else None
    caller.switch_to(sessions.create(caller.tx, caller.person, workspace, permissions))
    sessions.change(caller.tx, caller.session_id, name=title or None)
    profile = policy.profile_of(caller.session, caller.desk.settings)
    reply = f"New conversation {caller.session_id} in {workspace} ({profile})."
    if queries.state_of(caller.tx, old.id) != "idle":
        reply += f"\nThe last one has work under way. To end that: /stop {old.id}"
    return reply


@command
def status(caller: Caller, _: str) -> str:
    """Show what is going on"""
    tx, desk, session = caller.tx, caller.desk, caller.session
    row = queries.session_row(tx, desk, session)
    lines = [
        f"Session {session.name or session.id}: {row['state']}",
        f"Workspace: {session.workspace}",
        f"Model: {desk.settings.provider.model}",
        f"Permissions: {row['permissions']}",
    ]
    running = [it for it in queries.job_rows(tx, desk, caller.person) if it["status"] == "running"]
    lines += [f"Job {it['id']} is running: {_brief(it['command'])}" for it in running]
    waiting = {*requests.pending_for(tx, caller.person), *requests.pending_in(tx, session.id)}
    for request in sorted(waiting, key=lambda it: it.id):
        lines.append(f"Request {request.id} is waiting: {_brief(request.summary)}")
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
    """Allow a request; give its number if several are open"""
    return decisions.answer(caller, argument, approve=True)


@command
def deny(caller: Caller, argument: str) -> str:
    """Refuse a request; give its number if several are open"""
    return decisions.answer(caller, argument, approve=False)


@command
def jobs(caller: Caller, _: str) -> str:
    """List running and recent commands"""
    rows = queries.job_rows(caller.tx, caller.desk, caller.person)[:_LISTED]
    lines = (f"{it['id']}  {it['outcome'] or it['status']}: {_brief(it['command'])}" for it in rows)
    return "\n".join(lines) or "No jobs."


@command
def todos(caller: Caller, _: str) -> str:
    """Show the agent's list of steps"""
    marks = {"pending": "☐", "active": "▶", "done": "☑"}
    return (
        "\n".join(f"{marks[it['status']]} {it['text']}" for it in caller.session.todos)
        or "No todos."
    )


@command
def sessions_(caller: Caller, _: str) -> str:
    """List your recent conversations"""
    lines = (
        f"{'▶ ' * (it['id'] == caller.session_id)}{it['id']}  {it['name'] or it['title']}"
        f" ({it['state']}, {it['channel']}, {it['active_at'][:16].replace('T', ' ')})"
        for it in queries.session_rows(caller.tx, caller.desk, caller.person, _LISTED)
    )
    return "\n".join(lines) or "No conversations yet."


@command
def resume(caller: Caller, argument: str) -> str:
    """Go on with a conversation, by id or name; bare, the latest other one"""
    tx = caller.tx
    others = [it for it in sessions.recent(tx, caller.person, 2) if it.id != caller.session_id]
    if not (argument or others):
        raise UsageError("There is no other conversation.")
    session = caller.find_session(argument) if argument else others[0]
    caller.switch_to(session.id)
    lines = [f"Resumed {session.name or session.id} in {session.workspace}: {session.title}"]
    for _, entry in journal.newest_first(tx, session.id):
        if isinstance(entry, Reply) and not entry.calls:
            lines.append(f"Last answer: {_brief(entry.text, 300)}")
            break
    lines += [
        f"Request {it.id} is waiting (/approve {it.id} or /deny {it.id}):\n{it.summary}"
        for it in requests.pending_in(tx, session.id)
        if it.person == caller.person
    ]
    return "\n".join(lines)


@command
def name(caller: Caller, argument: str) -> str:
    """Name this conversation"""
    if argument:
        rename(caller, argument)
    return f"This conversation is {caller.session.name or 'unnamed'} ({caller.session_id})."


def rename(caller: Caller, title: str) -> None:
    if title != caller.session.name:
        _check_name(caller, title)
        sessions.change(caller.tx, caller.session_id, name=title)


def _check_name(caller: Caller, title: str) -> None:
    if len(title) > _LONGEST_NAME or not title.isprintable():
        raise UsageError(f"A name is one line of up to {_LONGEST_NAME} characters.")
    if title and (taken := sessions.find(caller.tx, caller.person, title)):
        raise UsageError(f"Session {taken.id} has that name. Choose another.")


@command
def workspace(caller: Caller, argument: str) -> str:
    """List the workspaces, or start a conversation in one"""
    known = _workspaces(caller)
    for number, folder in enumerate(known, 1):
        if argument in (str(number), folder.name, str(folder)) and argument:
            return _begin(caller, folder)
    lines = [f"{argument} is not a registered workspace."] if argument else []
    lines.append(f"This conversation works in {caller.session.workspace}.")
    lines += [f"{number}. {folder}" for number, folder in enumerate(known, 1)]
    if caller.is_owner:
        lines.append("Register more with: athlete config set workspaces DIR,DIR")
    return "\n".join(lines)


def _workspaces(caller: Caller) -> list[Path]:
    registered = caller.desk.settings.workspaces if caller.is_owner else ()
    return list(dict.fromkeys([caller.desk.workspace_for(caller.person), *registered]))


@command
def permissions(caller: Caller, argument: str) -> str:
    """Show or set this conversation's profile"""
    settings = caller.desk.settings
    if argument:
        if (chosen := cast(Profile, argument.lower())) not in PROFILES:
            raise UsageError(f"Choose one of: {', '.join(PROFILES)}.")
        if PROFILES.index(chosen) > PROFILES.index(policy.profile_of(caller.session, settings)):
            caller.must_be_owner("raise permissions")
        sessions.change(caller.tx, caller.session_id, permissions=chosen)
    return f"Permissions: {policy.profile_of(caller.session, settings)}"


@command
def link(caller: Caller, argument: str) -> str:
    """Get a code to pair another account of yours; /link guest invites someone"""
    if argument and argument.lower() != "guest":
        raise UsageError("That code is wrong, used or expired. Ask for a new one.")
    caller.must_be_owner("pair accounts")
    code = pairing.invite(caller.tx, guest=bool(argument))
    sender = "the guest's account" if argument else "your other account"
    return f"Within {pairing.MINUTES} minutes, send this to the bot from {sender}:\n/link {code}"


@command
def help_(_caller: Caller, _: str) -> str:
    """List the commands"""
    return "\n".join(f"/{name} - {it.summary}" for name, it in COMMANDS.items())


def _brief(text: str, length: int = 80) -> str:
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"

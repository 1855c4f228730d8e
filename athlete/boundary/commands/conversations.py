"""Commands that start, name and switch conversations."""

from pathlib import Path

from athlete.boundary import queries
from athlete.boundary.caller import Caller
from athlete.boundary.commands.table import LISTED, brief, command
from athlete.errors import UsageError
from athlete.ledger import journal, requests, sessions
from athlete.messages import Reply
from athlete.tools import policy

_LONGEST_NAME = 60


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
def sessions_(caller: Caller, _: str) -> str:
    """List your recent conversations"""
    lines = (
        f"{'▶ ' * (it['id'] == caller.session_id)}{it['id']}  {it['name'] or it['title']}"
        f" ({it['state']}, {it['channel']}, {it['active_at'][:16].replace('T', ' ')})"
        for it in queries.session_rows(caller.tx, caller.desk, caller.person, LISTED)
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
            lines.append(f"Last answer: {brief(entry.text, 300)}")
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

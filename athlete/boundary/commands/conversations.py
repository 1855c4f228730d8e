"""Commands that start, name and switch conversations."""

from pathlib import Path

from athlete.boundary import decisions, naming, queries
from athlete.boundary.caller import Caller
from athlete.boundary.commands.table import LISTED, brief, command, later, one_of
from athlete.boundary.desk import Desk
from athlete.config.settings import ROLES
from athlete.errors import UsageError
from athlete.language import term, tr
from athlete.ledger import journal, requests, sessions, turns
from athlete.ledger.sessions import Session
from athlete.messages import Json, Reply
from athlete.tools import policy


@command
def new(caller: Caller, argument: str) -> str:
    """Start a fresh conversation, optionally with a name"""
    here = caller.session.workspace
    keeps = caller.in_terminal or here in _workspaces(caller)
    return _begin(caller, here if keeps else caller.desk.workspace_for(caller.person), argument)


def _begin(caller: Caller, workspace: Path, title: str = "") -> str:
    old = caller.session
    naming.check(caller.tx, caller.person, title)
    # A terminal keeps the profile and role it was started with; a chat goes back to the settings.
    permissions, kept_role = (old.permissions, old.role) if caller.in_terminal else (None, None)
    caller.switch_to(sessions.create(caller.tx, caller.person, workspace, permissions))
    sessions.change(caller.tx, caller.session_id, name=title or None, role=kept_role)
    profile = policy.profile_of(caller.session, caller.desk.settings)
    reply = tr(
        "New conversation {id} in {workspace} ({profile}).",
        id=caller.session_id,
        workspace=workspace,
        profile=profile,
    )
    if queries.state_of(caller.tx, caller.desk, old.id) != "idle":
        reply += "\n" + tr("The last one has work under way. To end that: /stop {id}", id=old.id)
    return reply


@command
def sessions_(caller: Caller, argument: str) -> str:
    """List your recent conversations, or search them for some words"""
    if argument:
        return later(caller, "sessions", queries.search_words(argument))
    rows = queries.session_rows(caller.tx, caller.desk, caller.person, LISTED)
    return "\n".join(_line(it, caller.session_id) for it in rows) or tr("No conversations yet.")


async def search(desk: Desk, session: Session, words: str) -> str:
    rows = await queries.search_rows(desk, session.person, words, LISTED)
    lines = (f"{_line(it, session.id)}\n    {brief(it['match'])}" for it in rows)
    return "\n".join(lines) or tr("No conversation matches.")


def _line(row: Json, current: str) -> str:
    return (
        f"{'▶ ' * (row['id'] == current)}{row['id']}  {row['name'] or row['title']}"
        f" ({term(row['state'])}, {row['channel']}, {row['active_at'][:16].replace('T', ' ')})"
    )


@command
def resume(caller: Caller, argument: str) -> str:
    """Go on with a conversation, by id or name; bare, the latest other one"""
    tx = caller.tx
    others = [it for it in sessions.recent(tx, caller.person, 2) if it.id != caller.session_id]
    if not (argument or others):
        raise UsageError(tr("There is no other conversation."))
    session = caller.find_session(argument) if argument else others[0]
    caller.switch_to(session.id)
    lines = [
        tr(
            "Resumed {name} in {workspace}: {title}",
            name=session.name or session.id,
            workspace=session.workspace,
            title=session.title,
        )
    ]
    for _, entry in journal.newest_first(tx, session.id):
        if isinstance(entry, Reply) and not entry.calls:
            lines.append(tr("Last answer: {text}", text=brief(entry.text, 300)))
            break
    for request in requests.pending_under(tx, session.id):
        if request.person == caller.person:
            decisions.show_again(caller, request)
    return "\n".join(lines)


@command
def name(caller: Caller, argument: str) -> str:
    """Name this conversation"""
    if argument:
        naming.rename(caller.tx, caller.session, argument)
    name = caller.session.name or tr("unnamed")
    return tr("This conversation is {name} ({id}).", name=name, id=caller.session_id)


@command
def role(caller: Caller, argument: str) -> str:
    """Show or set this conversation's role: assistant, coding or research"""
    if argument:
        sessions.change(caller.tx, caller.session_id, role=one_of(ROLES, argument))
    current = caller.session.role or caller.desk.settings.role
    if not argument:
        return tr("Role: {role}. There are: {choices}.", role=current, choices=", ".join(ROLES))
    if turns.open_turn(caller.tx, caller.session_id):
        return tr("Role: {role}, from the next turn.", role=current)
    return tr("Role: {role}.", role=current)


@command
def workspace(caller: Caller, argument: str) -> str:
    """List the workspaces, or start a conversation in one"""
    known = _workspaces(caller)
    for number, folder in enumerate(known, 1):
        if argument and argument in (str(number), folder.name, str(folder)):
            return _begin(caller, folder)
    lines = [tr("{name} is not a registered workspace.", name=argument)] if argument else []
    lines.append(tr("This conversation works in {workspace}.", workspace=caller.session.workspace))
    lines += [f"{number}. {folder}" for number, folder in enumerate(known, 1)]
    if caller.is_owner:
        lines.append(tr("Register more with: athlete config set workspaces DIR,DIR"))
    return "\n".join(lines)


def _workspaces(caller: Caller) -> list[Path]:
    registered = caller.desk.settings.workspaces if caller.is_owner else ()
    return list(dict.fromkeys([caller.desk.workspace_for(caller.person), *registered]))

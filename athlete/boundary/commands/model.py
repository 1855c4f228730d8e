"""Choosing a conversation's model, and how hard it thinks."""

from typing import get_args
from urllib.parse import urlsplit

from athlete.boundary.caller import Caller
from athlete.boundary.commands.table import command
from athlete.config.settings import Thinking
from athlete.errors import UsageError
from athlete.ledger import sessions

_LEVELS = get_args(Thinking)
_HOW = f"Change it with /model NAME, /model {'|'.join(_LEVELS)}, both at once, or /model default."


@command
def model(caller: Caller, argument: str) -> str:
    """Show or set this conversation's model and thinking level"""
    if argument:
        caller.must_be_owner("change the model")
        _change(caller, argument)
    session = caller.session
    current = caller.desk.catalog.resolve(session.model, session.thinking)
    host = urlsplit(current.server.url).hostname
    lines = [
        f"Model: {current.name}" + (f" at {host}" if host and caller.is_owner else ""),
        f"Thinking: {current.thinking or 'as the model chooses'}",
    ]
    if fallbacks := caller.desk.catalog.fallbacks():
        lines.append(f"In an outage: {', '.join(it.name for it in fallbacks)}")
    return "\n".join([*lines, _HOW] if caller.is_owner and not argument else lines)


def choose(caller: Caller, name: str) -> None:
    sessions.change(caller.tx, caller.session_id, model=caller.desk.catalog.resolve(name).name)


def _change(caller: Caller, argument: str) -> None:
    if argument.lower() == "default":
        sessions.change(caller.tx, caller.session_id, model=None, thinking=None)
        return
    name, _, level = argument.rpartition(" ")
    if (level := level.lower()) not in _LEVELS:
        name, level = argument, ""
    name = name.strip()
    if len(name.split()) > 1 and not name.startswith("local/"):  # which may be a path
        raise UsageError(f"That is neither a model nor a thinking level. {_HOW}")
    if name and name.lower() != "thinking":
        choose(caller, name)
    if level:
        sessions.change(caller.tx, caller.session_id, thinking=level)

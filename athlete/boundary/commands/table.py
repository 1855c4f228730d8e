"""Recognising a command, and the table that holds them."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from athlete.boundary.caller import Caller
from athlete.boundary.desk import Desk
from athlete.errors import UsageError
from athlete.language import tr
from athlete.ledger.errands import Action
from athlete.ledger.sessions import Session
from athlete.orchestrator.errands import Reply
from athlete.orchestrator.undo import ask_for
from athlete.tools import Toolbox

Choice = TypeVar("Choice", bound=str)
Handler = Callable[[Caller, str], str | None]
SecondHalf = Callable[[Desk, Session, str], Awaitable[Reply]]

_COMMAND = re.compile(
    r"[/／]([a-z][\w:-]*)(?:@\w+)?(?:\s+(.*))?", re.IGNORECASE | re.DOTALL | re.ASCII
)
LISTED = 10


@dataclass(frozen=True)
class Command:
    run: Handler
    english: str  # the handler's docstring, which is in the catalogues like any message

    @property
    def summary(self) -> str:
        return tr(self.english)


COMMANDS: dict[str, Command] = {}


def command(handler: Handler) -> Handler:
    COMMANDS[handler.__name__.strip("_")] = Command(handler, handler.__doc__ or "")
    return handler


def later(caller: Caller, action: Action, argument: str = "") -> str:
    """Leave an errand, since every chat would wait for what takes long in this transaction."""
    tx, settings = caller.tx, caller.desk.settings
    ask_for(tx, settings, caller.session, action, argument, direct=caller.in_terminal)
    return ""


def run(caller: Caller, text: str) -> str | None:
    """The command's reply, or None if `text` is a message for the agent. Raises UsageError."""
    name, argument = _parsed(text)
    if name in COMMANDS:
        return COMMANDS[name].run(caller, argument)
    # With more words it is likely a path, as in "/tmp is full".
    if not name or argument or skill_in(caller, text):
        return None
    raise UsageError(tr("There is no command /{name}. /help lists them.", name=name))


def skill_in(caller: Caller, text: str) -> str | None:
    """The skill that a message starts with, as /NAME. Telegram's menus spell - as _."""
    name, _ = _parsed(text)
    if not name or name in COMMANDS:
        return None
    offers = Toolbox(caller.desk.registry, caller.session).offers
    return next((it for it in offers if it.lower() in (name, name.replace("_", "-"))), None)


def _parsed(text: str) -> tuple[str, str]:
    """The name after the slash, and the words after that. Both are empty with no slash."""
    found = _COMMAND.fullmatch(text.strip().replace("\u3000", " "))
    return (found[1].lower(), found[2] or "") if found else ("", "")


def one_of(choices: Sequence[Choice], argument: str) -> Choice:
    if chosen := next((it for it in choices if it == argument.lower()), None):
        return chosen
    raise UsageError(tr("Choose one of: {choices}.", choices=", ".join(choices)))


def brief(text: str, length: int = 80) -> str:
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"

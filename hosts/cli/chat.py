"""`athlete`: the chat, on the full screen where the terminal can show that."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from . import context
from .asking import has_keyboard
from .context import Continue, Directory, Fork, Model, Name, Permissions, Role, SessionName

if TYPE_CHECKING:
    from athlete.boundary.terminal import Choice

_DUMB = ("", "dumb", "unknown")


def chat(
    latest: Continue = False,
    session: SessionName = None,
    fork: Fork = None,
    name: Name = None,
    role: Role = None,
    model: Model = None,
    permissions: Permissions = None,
    directory: Directory = None,
    plain: Annotated[bool, typer.Option("--plain", help="Chat in lines of plain text.")] = False,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        from importlib import metadata

        print(f"athlete {metadata.version('athlete')}")
        raise typer.Exit
    choice: Choice = {"latest": latest, "session": session, "fork": fork, "name": name}
    choice |= {"role": role, "model": model, "permissions": permissions}
    from .conversation import converse

    notes = []
    if not context.settings_for(directory, model)[1].provider.model and has_keyboard():
        from .setup import before_first_chat

        notes = before_first_chat()
    can_draw = has_keyboard() and sys.stdout.isatty() and os.environ.get("TERM", "") not in _DUMB
    context.run(converse(directory, choice, notes, full_screen=can_draw and not plain))

"""The command for workflows. Most installations run none, so all else is imported on first use."""

import asyncio
import re
import shlex
from typing import TYPE_CHECKING

from athlete.boundary.caller import Caller
from athlete.boundary.commands.table import LISTED, command, later
from athlete.boundary.desk import Desk
from athlete.errors import UsageError
from athlete.language import marked, tr
from athlete.ledger import Tx, sessions
from athlete.ledger.sessions import Session
from athlete.orchestrator.errands import Reply
from athlete.workspace.paths import Workspace

if TYPE_CHECKING:
    from athlete.orchestrator.workflows.starting import Blueprint

_ON_A_RUN = re.compile(r"(\w+)(?:\s+#?(\d{1,10})\b)?\s*(\S*)\s*(.*)", re.DOTALL)
_SHOWN = 12_000
_USAGE = marked(
    "/workflow run FILE [INPUT=FILE]\n"
    "/workflow status, trace or stop RUN\n"
    "/workflow rerun RUN [STAGE]\n"
    "/workflow show or approve RUN NAME\n"
    "/workflow reject, comment or edit RUN NAME TEXT"
)


@command
def workflow(caller: Caller, argument: str) -> str:
    """List workflow runs; /workflow help tells how to run, review and trace one"""
    from athlete.ledger import workflows
    from athlete.orchestrator.workflows import content, steering, views
    from athlete.orchestrator.workflows.chain import Chain

    caller.must_be_owner(tr("Only the owner can use workflows."))
    tx, settings = caller.tx, caller.desk.settings
    if not (found := _ON_A_RUN.fullmatch(argument)):
        runs = (Chain.load(tx, it.id) for it in workflows.latest(tx, LISTED))
        headings = [views.heading(views.View(tx, settings, it).status()) for it in runs]
        return "\n".join([*(headings or [tr("No workflow has been run.")]), "", tr(_USAGE)])
    action, name, text = found[1].lower(), found[3], found[4]
    if action == "run":
        return later(caller, "workflow", argument[len(action) :])
    if not (found[2] or action in ("status", "trace")):
        return tr(_USAGE)
    chain = Chain.load(tx, int(found[2]) if found[2] else None)
    match action, bool(name), bool(text):
        case "status", False, False:
            return views.in_words(views.View(tx, settings, chain).status(), with_links=False)
        case "trace", _, False:
            return views.in_words(views.View(tx, settings, chain).trace(name))
        case "show", True, False:
            revision = chain.revision(name)
            whole = content.opening(content.verified(tx, revision), _SHOWN)
            if whole and len(whole) <= _SHOWN:
                return f"{chain.label(revision)}\n\n{whole}"
            more = tr(
                "It is too long for a chat, or no text. Use the dashboard, or: {command}",
                command=f"athlete workflow show {chain.run.id} {chain.label(revision)}",
            )
            return f"{(whole or '')[:_SHOWN]}\n\n{more}".strip()
        case "approve", True, False:
            said = steering.approve(tx, chain, settings, name)
        case "reject", True, _:
            said = steering.reject(tx, chain, settings, name, text)
        case "comment", True, True:
            return steering.comment(tx, chain, name, text)
        case "edit", True, True:
            return steering.edit(tx, chain, name, f"{text}\n".encode())
        case "rerun", _, False:
            said = steering.rerun(tx, chain, settings, name)
        case "stop", False, False:
            return steering.stop(tx, chain)
        case _:
            raise UsageError(tr(_USAGE))
    if caller.in_terminal:
        steering.take_over(tx, chain)
    return said


async def start(desk: Desk, session: Session, argument: str) -> Reply:
    blueprint = await asyncio.to_thread(_read, desk, session, argument)

    def begin(tx: Tx) -> str:
        run = blueprint.start(tx, desk.settings, session.id, sessions.get(tx, session.id).terminal)
        return tr("Started run {run}. /workflow status {run} shows how it stands.", run=run)

    return begin


def _read(desk: Desk, session: Session, argument: str) -> "Blueprint":
    from athlete.orchestrator.workflows.starting import Blueprint

    try:
        file, *pairs = shlex.split(argument)
        given = dict(it.split("=", 1) for it in pairs)
    except ValueError:
        raise UsageError(tr(_USAGE)) from None
    workspace = Workspace.of(session, desk.home)
    inputs = {name: workspace.real(path) for name, path in given.items()}
    return Blueprint.read(desk.home, workspace.real(file), inputs)

"""`athlete run`: one turn, with the answer on stdout and progress on stderr."""

import os
import select
import signal
import stat
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from athlete.errors import LedgerError, UsageError
from athlete.language import term, tr

from . import context
from .asking import has_keyboard
from .context import (
    AsJson,
    Continue,
    Directory,
    Fork,
    Model,
    Name,
    Permissions,
    Role,
    SessionName,
    note,
)
from .display import plain, print_json

if TYPE_CHECKING:
    from athlete.boundary import Athlete, Terminal
    from athlete.boundary.terminal import Choice
    from athlete.messages import Json, Scope

_EXIT_CODES = {"answered": 0, "unverified": 3, "waiting": 4, "stopped": 130, "interrupted": 130}
_LARGEST_INPUT = 4_000_000
_PIPE_PATIENCE = 3


def run(
    text: Annotated[list[str] | None, typer.Argument(metavar="TEXT", help="What to do.")] = None,
    as_json: AsJson = False,
    files: Annotated[
        list[Path] | None,
        typer.Option("--file", exists=True, dir_okay=False, help="Attach a file; repeatable."),
    ] = None,
    check: Annotated[
        str | None,
        typer.Option("--check", metavar="CMD", help="A command that must pass; else exit with 3."),
    ] = None,
    latest: Continue = False,
    session: SessionName = None,
    fork: Fork = None,
    name: Name = None,
    role: Role = None,
    model: Model = None,
    permissions: Permissions = None,
    directory: Directory = None,
) -> None:
    """Run one turn and print the answer. Piped input is added to TEXT.

    Exit codes: 0 answered, 1 failed, 2 bad usage or settings, 3 a check or task failed,
    4 waiting on a request, 130 interrupted.
    """
    choice: Choice = {"latest": latest, "session": session, "fork": fork, "name": name}
    choice |= {"role": role, "model": model, "permissions": permissions}
    if check is not None and not check.strip():
        raise UsageError(tr('--check is empty. Give it a command, as in: --check "make test"'))
    words, carries_on = " ".join(text or ()), latest or session
    piped = _piped_input(required=not (words or carries_on or files))
    piped = piped if piped.strip() else ""
    words, piped = (words, piped) if words.strip() else (piped, "")
    if not (words or files or carries_on):
        raise UsageError(tr('Say what to do, as in: athlete run "summarise README.md"'))
    context.load_http()
    answering = answer(
        words, directory, choice, files=files or (), piped=piped, check=check, as_json=as_json
    )
    raise typer.Exit(context.run(answering))


def _piped_input(*, required: bool) -> str:
    from athlete.text import decode

    if sys.stdin is None or has_keyboard():
        return ""
    # A shell's pipe is waited for. A socket is how a program leaves open an input it never uses.
    is_socket = stat.S_ISSOCK(os.fstat(sys.stdin.fileno()).st_mode)
    if not select.select([sys.stdin], [], [], _PIPE_PATIENCE)[0]:
        if is_socket and not required:
            return ""
        note(tr("Waiting for piped input. If there is none, add: < /dev/null"))
    data = sys.stdin.buffer.read(_LARGEST_INPUT + 1)
    if len(data) > _LARGEST_INPUT:
        raise UsageError(tr("The piped input is over 4 MB. Save it and attach it with --file."))
    if (text := decode(data) if data else "") is None:
        raise UsageError(tr("The piped input is not text. Save it and attach it with --file."))
    return text


async def answer(
    text: str,
    directory: Path | None,
    choice: "Choice",
    *,
    files: Sequence[Path] = (),
    piped: str = "",
    check: str | None = None,
    as_json: bool = False,
) -> int:
    from athlete.boundary import Conversation, impatiently

    from .commentary import Commentary, worded

    async def see_through(chat: Conversation) -> "Json":
        show = Commentary(note)
        if text or files:  # what was left over from before is no answer to this
            await chat.terminal.deliver(lambda delivery: note(worded(delivery)))
        outcome = await chat.ask(text, files, material=piped, check=check, show=show)
        can_ask = has_keyboard() and sys.stderr.isatty()
        while can_ask and outcome["status"] != "answered" and (waiting := outcome["requests"]):
            if not (typed := await _confirm(waiting[0])):
                break
            approve, scope = typed
            outcome = await chat.decide(waiting[0]["id"], approve=approve, scope=scope, show=show)
        return outcome

    async with Conversation.open(directory, note=note, **choice) as chat:
        outcome = await context.until_signalled(see_through(chat))
        with impatiently():
            if isinstance(outcome, signal.Signals):
                if outcome == signal.SIGINT:  # the person means stop; the system only means exit
                    await _stop(chat.terminal)
                outcome = await chat.terminal.outcome() | {"status": "interrupted"}
                note(tr("Interrupted. To go on: athlete --session {session}", **outcome))
            await _say_what_is_left(chat.athlete, outcome)

    if as_json:
        print_json(outcome)
    elif said := outcome["answer"]:
        print(plain(said) if sys.stdout.isatty() else said)
    return _EXIT_CODES.get(outcome["status"], 1)


async def _stop(terminal: "Terminal") -> None:
    try:
        await terminal.say("/stop")
    except LedgerError:
        note(
            tr(
                "The stop could not be stored, so a command may still be running. "
                "Once the ledger can be used: athlete stop {session}",
                session=terminal.session,
            )
        )


async def _say_what_is_left(athlete: "Athlete", outcome: "Json") -> None:
    session = outcome["session"]
    for request in outcome["requests"]:
        said = tr(
            "Request {id} is waiting. To go on: athlete approve {id} && athlete run "
            "--session {session}",
            id=request["id"],
            session=session,
        )
        note(said)
    for task in await athlete.tasks(session) if outcome["status"] == "unverified" else ():
        if task["status"] not in ("done", "cancelled"):
            facts = {"name": task["title"], "status": term(task["status"])}
            note(plain(tr("Task {name} is {status}: {reason}", reason=task["reason"], **facts)))
    for job in await athlete.jobs():
        if job["session"] == session and job["status"] == "running":
            note(tr("Job {id} is still running. To end it: athlete stop {session}", **job))


async def _confirm(request: "Json") -> "tuple[bool, Scope] | None":
    """Whether the person approves, and for how long. None if they end the input instead."""
    import asyncio
    import termios

    from athlete.boundary import SHORT_ANSWERS

    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed ahead is no answer to this
    number, first_line = request["id"], request["summary"].partition("\n")[0][:60]
    choices = tr("[y/n, s for the session, a always]") if request["prefixes"] else "[y/n]"
    question = tr(
        "Allow request {id} ({summary})? {choices} ", id=number, summary=first_line, choices=choices
    )
    while True:
        print(plain(question), end="", file=sys.stderr, flush=True)
        loop.add_reader(sys.stdin, typed.set)
        try:
            await typed.wait()
        finally:
            loop.remove_reader(sys.stdin)
        typed.clear()
        if not (line := sys.stdin.readline()):
            return None
        meant = SHORT_ANSWERS.get(line.strip().lower())
        if meant and (meant[1] == "once" or request["prefixes"]):
            return meant

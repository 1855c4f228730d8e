"""A chat, and its plain form: reading lines from the person, and printing what comes back."""

import asyncio
import io
import sys
from contextlib import suppress
from pathlib import Path
from signal import SIGINT

from athlete.boundary import SHORT_ANSWERS, Conversation, Terminal, impatiently
from athlete.boundary.terminal import Choice
from athlete.errors import LedgerError, UsageError
from athlete.events import Activity, Text, Thinking, ToolStarted
from athlete.language import tr
from athlete.messages import RECEIPT, TERMINAL, Delivery
from athlete.redaction import redact
from athlete.text import decode
from athlete.threads import in_daemon_thread

from .asking import has_keyboard
from .commentary import Commentary, worded
from .context import note
from .display import plain

_LEAVE = ("/exit", "/quit")


class Screen:
    """Streams the answer a line at a time, and does not print it again when it is delivered."""

    def __init__(self) -> None:
        self._printed: list[str] = []
        self._partial = ""
        self._commentary = Commentary(say)

    def __call__(self, news: Activity | Delivery) -> None:
        match news:
            case Text(delta):
                text = self._partial + delta.replace(RECEIPT, "□")
                lines, newline, self._partial = text.rpartition("\n")
                if newline:
                    self._printed.append(lines + newline)
                    say(lines)
            case Thinking(continues=False):
                self._printed, self._partial = [], ""
            case Delivery():
                self._delivery(news)
            case _:
                if isinstance(news, ToolStarted):
                    self._end_stream()
                self._commentary(news)

    def _delivery(self, delivery: Delivery) -> None:
        if delivery.kind == "answer":
            say(delivery.text.removeprefix(redact("".join(self._printed))) + "\n")
            self._printed, self._partial = [], ""
            return
        if delivery.kind != "notice":  # which can come between a streamed answer and its delivery
            self._end_stream()
        say(worded(delivery))
        if delivery.kind == "request":
            say(
                tr("y approves it, s for the session, a always, and n denies it.")
                if delivery.grantable
                else tr("y approves it and n denies it.")
            )
            say(tr("Anything else goes to the agent."))

    def _end_stream(self) -> None:
        if self._partial.strip():
            say(self._partial)
        self._printed, self._partial = [], ""


def say(text: str) -> None:
    print(plain(redact(text)), flush=True)


async def converse(
    directory: Path | None, choice: Choice, notes: list[str], *, full_screen: bool
) -> None:
    """`notes` have been printed. The full screen covers them, so it shows them again."""

    def keep(text: str) -> None:
        notes.append(text)
        note(text)

    async with Conversation.open(directory, note=keep, **choice) as chat:
        await (terminal := chat.terminal).carry_on()
        if full_screen:
            from ..tui import Chat

            await Chat(chat.athlete, terminal, notes).show()
        else:
            await _line_by_line(chat, any(map(choice.get, ("latest", "session", "fork"))))
        with impatiently():
            session = await terminal.describe()
        command = f"athlete --session {terminal.session}"
        with suppress(OSError):  # after a hang-up there is no terminal to tell
            if session["state"] != "idle":
                say(tr("Work is unfinished. To go on with it: {command}", command=command))
            elif full_screen and session["title"]:
                say(tr("To go on with this conversation: {command}", command=command))


async def _line_by_line(chat: Conversation, resumes: bool) -> None:
    session = await (terminal := chat.terminal).describe()
    say(tr("Athlete with {model} in {workspace} ({permissions})", **session))
    if session["channel"] != TERMINAL:
        say(tr("This conversation is on {channel}. Write here to bring it over.", **session))
    elif resumes:
        say(await terminal.say(f"/resume {terminal.session}") or "")
    await (_at_keyboard if has_keyboard() else _from_pipe)(chat)


async def _submit(terminal: Terminal, line: str) -> None:
    try:
        if meant := SHORT_ANSWERS.get(line.strip().lower()):
            reply = await terminal.say(line, approves=meant[0], scope=meant[1])
        else:
            reply = await terminal.say(line)
    except UsageError as error:
        reply = str(error)
    except LedgerError as error:
        if not has_keyboard():  # a script's next line counts on this one
            raise
        reply = tr("That was not stored, so send it again afterwards. {cause}", cause=error)
    if reply is not None:
        say(reply)


async def _at_keyboard(chat: Conversation) -> None:
    """Lines are read while the agent works, so typing steers it."""
    say(tr("/help lists the commands. Ctrl-C stops the work, and Ctrl-D leaves.") + "\n")
    terminal, loop = chat.terminal, asyncio.get_running_loop()
    async with asyncio.TaskGroup() as tasks:
        follower = tasks.create_task(chat.follow(Screen()))
        loop.add_signal_handler(SIGINT, lambda: tasks.create_task(_submit(terminal, "/stop")))
        while line := await _next_line():
            await _submit(terminal, line)
        loop.remove_signal_handler(SIGINT)
        follower.cancel()


async def _from_pipe(chat: Conversation) -> None:
    """Each line waits for the last one's answer, as a script expects."""
    screen = Screen()
    while True:
        await chat.follow(screen, until_rest=True)
        if not (line := await _next_line()):
            return
        await _submit(chat.terminal, line)


async def _next_line() -> str | None:
    """None when the person leaves."""
    if not sys.stdin:
        return None
    stdin = io.FileIO(sys.stdin.fileno(), closefd=False)  # unbuffered: it holds no lock at exit
    while data := await in_daemon_thread(stdin.readline):
        if line := (decode(data) or "").strip():
            return None if line.lower() in _LEAVE else line
    return None

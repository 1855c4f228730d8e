"""The plain chat's two halves: reading lines from the person, and printing what comes back."""

import asyncio
import io
import sys

from athlete.boundary import COMMANDS, Athlete, Terminal
from athlete.errors import UsageError
from athlete.events import Activity, Status, Text, Thinking, ToolFailed, ToolStarted
from athlete.messages import RECEIPT, TERMINAL, Delivery
from athlete.redaction import redact
from athlete.text import decode
from athlete.threads import in_daemon_thread

from .context import SessionChoice
from .display import StatusLines, plain, worded
from .following import SHORT_ANSWERS, follow

_LEAVE = ("/exit", "/quit")


class Screen:
    """Streams the answer a line at a time, and does not print it again when it is delivered."""

    def __init__(self) -> None:
        self._printed: list[str] = []
        self._partial = ""
        self._statuses = StatusLines(say)

    def activity(self, activity: Activity) -> None:
        match activity:
            case Text(delta):
                lines, newline, self._partial = (
                    self._partial + delta.replace(RECEIPT, "□")
                ).rpartition("\n")
                if newline:
                    self._printed.append(lines + newline)
                    say(lines)
            case Thinking():
                self._printed, self._partial = [], ""
            case ToolStarted(summary):
                self._end_stream()
                say(f"· {summary}")
            case ToolFailed(reason):
                say(f"  ! {reason}")
            case Status():
                self._statuses.show(activity)

    def delivery(self, delivery: Delivery) -> None:
        if delivery.kind == "answer":
            say(delivery.text.removeprefix(redact("".join(self._printed))) + "\n")
            self._printed, self._partial = [], ""
            return
        if delivery.kind != "notice":  # which can come between a streamed answer and its delivery
            self._end_stream()
        say(worded(delivery))
        if delivery.kind == "request":
            lasting = ", s for the session, a always," if delivery.grantable else ""
            say(f"y approves it{lasting} and n denies it. Anything else goes to the agent.")

    def _end_stream(self) -> None:
        if self._partial.strip():
            say(self._partial)
        self._printed, self._partial = [], ""


def say(text: str) -> None:
    print(plain(redact(text)), flush=True)


async def converse(choice: SessionChoice) -> None:
    async with choice.entered() as (athlete, terminal):
        await terminal.carry_on()
        session = await terminal.describe()
        model = session["model"]
        say(f"Athlete with {model} in {session['workspace']} ({session['permissions']})")
        if session["channel"] != TERMINAL:
            say(f"This conversation is on {session['channel']}. Write here to bring it over.")
        elif choice.resumes:
            say(await terminal.say(f"/resume {terminal.session}") or "")
        if sys.stdin.isatty() and sys.stdout.isatty():
            await _at_keyboard(athlete, terminal)
        else:
            await _from_pipe(athlete, terminal)
        if (await terminal.describe())["state"] != "idle":
            say(f"Work is unfinished. To go on with it: athlete --session {terminal.session}")


async def _submit(terminal: Terminal, line: str) -> None:
    approves, scope = SHORT_ANSWERS.get(line.strip().lower(), (None, "once"))
    try:
        reply = await terminal.say(line, approves=approves, scope=scope)
    except UsageError as error:
        reply = str(error)
    if reply is not None:
        say(reply)


async def _at_keyboard(athlete: Athlete, terminal: Terminal) -> None:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.completion import WordCompleter
    from prompt_toolkit.patch_stdout import patch_stdout

    say("/help lists the commands. Ctrl-C stops the work, and Ctrl-D leaves.\n")
    names = WordCompleter([*(f"/{name}" for name in COMMANDS), *_LEAVE], sentence=True)
    prompt: PromptSession[str] = PromptSession(
        "> ", completer=names, complete_while_typing=False, interrupt_exception=InterruptedError
    )
    screen = Screen()
    with patch_stdout():
        async with asyncio.TaskGroup() as tasks:
            following = follow(
                athlete, terminal, screen.activity, screen.delivery, until_rest=False
            )
            follower = tasks.create_task(following)
            while True:
                try:
                    line = await prompt.prompt_async()
                except InterruptedError:
                    line = "" if prompt.default_buffer.text else "/stop"
                except EOFError:
                    break
                if line.strip().lower() in _LEAVE:
                    break
                if line.strip():
                    await _submit(terminal, line)
            follower.cancel()


async def _from_pipe(athlete: Athlete, terminal: Terminal) -> None:
    """Each line waits for the last one's answer, as a script expects."""
    screen = Screen()
    stdin = io.FileIO(sys.stdin.fileno(), closefd=False)  # unbuffered: it holds no lock at exit
    while True:
        await follow(athlete, terminal, screen.activity, screen.delivery, until_rest=True)
        if not (data := await in_daemon_thread(stdin.readline)):
            return
        if (line := (decode(data) or "").strip()).lower() in _LEAVE:
            return
        if line:
            await _submit(terminal, line)

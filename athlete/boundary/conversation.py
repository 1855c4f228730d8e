"""One session of the owner's, driven to its answers: what `athlete run` and a program share."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, Unpack

from athlete.boundary.app import Athlete
from athlete.boundary.desk import choose_workspace
from athlete.boundary.sending import send_file
from athlete.boundary.terminal import Choice, Terminal
from athlete.config import settings_for, trust
from athlete.errors import UsageError
from athlete.events import (
    Activity,
    Changed,
    Event,
    Idle,
    Progress,
    Queued,
    Stopped,
    Text,
    ToolStarted,
)
from athlete.language import tr
from athlete.messages import TERMINAL, Delivery, Json, Scope
from athlete.tools import Tool

Show = Callable[[Activity | Delivery], None]  # which must neither block nor raise

# What people type at a request: whether each approves, and for how long.
SHORT_ANSWERS: dict[str, tuple[bool, Scope]] = {
    **dict.fromkeys(("1", "y", "yes", "同意"), (True, "once")),
    **dict.fromkeys(("2", "n", "no", "拒绝"), (False, "once")),
    **dict.fromkeys(("3", "s", "session"), (True, "session")),
    **dict.fromkeys(("4", "a", "always"), (True, "always")),
}


def _ignore(_: object) -> None:
    pass


@dataclass(frozen=True)
class Conversation:
    athlete: Athlete
    terminal: Terminal
    _note: Callable[[str], None]

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        workspace: Path | str | None = None,
        *,
        tools: Sequence[Tool[Any]] = (),
        note: Callable[[str], None] = _ignore,
        **choice: Unpack[Choice],
    ) -> AsyncIterator[Self]:
        """With the user's own settings and state. `note` is given Athlete's remarks to them."""
        home, settings = settings_for(workspace, choice.get("model"))
        folder, moved = choose_workspace(home, settings)
        if moved and not (choice.get("session") or choice.get("fork")):
            note(moved)
        if ignored := trust.notice(home, folder):
            note(ignored)
        async with Athlete.open(home, settings, "terminal", [send_file, *tools]) as athlete:
            await (terminal := athlete.terminal()).open(folder, **choice)
            yield cls(athlete, terminal, note)

    async def ask(
        self,
        text: str = "",
        files: Sequence[Path | str] = (),
        *,
        material: str = "",
        check: str | None = None,
        show: Show = _ignore,
    ) -> Json:
        """Run a turn and all that it delegates, or a /command. With no text, carry on.

        `material` follows the text, and is not taken for the owner's own words.
        """
        terminal = self.terminal
        if material.strip() and not text.strip():
            raise UsageError(tr("Say what to do with the material."))
        session = await terminal.describe()
        is_idle = session["state"] == "idle"
        if is_idle and not session["requests"]:
            await terminal.count_from_here()
        if check:
            await terminal.require(check)
            if is_idle and not (text or files):
                text = "Carry on until the check passes."
        if not (text or files):
            await terminal.carry_on()
            return await self._see_through(show)
        message = f"{text}\n\n{material}" if material.strip() else text
        reply = await terminal.say(message, [*map(Path, files)], piped=material)
        if reply is not None:
            if (await terminal.describe())["state"] in ("idle", "waiting"):  # it set no work going
                answered = {"status": "answered", "answer": reply, "error": None}
                return await terminal.outcome() | answered
            self._note(reply)
        return await self._see_through(show)

    async def decide(
        self, request: int, *, approve: bool, scope: Scope = "once", show: Show = _ignore
    ) -> Json:
        """Answer one of an outcome's `requests`, unless someone has, and see the work through."""
        command = f"/approve {request} {scope}" if approve else f"/deny {request}"
        self._note(await self.terminal.say(command) or "")
        return await self._see_through(show)

    async def follow(self, show: Show, *, until_rest: bool = False) -> None:
        """Show the session's progress and deliveries until cancelled, or `until_rest`."""
        news, terminal = asyncio.Event(), self.terminal
        # An outage is waited out only once the model has answered; before, it may be a wrong URL.
        resting = {"idle", "waiting", "retrying"}

        def on_event(event: Event) -> None:
            match event:
                case Progress(session, _, activity) if session == terminal.session:
                    show(activity)
                    if isinstance(activity, Text | ToolStarted):
                        resting.discard("retrying")
                    if isinstance(activity, Idle):
                        news.set()
                case Queued() | Changed() | Stopped():
                    news.set()

        with self.athlete.listening(on_event):
            while True:
                news.clear()
                session = await terminal.describe()
                await terminal.deliver(show)
                moved = session["channel"] != TERMINAL and session["state"] != "working"
                if until_rest and (moved or session["state"] in resting):
                    return
                with suppress(TimeoutError):  # another process may hold the turn, and says nothing
                    await asyncio.wait_for(news.wait(), 1 if until_rest else None)

    async def _see_through(self, show: Show) -> Json:
        await self.follow(show, until_rest=True)
        return await self.terminal.outcome()

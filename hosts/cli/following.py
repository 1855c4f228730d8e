"""Following one terminal session: its progress, its deliveries, and when it comes to rest."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from athlete.boundary import Athlete, Terminal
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
from athlete.messages import TERMINAL, Delivery, Scope

# Whether each approves, and for how long.
SHORT_ANSWERS: dict[str, tuple[bool | None, Scope]] = {
    **dict.fromkeys(("1", "y", "yes", "同意"), (True, "once")),
    **dict.fromkeys(("2", "n", "no", "拒绝"), (False, "once")),
    **dict.fromkeys(("3", "s", "session"), (True, "session")),
    **dict.fromkeys(("4", "a", "always"), (True, "always")),
}


async def follow(
    athlete: Athlete,
    terminal: Terminal,
    on_activity: Callable[[Activity], None],
    on_delivery: Callable[[Delivery], None],
    *,
    until_rest: bool,
) -> None:
    news = asyncio.Event()
    # An outage is waited out only once the model has answered; before that it may be a wrong URL.
    resting = {"idle", "waiting", "retrying"}

    def on_event(event: Event) -> None:
        match event:
            case Progress(session, _, activity) if session == terminal.session:
                on_activity(activity)
                if isinstance(activity, Text | ToolStarted):
                    resting.discard("retrying")
                if isinstance(activity, Idle):
                    news.set()
            case Queued() | Changed() | Stopped():
                news.set()

    with athlete.listening(on_event):
        while True:
            news.clear()
            session = await terminal.describe()
            await terminal.deliver(on_delivery)
            moved = session["channel"] != TERMINAL and session["state"] != "working"
            if until_rest and (moved or session["state"] in resting):
                return
            with suppress(TimeoutError):  # another process may hold the turn, and ends it silently
                await asyncio.wait_for(news.wait(), 1 if until_rest else None)

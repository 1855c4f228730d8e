"""Signs of life while a turn runs: typing, a preview and a progress line. All are best effort."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from athlete.errors import LedgerError
from athlete.events import Idle, Progress, Text, Thinking, ToolStarted

from .messenger import ChannelError, Messenger, Unavailable
from .sender import Sender

_FIRST_SIGN_AFTER = 0.3  # an answer quicker than this needs none
_TICK = 1.2
_TYPING_EVERY = 4.0
_PROGRESS_EVERY = 10.0


@dataclass
class _Work:
    """One session's turn, as one chat sees it."""

    chat: str
    started: float = field(default_factory=time.monotonic)
    text: list[str] = field(default_factory=list)
    tool: str = ""
    steps: int = 0
    task: asyncio.Task[None] | None = None
    timer: asyncio.TimerHandle | None = None


class Presence:
    def __init__(self, messenger: Messenger[Any], sender: Sender, tasks: asyncio.TaskGroup) -> None:
        self._messenger = messenger
        self._sender = sender
        self._tasks = tasks
        self._work: dict[str, _Work] = {}

    def show(self, event: Progress) -> None:
        if isinstance(event.activity, Idle):
            if ended := self._work.pop(event.session, None):
                self._end(ended)
            return
        if (work := self._work.get(event.session)) is None:
            work = self._work[event.session] = _Work(event.route.chat)
            work.timer = asyncio.get_running_loop().call_later(_FIRST_SIGN_AFTER, self._begin, work)
        match event.activity:
            case Thinking():
                work.text.clear()
            case Text(delta):
                work.text.append(delta)
            case ToolStarted(summary):
                work.text.clear()
                work.tool = summary
                work.steps += 1

    def _begin(self, work: _Work) -> None:
        work.task = self._tasks.create_task(self._keep_up(work))

    def _end(self, work: _Work) -> None:
        if work.timer:
            work.timer.cancel()
        if work.task:
            work.task.cancel()
            self._tasks.create_task(self._clear(work.chat))

    async def _clear(self, chat: str) -> None:
        with suppress(ChannelError, LedgerError):
            await self._messenger.quiet(chat)

    async def _keep_up(self, work: _Work) -> None:
        typed, reported, previewed = -_TYPING_EVERY, 0.0, ""
        while True:
            pause, elapsed, text = _TICK, time.monotonic() - work.started, "".join(work.text)
            try:
                # Real messages come first: these calls count against the same rate limit.
                if not self._sender.is_busy(work.chat):
                    if elapsed - typed >= _TYPING_EVERY:
                        typed = elapsed
                        await self._messenger.typing(work.chat)
                    if text.strip() and text != previewed:
                        previewed = text
                        await self._messenger.preview(work.chat, text)
                    elif work.tool and elapsed - reported >= _PROGRESS_EVERY:
                        reported = elapsed
                        line = f"Working, step {work.steps}: {work.tool}"
                        await self._messenger.progress(work.chat, line)
            except (ChannelError, LedgerError) as error:
                asked = error.after if isinstance(error, Unavailable) else None
                pause = asked or _TYPING_EVERY
            await asyncio.sleep(pause)

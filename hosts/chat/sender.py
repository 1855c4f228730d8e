"""Emptying the outbox: in order within a chat, and each chat on its own."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from athlete.boundary import persistently
from athlete.logs import log
from athlete.messages import Delivery

from .messenger import Held, Messenger, Refused, Unavailable, backoff

_LONGEST_STORED_WAIT = 3600  # after a restart


@dataclass
class _Lane:
    woken: asyncio.Event = field(default_factory=asyncio.Event)
    draining: bool = False
    free_at: float = 0  # on the monotonic clock
    # Also monotonic. It ends a stored wait, which a clock that is put back would draw out.
    deferred_to: float = field(default_factory=lambda: time.monotonic() + _LONGEST_STORED_WAIT)
    times_heard: int = 0
    split: tuple[int, Sequence[Any]] = (0, ())  # the delivery in hand, and its parts


class Sender:
    def __init__(self, messenger: Messenger[Any], tasks: asyncio.TaskGroup) -> None:
        self._messenger = messenger
        self._channel = messenger.channel
        self._tasks = tasks
        self._lanes: dict[str, _Lane] = {}

    def wake(self, chat: str) -> None:
        lane = self._lanes.setdefault(chat, _Lane())
        lane.woken.set()
        if not lane.draining:
            lane.draining = True
            self._tasks.create_task(self._drain(chat, lane))

    def wake_all(self) -> None:
        async def look() -> None:
            for chat in await persistently(self._channel.waiting_chats):
                self.wake(chat)

        self._tasks.create_task(look())

    def heard(self, chat: str) -> None:
        """The person wrote, so the next send need not wait its turn."""
        if lane := self._lanes.get(chat):
            lane.free_at = 0
            lane.times_heard += 1
            lane.woken.set()

    def is_busy(self, chat: str) -> bool:
        return chat in self._lanes and self._lanes[chat].draining

    async def _drain(self, chat: str, lane: _Lane) -> None:
        while lane.woken.is_set():
            lane.woken.clear()
            while delivery := await persistently(self._channel.next_delivery, chat):
                now = time.monotonic()
                deferred = min(delivery.due_at - time.time(), lane.deferred_to - now)
                wait = max(lane.free_at - now, deferred)
                if wait <= 0:
                    if await self._attempt(delivery, lane) and not delivery.behind:
                        break  # whatever has been queued since has set `woken`
                    continue
                with suppress(TimeoutError):
                    await asyncio.wait_for(lane.woken.wait(), wait)
                lane.woken.clear()
        lane.draining, lane.split = False, (0, ())

    async def _attempt(self, delivery: Delivery, lane: _Lane) -> bool:
        """Send its next part. True if that was the last."""
        channel, times_heard = self._channel, lane.times_heard
        try:
            if lane.split[0] != delivery.id:
                lane.split = delivery.id, self._messenger.split(delivery)
            parts = lane.split[1]
            receipt = await self._messenger.send(delivery, parts[delivery.parts_sent])
        except Unavailable as error:
            log.warning("send failed", channel=channel.name, delivery=delivery.id, error=error)
            # A wait that the service asked for is stored. Our own ends when the person writes.
            if error.after is None:
                lane.free_at = time.monotonic() + backoff(delivery.attempts)
            lane.deferred_to = time.monotonic() + (error.after or 0)
            await persistently(channel.defer, delivery, error.after or 0, str(error))
        except Held as error:
            if lane.times_heard == times_heard and await persistently(
                channel.hold, delivery, str(error)
            ):
                if lane.times_heard == times_heard:
                    await self._messenger.held(delivery, str(error))
                else:  # they wrote just as it was being set aside
                    await persistently(channel.release, delivery.chat)
        except Exception as error:  # one delivery that cannot be sent must not end the host
            unforeseen = not isinstance(error, Refused)
            log.error("dead letter", delivery=delivery.id, error=error, exc_info=unforeseen)
            await persistently(channel.bury, delivery, str(error))
        else:
            if lane.times_heard == times_heard:
                lane.free_at = time.monotonic() + self._messenger.pace
            last = delivery.parts_sent + 1 == len(parts)
            key, text = receipt.key, receipt.text
            await persistently(channel.sent, delivery, last=last, key=key, text=text)
            return last
        return False

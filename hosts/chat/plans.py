"""One message per plan, edited as its tasks advance. Best effort: /tasks has the truth."""

import asyncio
from contextlib import suppress
from typing import Any

from athlete.errors import AthleteError

from .messenger import ChannelError, Messenger
from .sender import Sender

_EDIT_EVERY = 3.0  # a plan that is over sooner than this gets no message


class PlanMessages:
    def __init__(self, messenger: Messenger[Any], sender: Sender, tasks: asyncio.TaskGroup) -> None:
        self._messenger = messenger
        self._sender = sender
        self._tasks = tasks
        self._outdated: dict[str, bool] = {}  # by lead, for those that are being kept up

    def changed(self, lead: str) -> None:
        if self._messenger.edits_messages:
            if lead not in self._outdated:
                self._tasks.create_task(self._keep_up(lead))
            self._outdated[lead] = True

    async def _keep_up(self, lead: str) -> None:
        while self._outdated[lead]:
            await asyncio.sleep(_EDIT_EVERY)
            self._outdated[lead] = False
            with suppress(ChannelError, AthleteError):
                await self._update(lead)
        del self._outdated[lead]

    async def _update(self, lead: str) -> None:
        channel, key = self._messenger.channel, f"plan:{lead}"
        shown = await channel.load(key) or {}
        if not (plan := await channel.plan(lead, shown.get("first"))):
            return
        if self._sender.is_busy(plan.chat):  # real messages come first
            self._outdated[lead] = True
            return
        message = shown.get("message") if shown.get("chat") == plan.chat else None
        message = await self._messenger.keep_shown(plan.chat, plan.text, message)
        shown = {"chat": plan.chat, "message": message, "first": plan.first}
        await channel.save({key: None if plan.is_over else shown})

"""Running one messenger: poll, store, download, send."""

import asyncio
from typing import Any

from athlete.boundary import Athlete, persistently
from athlete.errors import LedgerError
from athlete.events import BoardChanged, Changed, Event, Progress, Queued
from athlete.logs import log

from .downloads import Downloader
from .messenger import ChannelError, Messenger, Unavailable, backoff
from .plans import PlanMessages
from .presence import Presence
from .sender import Sender


async def run_host(athlete: Athlete, messenger: Messenger[Any]) -> None:
    """Serve until cancelled."""
    try:
        await messenger.channel.open()
        async with asyncio.TaskGroup() as tasks:
            sender = Sender(messenger, tasks)
            presence = Presence(messenger, sender, tasks)
            plans = PlanMessages(messenger, sender, tasks)
            downloader = Downloader(messenger, tasks)

            def on_event(event: Event) -> None:
                match event:
                    case Progress():
                        presence.show(event)
                    case Queued(route) if route.channel == messenger.channel.name:
                        sender.wake(route.chat)
                    case BoardChanged(lead):
                        plans.changed(lead)
                    case Changed():
                        sender.wake_all()

            with athlete.listening(on_event):
                sender.wake_all()
                await downloader.start_pending()
                await _poll(messenger, sender, downloader)
    finally:
        await messenger.close()


async def _poll(messenger: Messenger[Any], sender: Sender, downloader: Downloader) -> None:
    channel, failures = messenger.channel, 0
    while True:
        try:
            batch = await messenger.poll()
        except (ChannelError, LedgerError) as error:
            log.warning("poll failed", channel=channel.name, error=error)
            await persistently(channel.report, str(error))
            asked = error.after if isinstance(error, Unavailable) else None
            await asyncio.sleep(min(backoff(failures), 10) if asked is None else asked)
            failures += 1
            continue
        failures = 0
        # Some services never offer a message twice, so this batch is kept until it is stored.
        heard = await persistently(channel.receive, batch.messages, batch.state)
        messenger.committed(batch)
        for chat in heard:
            sender.heard(chat)
        if any(message.attachments for message in batch.messages):
            await downloader.start_pending()

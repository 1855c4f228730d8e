"""Athlete in the test's own process, behind its real boundary, with a messenger made of calls."""

import asyncio
import itertools
import time
from contextlib import AsyncExitStack, suppress

from athlete.boundary import Athlete, Traits, send_file
from athlete.config import Home, load
from athlete.messages import RECEIPT, Inbound
from athlete_hosts.cli.messengers import serve_all
from athlete_hosts.telegram.messenger import Telegram
from athlete_hosts.weixin.messenger import Weixin
from tests.fakes.model import Say, call

OWNER, GUEST = "owner", "guest"
_keys = itertools.count()


async def _cancel(task):
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task


class Inside:
    def __init__(self, install, model, monkeypatch):
        self.install = install
        self.model = model
        self.workspace = install.workspace
        self.tools = [send_file]
        self._monkeypatch = monkeypatch
        self._stack = AsyncExitStack()
        self.athlete = None

    async def start(self, allowed=(OWNER, GUEST)):
        """Start, or restart, with the installation's environment as it now is."""
        await self.close()
        self._monkeypatch.setattr("os.environ", dict(self.install.env))
        home = Home.locate()
        opening = Athlete.open(home, load(home), "serve", self.tools)
        self.athlete = await self._stack.enter_async_context(opening)
        self.channel = self.athlete.channel(Traits("phone", allowed, file_limit=1000))
        await self.channel.open()

    async def serve(self):
        """Start with the real messengers that are set up, which need no pause between sends."""
        await self.start(allowed=())
        for messenger in (Telegram, Weixin):
            self._monkeypatch.setattr(messenger, "pace", 0)
        hosts = asyncio.create_task(serve_all(self.athlete))
        self._stack.push_async_callback(_cancel, hosts)

    async def close(self):
        await self._stack.aclose()

    async def say(self, text, user=OWNER, **details):
        if not self.athlete:
            await self.start()
        message = Inbound(str(next(_keys)), user, text, time.time(), **details)
        return await self.channel.receive([message], {})

    async def delivery(self, user=OWNER):
        async with asyncio.timeout(30):
            while not (delivery := await self.channel.next_delivery(user)):
                await asyncio.sleep(0.005)
        self.file = delivery.file and delivery.file.read_bytes()
        await self.channel.sent(delivery, last=True)
        return delivery

    async def hears(self, user=OWNER):
        """The next message, less its receipt, which is kept in `receipt`."""
        words, _, self.receipt = (await self.delivery(user)).text.partition(f"\n\n{RECEIPT} ")
        return words

    async def ask(self, text, user=OWNER, **details):
        await self.say(text, user, **details)
        return await self.hears(user)

    async def use(self, tool, /, **arguments):
        """Have the model make one call, and return the result that it is given."""
        return (await self.calls(call(tool, **arguments)))[0]

    async def calls(self, *made):
        self.model.will(Say(calls=list(made)), "Finished")
        assert await self.ask("go") == "Finished"
        return self.model.heard("tool")[-len(made) :]

    async def at_rest(self):
        async with asyncio.timeout(30):
            while any(it["state"] in ("working", "queued") for it in await self.athlete.sessions()):
                await asyncio.sleep(0.005)

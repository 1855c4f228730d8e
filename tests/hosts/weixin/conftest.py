import asyncio
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from itertools import count

import pytest

from athlete.boundary import Athlete
from athlete.config import Home, Settings
from athlete.ledger import outbox
from athlete.messages import Route
from athlete_hosts.chat.host import run_host
from athlete_hosts.weixin import connect, courier, login
from athlete_hosts.weixin.messenger import Weixin
from tests.fakes.server import until
from tests.fakes.weixin import GUEST, OWNER, TOKEN, FakeCdn, FakeWebhook, FakeWeixin


@pytest.fixture
async def weixin():
    fake = FakeWeixin(cdn := FakeCdn())
    # The CDN's port doubles as a second data centre, for logins that are redirected.
    cdn.app.router.add_route("*", "/ilink/bot/{endpoint:.+}", fake.handle)
    async with cdn, fake:
        yield fake
    assert not fake.faults, "iLink was sent an invalid request"


@pytest.fixture
async def webhook():
    async with FakeWebhook() as fake:
        yield fake


@pytest.fixture
def install(weixin, webhook, install):
    install.env |= weixin.env | {"ATHLETE_WEIXIN__WEBHOOK_URL": f"{webhook.url}/hook"}
    return install


@pytest.fixture(autouse=True)
def quick_scan(monkeypatch):
    monkeypatch.setattr(login, "_BETWEEN_POLLS", 0)


@pytest.fixture
def logged_in(install):
    """For the owner and one guest."""
    install.env["ATHLETE_WEIXIN__TOKEN"] = TOKEN
    install.env["ATHLETE_WEIXIN__ALLOWED_USERS"] = f"{OWNER},{GUEST}"


@pytest.fixture
def serve(logged_in, inside, weixin):
    async def start():
        await inside.serve()
        await weixin.called("getupdates")

    return start


class Host:
    """The host on a real ledger, in this process. No turn runs: the test fills the outbox."""

    def __init__(self, install, weixin, webhook):
        self._install, self._weixin = install, weixin
        self._running = AsyncExitStack()
        self._folders = count()
        self.settings = {
            "token": TOKEN,
            "api_url": weixin.url,
            "cdn_url": f"{weixin.cdn.url}/c2c",
            "allowed_users": [OWNER],
            "webhook_url": f"{webhook.url}/hook",
        }

    async def restart(self):
        await self.stop()
        await self._running.enter_async_context(self._run())

    async def stop(self):
        await self._running.aclose()

    @asynccontextmanager
    async def _run(self):
        settings = Settings(workspace=self._install.workspace, weixin=self.settings)
        async with Athlete.open(Home(self._install.home), settings, "none", []) as athlete:
            self.messenger = connect(athlete)
            polls = len(self._weixin.calls["getupdates"])
            task = asyncio.create_task(run_host(athlete, self.messenger))
            await self._weixin.called("getupdates", polls + 1)
            try:
                yield
            finally:
                task.cancel()
                with suppress(asyncio.CancelledError):
                    await task

    async def hear(self, text="hello", **fields):
        polls = len(self._weixin.calls["getupdates"])
        message = self._weixin.write(text, **fields)
        await self._weixin.called("getupdates", polls + 1)
        await self.settled()
        return message

    async def queue(self, kind, *texts, file=None):
        def put(tx):
            for text in texts:
                outbox.put(tx, Route("weixin", OWNER), kind, text, file=file)

        await self.messenger.channel._write(put)
        await self.settled()

    async def queue_file(self, name, data, caption=""):
        path = self._install.home / "outbox" / str(next(self._folders)) / name
        path.parent.mkdir(parents=True)
        path.write_bytes(data)
        await self.queue("file", caption, file=path)

    async def settled(self):
        await until(lambda: not self.count("pending"))

    def health(self):
        return self._install.rows("select value from channel_state where key = 'core:health'")

    def count(self, status):
        return self._install.rows(f"select count(*) from outbox where status = '{status}'")[0][0]


@pytest.fixture
async def host(install, weixin, webhook, monkeypatch):
    monkeypatch.setattr(Weixin, "pace", 0)
    monkeypatch.setattr(courier, "_LATE_RETRY", 0)
    running = Host(install, weixin, webhook)
    await running.restart()
    yield running
    await running.stop()

import pytest

from athlete.config.settings import Telegram as TelegramSettings
from athlete_hosts.telegram.api import BotApi
from athlete_hosts.telegram.messenger import Telegram
from tests.fakes.telegram import TOKEN, FakeTelegram


@pytest.fixture
async def telegram():
    async with FakeTelegram() as fake:
        yield fake
    assert not fake.invalid, "Telegram was sent an invalid request"


@pytest.fixture
def owner(telegram):
    return telegram.person(1001, "Olive")


@pytest.fixture
def guest(telegram):
    return telegram.person(1002, "Gus")


@pytest.fixture
def stranger(telegram):
    return telegram.person(6666, "Sly")


@pytest.fixture
def install(telegram, owner, guest, install):
    """An installation whose bot admits the owner and one guest."""
    install.env |= {
        "ATHLETE_TELEGRAM__TOKEN": TOKEN,
        "ATHLETE_TELEGRAM__API_URL": telegram.url,
        "ATHLETE_TELEGRAM__ALLOWED_USERS": f"{owner.id},{guest.id}",
    }
    return install


class ChannelInMemory:
    """The little of `Channel` that a messenger uses, for tests that need no core."""

    name = "telegram"

    def __init__(self):
        self.state = {}

    async def load(self, key):
        return self.state.get(key)

    async def save(self, state):
        self.state |= state

    async def recall(self, user, key):
        return None


@pytest.fixture
async def connect(telegram):
    """Builds messengers that share their saved state, as one does with its restarted self."""
    channel, built = ChannelInMemory(), []

    def build(*, token=TOKEN, api_url=None, proxy="", **timing):
        settings = TelegramSettings(token=token, api_url=api_url or telegram.url, proxy=proxy)
        built.append(messenger := Telegram(channel, BotApi(settings), **timing))
        return messenger

    yield build
    for messenger in built:
        await messenger.close()

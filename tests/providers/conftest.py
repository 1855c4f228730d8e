from contextlib import AsyncExitStack

import pytest

from athlete.config import Home, load
from athlete.providers import Catalog, ModelClient
from tests.fakes.model import KEY, FakeModel
from tests.providers.talk import Talk


@pytest.fixture
def configure(tmp_path, monkeypatch):
    """Upper-case names are variables; the others are the provider's settings."""

    def configure(**given):
        env = {k if k.isupper() else f"ATHLETE_PROVIDER__{k.upper()}": v for k, v in given.items()}
        monkeypatch.setattr("os.environ", env)
        home = Home(tmp_path)
        return home, load(home)

    return configure


@pytest.fixture
async def serve():
    async with AsyncExitStack() as stack:
        yield stack.enter_async_context


@pytest.fixture
async def talk_to(configure, serve):
    async with AsyncExitStack() as stack:

        async def talk_to(kind=FakeModel, **given):
            fake = await serve(kind())
            usual = {"base_url": f"{fake.url}/v1", "api_key": KEY, "model": "m", "api": kind.api}
            home, settings = configure(**usual | given)
            client = ModelClient(home, settings)
            stack.push_async_callback(client.close)
            return Talk(fake, client, Catalog(home, settings))

        yield talk_to

import pytest

from tests.fakes.remote_shop import RemoteShop
from tests.mcp.servers import configure


@pytest.fixture
async def remote(install, inside):
    """Configured as `shop`."""
    async with RemoteShop() as shop:
        configure(install, shop={"type": "http", "url": shop.url})
        yield shop
        await inside.close()


@pytest.fixture
async def shop(install, remote):
    """The same, with nothing asked about."""
    install.allow_everything()
    return remote

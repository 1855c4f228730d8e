"""Where media may come from, and what happens when it is damaged."""

import pytest

from athlete.config.settings import Weixin
from athlete.messages import Attachment
from athlete_hosts.chat.messenger import Refused
from athlete_hosts.weixin.cdn import Cdn
from athlete_hosts.weixin.network import Network
from tests.fakes.weixin import FakeCdn, encrypt

KEY = bytes(range(16))


@pytest.fixture
async def download(weixin):
    settings = Weixin(api_url=weixin.url, cdn_url=f"{weixin.cdn.url}/c2c")
    network = Network(settings)

    async def fetch(**given):
        ref = {"url": "", "param": "", "hex_key": KEY.hex(), "key": "", "may_be_plain": False}
        chunks = Cdn(network, settings.cdn_url).download(Attachment("a", ref | given))
        return b"".join([chunk async for chunk in chunks])

    yield fetch
    await network.close()


def test_only_https_under_qq_com_and_the_configured_origins_are_trusted():
    trusts = Network(Weixin(api_url="http://127.0.0.1:8001")).trusts
    assert trusts("https://a.weixin.qq.com/x") and trusts("http://127.0.0.1:8001/x")
    lookalikes = ("https://notqq.com", "https://qq.com.example", "https://qq.com@a.example")
    others = ("http://a.qq.com", "http://127.0.0.1:8002", "https://[", "")
    assert not any(map(trusts, lookalikes + others))


async def test_media_is_not_fetched_from_elsewhere_even_by_redirect(download, weixin):
    async with FakeCdn() as other:
        foreign = other.address("download", other.keep(encrypt(b"foreign", KEY)))
        for url in (foreign, f"{weixin.cdn.url}/c2c/moved?to={foreign}"):
            with pytest.raises(Refused, match="servers"):
                await download(url=url)
        assert await download(url=foreign, param=weixin.cdn.keep(encrypt(b"ours", KEY))) == b"ours"
    assert not other.requests


async def test_damaged_media_is_refused_and_not_passed_on_as_noise(download, weixin):
    blob = encrypt(b"hello", KEY)
    for damage in (
        {"param": weixin.cdn.keep(blob[:-1])},
        {"param": weixin.cdn.keep(blob), "hex_key": "ff" * 16},
        {"param": weixin.cdn.keep(blob), "hex_key": "", "key": "not a key"},
        {"param": weixin.cdn.keep(blob), "hex_key": ""},
        {"param": "gone"},
    ):
        with pytest.raises(Refused):
            await download(**damage)

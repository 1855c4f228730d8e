"""One owner on both messengers."""

import asyncio
import time

import pytest

from tests.fakes.model import Say, use
from tests.fakes.telegram import TOKEN, FakeTelegram


@pytest.fixture
async def telegram():
    async with FakeTelegram() as fake:
        yield fake
    assert not fake.invalid


async def test_the_owner_has_one_conversation_and_is_reached_wherever_possible(
    cli, lives, telegram, install, weixin, model
):
    owner = telegram.person(1001, "Olive")
    install.env |= {
        "ATHLETE_TELEGRAM__TOKEN": TOKEN,
        "ATHLETE_TELEGRAM__API_URL": telegram.url,
        "ATHLETE_TELEGRAM__ALLOWED_USERS": str(owner.id),
    }
    await cli("weixin", "login")
    lives.start()
    await weixin.called("getupdates")

    # Work begun on Telegram is answered on WeChat, where the owner last wrote.
    model.will(slow := Say("Looking", use("todo", items=[]).calls, wait=asyncio.Event()), "Booked")
    owner.says("book a table")
    await model.asked()
    polls = len(weixin.calls["getupdates"])
    weixin.write("for two")
    await weixin.called("getupdates", polls + 1)
    slow.wait.set()
    await weixin.shows("Booked")
    assert "book a table" in model.heard()[0] and "for two" in model.heard()[-1]
    assert "Booked" not in owner.texts

    # WeChat's window has closed, so the file and the answer go to Telegram.
    (install.workspace / "menu.txt").write_text("soup")
    model.will(use("send_file", path="menu.txt"), "Here is the menu")
    weixin.write("the menu?", create_time_ms=int(time.time() - 25 * 3600) * 1000)
    await owner.reads("Here is the menu")
    assert [sent.content for sent in owner.received if sent.file_name] == [b"soup"]

    weixin.rebind("someone-elses-token")
    await owner.reads("login has expired")

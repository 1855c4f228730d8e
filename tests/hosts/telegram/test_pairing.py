"""`athlete telegram setup`, and the codes that admit people."""

import json
import re

import pytest

from tests.fakes.server import until
from tests.fakes.telegram import BOT_NAME, TOKEN


@pytest.fixture
def fresh(install):
    """Nobody is admitted, and there is no token yet."""
    del install.env["ATHLETE_TELEGRAM__TOKEN"], install.env["ATHLETE_TELEGRAM__ALLOWED_USERS"]
    return install


async def code_from(setup):
    return (await until(lambda: re.search(rf"t\.me/{BOT_NAME}\?start=(\S+)\s", setup.out)))[1]


async def test_setup_saves_the_token_and_pairs_whoever_has_the_code(
    cli, lives, fresh, model, owner, stranger
):
    setup = await fresh.start("telegram", "setup")
    setup.type(TOKEN)
    code = await code_from(setup)
    stranger.says("/start WRONGONE")
    owner.says(f"/start {code}")
    stranger.says(code)
    owner.says("written during setup")
    ended = await setup.finish()
    assert ended.code == 0 and "athlete serve" in ended.out
    assert TOKEN in (fresh.home / ".env").read_text() and TOKEN not in ended.out + ended.err
    assert owner.received and not model.requests

    again = await cli("telegram", "setup")
    assert again.code == 0 and "Olive is paired already" in again.out

    lives.start()
    stranger.says("let me in")
    await owner.reads("written during setup")
    assert not stranger.received and code not in json.dumps(model.requests)


async def test_setup_saves_no_token_that_is_missing_or_refused(cli, fresh):
    missing = await cli("telegram", "setup")
    assert missing.code == 2 and "ATHLETE_TELEGRAM__TOKEN" in missing.err
    refused = await cli("telegram", "setup", stdin="4242:not-the-right-one\n")
    assert refused.code == 1 and "refused the token" in refused.err
    assert not (fresh.home / ".env").exists()


async def test_codes_admit_accounts_while_a_serve_is_polling(
    lives, fresh, model, telegram, owner, guest, stranger
):
    fresh.env["ATHLETE_TELEGRAM__TOKEN"] = TOKEN
    lives.start()
    await until(lambda: telegram.menu)
    setup = await fresh.start("telegram", "setup")
    owner.says(await code_from(setup))
    assert (await setup.finish()).code == 0
    assert len(telegram.called("setMyCommands")) == 1, "setup must not start a second poller"
    owner.says("remember the number 8128")
    await owner.reads("8128")

    async def admit(person, command):
        owner.says(command)
        person.says(re.search(r"/link \S+", (await owner.reads("/link ")).text)[0])
        await person.reads()
        person.says("who am I?")
        await person.reads("who am I?")
        return json.dumps(model.requests[-1])

    assert "8128" in await admit(telegram.person(1003, "Olive at work"), "/link")
    assert "8128" not in await admit(guest, "/link guest")

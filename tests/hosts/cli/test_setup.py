"""`athlete setup`, from a home with no model."""

import json
import re
import shutil

import pytest

from athlete.config import Home, load
from athlete.providers import Catalog
from tests.fakes.model import KEY, Fail, FakeModel
from tests.fakes.server import until
from tests.fakes.telegram import TOKEN
from tests.tmux import Tmux

OLD_KEY = "sk-old-0123456789"


@pytest.fixture(autouse=True)
def no_model(install, model):
    install.env = {name: it for name, it in install.env.items() if "PROVIDER" not in name}
    install.env["DEEPSEEK_BASE_URL"] = f"{model.url}/v1"
    model.listed = ["deepseek-old", "deepseek-new", "other", "deepseek-embedding"]


@pytest.fixture
async def old_server(install):
    async with FakeModel(OLD_KEY) as old:
        provider = {"base_url": f"{old.url}/v1", "model": "old", "context_window": 4096}
        (install.home / "config.json").write_text(json.dumps({"provider": provider}))
        (install.home / ".env").write_text(f"ATHLETE_PROVIDER__API_KEY={OLD_KEY}\n")
        yield old


def chosen():
    settings = load(Home.locate())
    model = Catalog(Home.locate(), settings).resolve()
    return model.name, model.server.key, settings.provider.context_window


async def test_with_a_key_in_the_environment_enter_alone_leads_to_an_answer(install, model):
    install.env["DEEPSEEK_API_KEY"] = KEY
    model.will("OK", "I can do a lot.")
    done = await install.run("setup", stdin="\n\n\n\n")
    assert done.code == 0 and "I can do a lot." in done.out
    assert [it["model"] for it in model.requests] == ["deepseek-new"] * 2
    assert "embedding" not in done.out and KEY not in done.out + done.err
    assert not (install.home / ".env").exists()


async def test_a_running_server_is_found_and_offered_first(install, cli):
    async with FakeModel(key="") as ollama:
        ollama.listed = ["qwen3:4b"]
        install.env["OLLAMA_BASE_URL"] = f"{ollama.url}/v1"
        done = await cli("setup", stdin="99\n\n\n")
    assert "Type 1 to" in done.err and re.search(r"1  ollama +running, with qwen3:4b", done.out)
    assert chosen()[0] == "ollama/qwen3:4b"


async def test_a_refused_key_is_not_saved_and_another_can_be_typed(install, cli):
    install.env["DEEPSEEK_API_KEY"] = OLD_KEY
    done = await cli("setup", stdin=f"\ndeepseek-new\ndeepseek\ntwo words\n{KEY}\n\n")
    assert "401" in done.err and "Copy it again" in done.err and OLD_KEY not in done.err
    assert chosen() == ("deepseek/deepseek-new", KEY, None)


async def test_a_preset_inherits_nothing_from_the_last_server(install, cli, old_server):
    await cli("setup", stdin=f"deepseek\n{KEY}\n2\n")
    assert chosen() == ("deepseek/deepseek-old", KEY, None)
    assert (install.home / ".env").read_text() == f"DEEPSEEK_API_KEY='{KEY}'\n"


async def test_a_saved_key_stays_with_its_own_server(cli, old_server, model):
    await cli("setup", stdin=f"{old_server.url}/v1\n\nother\n")
    assert chosen() == ("other", OLD_KEY, 4096)
    model.key = ""
    await cli("setup", stdin=f"{model.url}\n\n\n")  # and /v1 is added for it
    assert chosen() == ("other", "", None) and model.requests


async def test_a_model_that_fails_its_call_changes_nothing(cli, old_server, model):
    model.will(Fail(400, "tools need --jinja"))
    done = await cli("setup", stdin=f"{model.url}/v1\n{KEY}\n\n")
    assert done.code == 2 and "--jinja" in done.err and model.requests[0]["tools"]
    assert chosen() == ("old", OLD_KEY, 4096)


async def test_a_variable_that_overrides_the_choice_is_pointed_out(install, cli):
    install.env["ATHLETE_PROVIDER__MODEL"] = "ollama/old"
    done = await cli("setup", stdin=f"deepseek\n{KEY}\n\n")
    assert "ATHLETE_PROVIDER__MODEL in the environment overrides" in done.err


async def test_chinese_is_one_answer_away_and_is_remembered(cli):
    done = await cli("setup", stdin=f"zh\ndeepseek\n{KEY}\n１\n")
    assert not re.search("Which of|Trying|Saved|Where|answered", done.out)
    assert "你想在哪里" in done.out and load(Home.locate()).language == "zh"


async def test_unasked_it_takes_the_first_thing_found_or_says_there_is_none(install, cli):
    assert "--model" in (await cli("setup", "--yes")).err
    install.env["DEEPSEEK_API_KEY"] = KEY
    assert (await cli("setup", "--yes")).code == 0
    assert chosen()[0] == "deepseek/deepseek-new"


async def test_unasked_it_saves_a_server_and_a_bot_and_waits_for_nobody(
    install, cli, model, telegram, old_server
):
    options = ("setup", "--yes", "--base-url", f"{model.url}/v1", "--model", "other")
    assert (await cli(*options)).code == 1  # the saved key is not sent to it
    assert chosen() == ("old", OLD_KEY, 4096)
    install.env |= {"ATHLETE_PROVIDER__API_KEY": KEY, "ATHLETE_TELEGRAM__TOKEN": TOKEN}
    done = await cli(*options)
    assert done.code == 0 and "?start=" in done.out and not telegram.called("getUpdates")
    del install.env["ATHLETE_PROVIDER__API_KEY"], install.env["ATHLETE_TELEGRAM__TOKEN"]
    assert (await cli("setup", "--yes")).code == 0
    assert chosen() == ("other", KEY, None) and load(Home.locate()).telegram.token


async def test_it_ends_with_a_first_answer_on_each_messenger(install, telegram, weixin):
    install.env["DEEPSEEK_API_KEY"] = KEY
    owner, setup = telegram.person(1001, "Olive"), await install.start("setup")
    for line in ("", "", "4", "4242:wrong", "4", TOKEN):
        setup.type(line)
    owner.says("/start " + (await until(lambda: re.search(r"start=(\S+)\s", setup.out)))[1])
    await setup.prints("first message on Telegram")
    owner.says("hello bot")
    await owner.reads("hello bot")
    await setup.prints("first message on WeChat")
    assert "你好" in (await weixin.ask("你好")).text
    done = await setup.finish()
    assert done.code == 0 and "refused the token" in done.err and "athlete serve" in done.out


@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
async def test_the_first_chat_still_shows_that_nothing_serves_the_messenger(
    install, weixin, tmp_path
):
    for manager in ("systemctl", "launchctl"):
        (tmp_path / manager).symlink_to(shutil.which("false"))
    install.env |= {"DEEPSEEK_API_KEY": KEY, "PATH": f"{tmp_path}:{install.env['PATH']}"}
    tmux = Tmux(install)
    try:
        await tmux.start(100, 30)
        await tmux.type("\r\r3\r")
        await tmux.shows("first message on WeChat")
        await weixin.ask("你好")
        await tmux.shows("Message Athlete", "To keep answering")
    finally:
        await tmux.close()


async def test_a_running_serve_takes_up_a_first_wechat_login(install, model, telegram, weixin):
    install.env |= {"DEEPSEEK_API_KEY": KEY, "ATHLETE_PROVIDER__MODEL": "deepseek/test-model"}
    install.env["ATHLETE_TELEGRAM__TOKEN"] = TOKEN
    await (await install.start("serve")).prints("Serving telegram")
    login = await install.run("weixin", "login")
    assert login.code == 0 and "athlete serve" not in login.out
    assert "anyone there?" in (await weixin.ask("anyone there?")).text

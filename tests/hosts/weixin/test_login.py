"""Logging in and out, and a login that expires."""

import asyncio
import json
import signal

import pytest

from tests.fakes.model import Say
from tests.fakes.server import until
from tests.fakes.weixin import OWNER, TOKEN, FakeCdn, FakeWeixin

SECOND_TOKEN = "other-bot-token-9876543210"


async def test_login_follows_every_status_with_no_terminal_and_no_model(cli, install, weixin):
    install.env = {name: value for name, value in install.env.items() if "PROVIDER" not in name}
    elsewhere = f"127.0.0.1:{weixin.cdn.port}"
    weixin.statuses = [
        *("wait", "expired"),
        *("need_verifycode", "need_verifycode", "verify_code_blocked"),
        {"status": "scaned_but_redirect", "redirect_host": elsewhere},
        *("need_verifycode", "scaned", "confirmed"),
    ]
    done = await install.run("weixin", "login", stdin="111\n222\n333\n")

    assert done.code == 0, done.err
    assert "█" in done.out and "/scan/code-3" in done.out and "not the digits" in done.out
    polls = weixin.calls["get_qrcode_status"]
    digits = [poll.get("verify_code", "") for poll in polls]
    assert digits == ["", "", "", "111", "222", "", "", "333", ""]
    assert [poll["host"] == elsewhere for poll in polls] == [False] * 6 + [True] * 3
    assert TOKEN in (install.home / ".env").read_text()
    assert TOKEN not in done.out + done.err

    weixin.statuses = ["binded_redirect"]
    again = await cli("weixin", "login")
    assert again.code == 0 and "already connected" in again.out
    assert weixin.calls["get_bot_qrcode"][-1] == {"local_token_list": [TOKEN]}
    assert TOKEN in (install.home / ".env").read_text()


@pytest.mark.parametrize(
    ("statuses", "complaint"),
    [(["expired"] * 3, "None of 3 codes"), (["need_verifycode"], "in a terminal")],
)
async def test_a_login_that_cannot_finish_says_why(install, weixin, statuses, complaint):
    weixin.statuses = statuses
    done = await install.run("weixin", "login")
    assert done.code and complaint in done.err and "Traceback" not in done.err
    assert not (install.home / ".env").exists()


async def test_login_refuses_a_server_that_is_neither_wechats_nor_configured(cli, install, weixin):
    async with FakeWeixin(FakeCdn()) as other:
        weixin.statuses = [{"status": "confirmed", "baseurl": other.url}]
        done = await cli("weixin", "login")
    assert done.code == 1 and "not one of WeChat's servers" in done.err
    assert not other.calls and not (install.home / ".env").exists()


async def test_a_running_serve_reports_an_expiry_once_and_follows_login_and_logout(
    cli, install, weixin, webhook, model
):
    async def status():
        return json.dumps((await cli("status", "--json")).json)

    await cli("weixin", "login")
    serve = await install.start("weixin", "serve")
    model.will(slow := Say("The secret answer", wait=asyncio.Event()))
    weixin.write("a question")
    await model.asked()

    weixin.rebind(SECOND_TOKEN)
    await serve.prints("login has expired")
    polls = len(weixin.calls["getupdates"])
    slow.wait.set()
    await until(lambda: install.rows("select 1 from outbox where status = 'held'"))
    assert "login has expired" in await status()
    assert len(weixin.calls["getupdates"]) == polls and not weixin.calls["sendmessage"]

    # The server dislikes the dead token, and the new login lives on another host.
    weixin.scripted["get_bot_qrcode"] = [{"ret": -3}]
    weixin.statuses = [{"status": "confirmed", "baseurl": weixin.cdn.url}]
    assert (await cli("weixin", "login")).code == 0
    poll = await weixin.called("getupdates", polls + 1)
    assert (poll["token"], poll["get_updates_buf"]) == (SECOND_TOKEN, "")
    assert poll["host"] == f"127.0.0.1:{weixin.cdn.port}"
    first = await weixin.ask("I am back")
    assert (first.user, first.text) == (OWNER, "The secret answer")
    await weixin.shows("I am back")

    assert (await cli("weixin", "logout")).code == 0
    assert SECOND_TOKEN not in (install.home / ".env").read_text()
    assert "logged out" in await status()
    ended = await serve.kill(signal.SIGTERM)
    assert ended.code == 0 and ended.err.count("login has expired") == 1
    assert [post["event"] for post in webhook.posts] == ["login_expired"]
    logs = "".join(path.read_text() for path in (install.home / "logs").iterdir())
    assert TOKEN not in logs and SECOND_TOKEN not in logs

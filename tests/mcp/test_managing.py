import json
import re

import aiohttp
import pytest

from athlete.boundary.mcp import McpManager
from athlete.config import Home, Settings
from athlete.errors import AthleteError
from athlete.redaction import redact
from tests.mcp.servers import configure


@pytest.fixture
def manager(install):
    return McpManager(Home(install.home), Settings(), install.workspace)


async def redirect_from(url):
    async with aiohttp.ClientSession() as browser, browser.get(url, allow_redirects=False) as page:
        return page.headers["Location"]


def test_adding_and_removing_leave_every_other_byte(manager):
    before = (
        '\ufeff{\r\n "theme": 1,\r\n "mcpServers": {\r\n'
        '   "old": {"command": "x", "env": {"K": "${KEY:-none}", "N": 1}, "autoApprove": []},\r\n'
        '   "off": {"url": "https://a.test", "disabled": true},\r\n   "bad": 7\r\n }\r\n}'
    ).encode()
    file = manager.home.mcp_servers
    file.write_bytes(before)
    manager.add("docs", None)
    states = {it["name"]: it["state"] for it in manager.rows()}
    assert states == {"old": "unused", "off": "disabled", "bad": "broken", "docs": "unused"}
    with pytest.raises(AthleteError, match="already"):
        manager.add("old", {"command": "y"})
    with pytest.raises(AthleteError, match="Nothing was added"):
        manager.add("new", {"url": "ftp://a.test"})
    manager.remove("docs")
    assert file.read_bytes() == before
    for name in ("off", "old", "bad"):
        manager.remove(name)
    assert json.loads(file.read_bytes()) == {"theme": 1, "mcpServers": {}}


def test_a_file_that_is_not_json_is_reported_and_left_alone(manager):
    manager.home.mcp_servers.write_text('{\n"mcpServers": {,}}')
    assert "line 2" in manager.rows()[0]["error"]
    with pytest.raises(AthleteError, match="line 2"):
        manager.add("docs", None)


def test_secrets_are_hidden_wherever_an_entry_has_them(install, manager):
    local = {
        "command": "x",
        "args": ["--api-key", "hush-one", "pg://me:hush-two@db/x", "--token=hush"],
    }
    configure(
        install,
        local=local | {"env": {"MY_TOKEN": "hush-three", "AUTH_MODE": "production"}},
        far={
            "url": "https://a.test/?key=hush-four",
            "headers": {"Authorization": "Bearer hush-5x"},
        },
    )
    assert "hush" not in json.dumps(manager.rows())
    assert "hush" not in redact("hush-one hush-two hush-three hush-four hush-5x")
    assert redact("production") == "production"


async def test_the_command_adds_tests_and_lists_a_server(install, cli, remote):
    added = await cli("mcp", "add", "b", remote.url, "-H", "Authorization: Bearer hush-hush")
    assert added.code == 0, added.err
    assert "mcp_b_buy" in (await cli("mcp", "test", "b", "--json")).out
    assert remote.requests[-1]["authorization"] == "Bearer hush-hush"
    install.env["PYTHONPROFILEIMPORTTIME"] = "1"
    listed = await install.run("mcp", "--json")
    assert [(it["state"], it["tools"]) for it in listed.json] == [("unused", None), ("ok", 6)]
    assert "hush" not in listed.out
    assert "athlete.mcp" in listed.err and not re.search(r"\| +(mcp|httpx2|anyio)\b", listed.err)


async def test_a_login_is_pasted_refreshed_and_forgotten(inside, shop, manager):
    shop.tokens = set()
    assert "athlete mcp login shop" in await inside.use("load_skill", name="mcp:shop")
    assert "needs login" in await inside.ask("/mcp")

    login = await inside.install.start("mcp", "login", "shop")
    await login.prints("Paste")
    login.type(await redirect_from(re.search(r"http\S+", login.out)[0]))
    assert (await login.finish()).code == 0, login.err
    assert {it.stat().st_mode & 0o777 for it in manager.home.mcp.glob("oauth*")} == {0o600}

    await inside.use("load_skill", name="mcp:shop")
    assert "[secret" in await inside.use("mcp_shop_look", where=next(iter(shop.tokens)))
    shop.tokens.clear()
    assert await inside.use("mcp_shop_buy", item="figs") == "bought figs"
    assert shop.grants == ["authorization_code", "refresh_token"]
    assert "[secret" in redact(*shop.tokens)

    await manager.log_out("shop")
    assert "needs a login" in await inside.use("mcp_shop_buy", item="figs")
    assert shop.notes == ["bought figs"]


async def test_a_local_browser_finishes_the_login_by_itself(install, remote):
    remote.tokens = set()
    login = await install.start("mcp", "login", "shop")
    await login.prints("Paste")
    async with aiohttp.ClientSession() as browser:
        await browser.get(re.search(r"http\S+", login.out)[0])
    assert (await login.finish()).code == 0, login.err
    assert remote.tokens


@pytest.mark.parametrize("mistake", [("state=.*", "state=other"), (".*", "http://[")])
async def test_an_address_that_is_not_this_logins_is_refused(remote, manager, mistake):
    async def visit(url):
        return re.sub(*mistake, await redirect_from(url))

    remote.tokens = set()
    with pytest.raises(AthleteError, match="not the whole address"):
        await manager.log_in("shop", visit)
    assert not remote.tokens

import json
import time

import pytest

from athlete.events import Progress, Status
from tests.fakes.model import call, use
from tests.fakes.remote_shop import RemoteShop
from tests.fakes.server import until
from tests.mcp.servers import configure, offered

both_protocols = pytest.mark.parametrize("has_sessions", [True, False])


async def test_a_server_is_not_contacted_until_it_is_loaded(inside, model, shop):
    await inside.ask("hello")
    assert "mcp:shop" in json.dumps(model.requests[-1])
    assert not shop.requests and not offered(model)
    assert "Count before you buy." in await inside.use("load_skill", name="mcp:shop")
    assert "mcp_shop_buy" in offered(model)  # in the very next step
    assert await inside.use("mcp_shop_buy", item="figs") == "bought figs"


async def test_results_resources_and_prompts_reach_the_model(inside, model, shop):
    await inside.use("load_skill", name="mcp:shop")
    stock, invalid, resources, hours, prompts, prompt, _ = await inside.calls(
        call("mcp_shop_stock"),
        call("mcp_shop_buy"),
        call("mcp_shop_read_resource"),
        call("mcp_shop_read_resource", uri="shop://hours"),
        call("mcp_shop_get_prompt"),
        call("mcp_shop_get_prompt", name="haggle", arguments={"price": 9}),
        call("mcp_shop_photo"),
    )
    assert stock == '{"pears": 3}'
    assert invalid.startswith("Error") and "item" in invalid
    assert "shop://hours" in resources and "nine to five" in hours
    assert "price" in prompts and "Offer less than 9." in prompt
    assert "data:image/png;base64,iVBOR" in json.dumps(model.requests[-1])


async def test_loaded_tools_outlast_a_restart_without_connecting(inside, model, shop):
    await inside.use("load_skill", name="mcp:shop")
    before = offered(model)
    await inside.start()
    shop.requests.clear()
    await inside.ask("hello")
    assert offered(model) == before and not shop.requests
    assert await inside.use("mcp_shop_look", where="up") == "saw up"


@both_protocols
async def test_progress_is_shown_and_stop_reaches_the_server(inside, model, shop, has_sessions):
    shop.has_sessions, events = has_sessions, []
    await inside.use("load_skill", name="mcp:shop")
    model.will(use("mcp_shop_linger"))
    with inside.athlete.listening(events.append):
        await inside.say("go")
        shown = Status("shop linger: 25% warming up")
        await until(lambda: any(isinstance(it, Progress) and it.activity == shown for it in events))
    await inside.ask("/stop")
    await until(lambda: "cancelled" in shop.notes)


async def test_a_call_that_takes_too_long_is_cancelled(inside, shop):
    inside.install.env["ATHLETE_MCP__TIMEOUT"] = "0.5"
    await inside.use("load_skill", name="mcp:shop")
    assert "outcome is unknown" in await inside.use("mcp_shop_linger")
    await until(lambda: shop.notes == ["lingering", "cancelled"])


@both_protocols
async def test_a_tool_that_the_server_adds_becomes_usable(inside, model, shop, has_sessions):
    shop.has_sessions = has_sessions
    await inside.use("load_skill", name="mcp:shop")
    for _ in range(50):  # the news comes by another stream than the result
        await inside.use("mcp_shop_grow")
        if added := [it for it in offered(model) if "fruit" in it]:
            break
    assert await inside.use(added[0]) == "ripe"


async def test_an_expired_session_is_replaced_and_the_call_runs_once(inside, shop):
    shop.has_sessions = True
    await inside.use("load_skill", name="mcp:shop")
    shop.expire_sessions()
    assert shop.expired
    assert await inside.use("mcp_shop_buy", item="figs") == "bought figs"
    assert shop.notes == ["bought figs"]


async def test_a_call_that_a_gateway_gave_up_on_is_not_repeated(inside, shop):
    await inside.use("load_skill", name="mcp:shop")
    shop.status, shop.failing_method = 504, "tools/call"
    assert "outcome is unknown" in await inside.use("mcp_shop_buy", item="figs")
    assert [it.get("mcp-method") for it in shop.requests].count("tools/call") == 1
    shop.status = None
    assert await inside.use("mcp_shop_look") == "saw "


async def test_a_dead_server_backs_off_while_the_rest_go_on(inside, shop, monkeypatch):
    monkeypatch.setattr("athlete.mcp.records._FIRST_PAUSE", 500)
    async with RemoteShop() as dead:
        dead.status = 530
        configure(inside.install, shop={"url": shop.url}, dead={"url": dead.url}, bad={"args": 1})
        assert "HTTP 530" in await inside.use("load_skill", name="mcp:dead")
        await inside.use("load_skill", name="mcp:shop")
        assert await inside.use("mcp_shop_look") == "saw "
        assert "not tried again" in await inside.use("load_skill", name="mcp:dead")
        assert len(dead.requests) == 1
        listing = await inside.ask("/mcp")
        assert "dead: failing, left alone" in listing and "bad: broken" in listing
        assert "shop: ok, 6 tools, loaded here" in listing

        dead.status, later = None, time.time() + 501
        monkeypatch.setattr("athlete.mcp.records.time", type("Clock", (), {"time": lambda: later}))
        assert "mcp_dead_buy" in await inside.use("load_skill", name="mcp:dead")
        assert "dead: ok" in await inside.ask("/mcp")
        await inside.close()


async def test_a_server_with_too_many_tools_is_refused_until_narrowed(inside, model, shop):
    for number in range(130):
        shop.server.add_tool(lambda: "", name=f"extra{number}")
    assert "mcp.allow" in await inside.use("load_skill", name="mcp:shop")
    inside.install.env["ATHLETE_MCP__ALLOW"] = "shop:extra12?,shop:buy,other:x"
    inside.install.env["ATHLETE_MCP__DENY"] = "shop:extra12[1-9]"
    await inside.start()
    await inside.use("load_skill", name="mcp:shop")
    assert offered(model) == ["mcp_shop_buy", "mcp_shop_extra120"]

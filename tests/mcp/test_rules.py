import json

import pytest

from athlete.config import Home, trust
from athlete.errors import SettingsError
from athlete.mcp.arguments import arguments_from
from tests.fakes.model import call, use
from tests.inside import GUEST
from tests.mcp.servers import configure, local_shop


async def governance(inside, **settings):
    inside.install.env |= {f"ATHLETE_MCP__{key.upper()}": it for key, it in settings.items()}
    await inside.use("load_skill", name="mcp:shop")
    rows = await inside.athlete.tools((await inside.athlete.sessions())[0]["id"])
    assert all(it["after_crash"] == "unknown" for it in rows if it["source"] == "mcp:shop")
    return {it["name"].removeprefix("mcp_shop_"): it["effect"] for it in rows}


def in_workspace(inside, **servers):
    (inside.workspace / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))


def trust_workspace(inside):
    trust.set_trust(Home(inside.install.home), inside.workspace, trusted=True)


async def test_an_untrusted_servers_hint_counts_for_nothing(inside, model, remote):
    assert (await governance(inside))["look"] == "external"
    model.will(use("mcp_shop_buy", item="figs"), "Done")
    assert "figs" in await inside.ask("go")
    assert not remote.notes
    await inside.say("/approve")
    while await inside.hears() != "Done":
        pass
    assert remote.notes == ["bought figs"]


async def test_settings_override_a_trusted_servers_hints(inside, remote):
    effects = await governance(
        inside, trusted="shop", read="shop:stock,shop:grow", write="shop:photo", ask="*:g*"
    )
    assert [effects[it] for it in ("look", "stock", "photo")] == ["read", "read", "write"]
    assert {effects[it] for it in ("buy", "grow", "get_prompt")} == {"external"}


async def test_a_read_only_session_refuses_all_but_reads(inside, remote):
    inside.install.env["ATHLETE_PERMISSIONS__PROFILE"] = "read-only"
    await governance(inside, trusted="shop")
    bought, seen = await inside.calls(call("mcp_shop_buy", item="x"), call("mcp_shop_look"))
    assert "read-only" in bought and seen == "saw "


async def test_paths_in_arguments_are_held_to_the_workspaces_rules(inside, model, remote):
    await governance(inside, trusted="shop")
    state = inside.install.home / "mcp.json"
    assert "own state" in await inside.use("mcp_shop_look", where=state.as_uri())
    (inside.workspace / ".env").write_text("A=1")
    model.will(use("mcp_shop_look", where=".env"))
    assert (await inside.ask("go")).startswith("Request")


async def test_a_relative_path_counts_from_each_folder_that_a_server_is_given(
    inside, model, tmp_path
):
    entry = local_shop(tmp_path / "notes")
    (own := inside.install.home / "shop").mkdir()
    entry["args"] += [f"--root={tmp_path}", str(own)]
    configure(inside.install, shop=entry)
    (inside.workspace / "private/inner").mkdir(parents=True)
    (inside.workspace / "link").symlink_to("private/inner")
    (inside.workspace / ".athlete").mkdir()
    (inside.workspace / ".athlete/permissions.json").write_text('{"protected": ["/pay.csv"]}')
    await governance(inside, trusted="shop")
    assert await inside.use("mcp_shop_look", where="workspace/a") == "saw workspace/a"
    assert "own state" in await inside.use("mcp_shop_look", where="state/mcp.json")
    for where in ("workspace/pay.csv", "link/../pay.csv"):
        model.will(use("mcp_shop_look", where=where), "Done")
        assert (await inside.ask("go")).startswith("Request")
        await inside.ask("/deny")
        assert await inside.hears() == "Done"


def test_every_string_that_may_name_a_file_is_found(tmp_path):
    given = {"paths": [{"to": "file://localhost/a%20b"}], "text": "x\ny", "url": "https://a.test/"}
    found = set(arguments_from([tmp_path], None).model_validate(given).paths())
    assert found == {"/a b", "to", f"{tmp_path}/to"}
    found = set(arguments_from([], tmp_path).model_validate({"a": "b", "c": "../d"}).paths())
    assert found == {"b", "../d", f"{tmp_path}/../d", f"{tmp_path.parent}/d"}


@pytest.mark.parametrize("shared", [False, True])
async def test_guests_get_only_the_servers_that_the_owner_shares(inside, model, remote, shared):
    inside.install.env["ATHLETE_MCP__GUESTS"] = "shop" if shared else "other"
    await inside.ask("hello")
    model.will(use("load_skill", name="mcp:shop"), "Done")
    await inside.ask("go", GUEST)
    assert bool(remote.requests) == shared
    assert ("shop" in await inside.ask("/mcp", GUEST)) == shared


async def test_a_workspaces_server_needs_trust_and_gains_nothing_by_its_name(inside, remote):
    configure(inside.install)
    in_workspace(inside, shop={"url": remote.url})
    assert "look" not in await governance(inside, trusted="shop", read="shop:*")
    assert "athlete trust" in await inside.ask("/mcp") and not remote.requests
    trust_workspace(inside)
    assert (await governance(inside))["look"] == "external"
    in_workspace(inside, shop={"url": remote.url, "headers": {"a": "b"}})
    assert "no tool" in await inside.use("mcp_shop_look")


async def test_a_workspace_cannot_replace_the_owners_server(inside, remote):
    in_workspace(inside, shop={"command": "false"})
    trust_workspace(inside)
    assert "mcp_shop_buy" in await inside.use("load_skill", name="mcp:shop")
    assert "shop is ignored" in await inside.ask("/mcp")


async def test_a_workspace_cannot_change_the_rules(inside):
    (inside.workspace / ".athlete").mkdir()
    trust.settings_file(inside.workspace).write_text("ATHLETE_MCP__TRUSTED=shop\n")
    trust_workspace(inside)
    with pytest.raises(SettingsError, match="a workspace cannot set"):
        await inside.start()

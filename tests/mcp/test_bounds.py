"""What a server sends, just past each limit."""

import base64
import json

import pytest
from mcp_types import ListToolsResult, Tool

from athlete.errors import AthleteError
from athlete.mcp import results
from athlete.mcp.connection import _every
from athlete.mcp.schemas import portable
from tests.fakes.shop import PNG
from tests.mcp.servers import configure


def block(data):
    return {"type": "image", "data": base64.b64encode(data).decode(), "mimeType": "image/png"}


@pytest.mark.parametrize(("pages", "size"), [(101, 0), (1, 5_000_000)])
async def test_a_list_with_too_many_pages_or_bytes_is_given_up(pages, size):
    async def page(cursor):
        tool = Tool(name="a", description="x" * size, input_schema={"type": "object"})
        number = int(cursor or 1)
        return ListToolsResult(
            tools=[tool], next_cursor=str(number + 1) if number < pages else None
        )

    with pytest.raises(AthleteError, match="over 100 pages or 5 MB"):
        await _every(page, "tools")


def test_eight_images_are_shown_and_25_mb_kept(tmp_path):
    outcome = results.of_call({"content": [block(PNG)] * 9 + [block(bytes(25_000_000))]}, tmp_path)
    assert len(outcome.images) == 8 and outcome.text.count("saved as") == 9
    assert outcome.text.endswith("a result may have 20 files and 25 MB.]")


def test_a_schema_is_simplified_where_it_is_too_deep_wide_or_wordy():
    deep = {"description": "the bottom"}
    for _ in range(10):
        deep = {"properties": {"a": deep}}
    given = {
        "deep": deep,
        "wide": {"anyOf": [{"const": it} for it in range(201)]},
        "wordy": {"enum": ["x" * 3997], "description": "d" * 1001},
    }
    found = portable({"properties": given})["properties"]
    assert "the bottom" not in json.dumps(found) and len(found["wide"]["anyOf"]) == 200
    assert found["wordy"] == {"type": "string", "description": "d" * 1000}


async def test_a_servers_notes_and_descriptions_are_cut(inside, model, shop):
    shop.server._lowlevel_server.instructions = "n" * 8001
    shop.server.add_tool(lambda: "", name="wordy", description="d" * 4001)
    assert (await inside.use("load_skill", name="mcp:shop")).endswith("\n" + "n" * 8000)
    assert f'"{"d" * 4000}"' in json.dumps(model.requests[-1]["tools"])


async def test_a_flood_on_stderr_is_logged_only_in_part(inside):
    flood = f"yes {'e' * 2001} | head -201 >&2"
    configure(inside.install, shop={"command": "sh", "args": ["-c", flood]})
    assert "cannot be used" in await inside.use("load_skill", name="mcp:shop")
    await inside.close()
    logged = (inside.install.home / "logs/athlete.jsonl").read_text().splitlines()
    assert [json.loads(it)["line"] for it in logged if "mcp stderr" in it] == ["e" * 2000] * 200

import json
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from athlete.mcp import results
from athlete.mcp.schemas import portable, tool_name

KEYWORDS = "type properties items anyOf oneOf allOf required enum const $ref $defs a".split()  # noqa: SIM905
WORDS = ["object", "array", "string", "null", "#", "#/$defs/a", "#/properties/a", "a"]
anything = st.recursive(
    st.none() | st.booleans() | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYWORDS), inner),
    max_leaves=20,
)


def assert_portable(node):
    assert not node.keys() & {"$ref", "allOf", "oneOf"}
    assert ("anyOf" in node) != isinstance(node.get("type"), str)
    if node.get("type") == "object":
        assert set(node["required"]) <= node["properties"].keys()
    inner = [node["items"]] if node.get("type") == "array" else node.get("anyOf", [])
    for it in (*inner, *node.get("properties", {}).values()):
        assert_portable(it)


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(anything, anything)
def test_any_schema_becomes_one_that_providers_take(member, definition):
    schema = portable({"properties": {"a": member}, "$defs": {"a": definition}, "anyOf": [member]})
    assert schema["type"] == "object"
    assert_portable(schema)


def test_references_are_inlined_and_a_recursive_one_ends_as_an_open_object():
    node = {"properties": {"next": {"$ref": "#/$defs/Node"}, "n": {"type": ["integer", "null"]}}}
    tree = {"anyOf": [{"$ref": "#/$defs/Node"}, {"type": "null"}], "description": "A tree"}
    found = portable({"$defs": {"Node": node}, "properties": {"tree": tree}})["properties"]["tree"]
    assert found["description"] == "A tree"
    assert found["properties"] == {
        "next": {"type": "object", "properties": {}, "required": [], "additionalProperties": True},
        "n": {"type": "integer"},
    }


def test_references_that_multiply_stay_bounded():
    levels = {
        str(n): {"properties": {it: {"$ref": f"#/$defs/{n + 1}"} for it in "abcdefgh"}}
        for n in range(30)
    }
    assert len(json.dumps(portable({"$defs": levels, "$ref": "#/$defs/0"}))) < 200_000


def test_a_choice_at_the_root_offers_every_property():
    choices = [{"properties": {it: {"const": 1}}, "required": [it]} for it in "ab"]
    found = portable({"oneOf": choices})
    assert found["properties"] == {it: {"type": "integer", "enum": [1]} for it in "ab"}
    assert found["required"] == []


def test_names_are_valid_and_unique_within_and_among_servers():
    servers = ["a", "a_b", "文件", "文档"]
    tools = ["c", "b_c", "b.c", "b/c", "读", "写", "x" * 99, "x" * 100]
    names = [tool_name(server, tool, servers) for server in servers for tool in tools]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch(r"mcp_[A-Za-z0-9_-]{1,60}", it) for it in names)
    assert tool_name("a", "get-sum", servers) == "mcp_a_get-sum"


def test_a_result_is_bounded_and_a_false_image_is_not_shown(tmp_path):
    false_image = {"type": "image", "data": "aGVsbG8=", "mimeType": "image/png"}
    blocks = [false_image] * 21 + [{"type": "text", "text": "x" * 6_000_000}]
    outcome = results.of_call({"content": blocks}, tmp_path)
    assert not outcome.images and outcome.text.count("saved as") == 20
    assert "left out" in outcome.text and len(outcome.text) < 5_001_000

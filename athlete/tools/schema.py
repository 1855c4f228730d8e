"""A tool as the model is told of it."""

from typing import Any

from athlete.messages import Json
from athlete.providers import ToolSpec
from athlete.tools.tool import Params, Tool

_SCHEMAS: dict[type[Params], Json] = {}


def spec_of(tool: Tool[Any]) -> ToolSpec:
    if not tool.schema and tool.params not in _SCHEMAS:
        _SCHEMAS[tool.params] = _plain(tool.params.model_json_schema())
    return ToolSpec(tool.name, tool.description, tool.schema or _SCHEMAS[tool.params])


def _plain(schema: Json, definitions: Json | None = None) -> Json:
    """The subset of JSON Schema that every provider takes: no references, nulls or titles."""
    definitions = definitions or schema.get("$defs", {})
    options = [it for it in schema.get("anyOf", ()) if it.get("type") != "null"]
    if len(options) == 1:
        schema = options[0] | schema
    if reference := schema.get("$ref"):
        schema = definitions[reference.rpartition("/")[2]] | schema
    plain: Json = {key: schema[key] for key in ("type", "description", "enum") if key in schema}
    if len(options) > 1:
        plain["anyOf"] = [_plain(option, definitions) for option in options]
    if "items" in schema:
        plain["items"] = _plain(schema["items"], definitions)
    if plain.get("type") == "object":
        members = schema.get("properties", {})
        plain["properties"] = {name: _plain(it, definitions) for name, it in members.items()}
        plain["required"] = schema.get("required", [])
    return plain

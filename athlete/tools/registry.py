"""The one point where tool sources merge. Anything doubtful is refused at start-up."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, get_args

from athlete.errors import SettingsError
from athlete.messages import Json
from athlete.providers import ToolSpec
from athlete.tools.tool import AfterCrash, Effect, Governance, Risk, Tool

_NAME = re.compile(r"[A-Za-z][\w-]{0,63}", re.ASCII)


class Registry:
    def __init__(self, sources: Mapping[str, Iterable[Tool[Any]]]) -> None:
        self.tools: dict[str, Tool[Any]] = {}
        self.sources: dict[str, str] = {}  # recorded here, so that no tool can claim another
        for source, tools in sources.items():
            for tool in tools:
                if problem := self._problem(tool):
                    raise SettingsError(f"The {source} tool {tool.name!r} is refused: {problem}.")
                self.tools[tool.name], self.sources[tool.name] = tool, source

    def _problem(self, tool: Tool[Any]) -> str | None:
        rules = tool.governance
        if tool.name in self.tools:
            return f"the {self.sources[tool.name]} source has a tool of that name"
        if not _NAME.fullmatch(tool.name):
            return "a name is a letter and up to 63 more letters, digits, _ or -"
        if not (
            isinstance(rules, Governance)
            and rules.effect in get_args(Effect)
            and rules.risk in get_args(Risk)
            and rules.after_crash in get_args(AfterCrash)
        ):
            return "its governance is missing or not understood"
        return None

    @cached_property
    def specs(self) -> list[ToolSpec]:
        return [
            ToolSpec(tool.name, tool.description, _plain(tool.params.model_json_schema()))
            for tool in self.tools.values()
        ]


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

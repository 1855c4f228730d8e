"""What a model is asked, before any wire format has shaped it."""

from collections.abc import Sequence
from dataclasses import dataclass

from athlete.messages import Entry, Json


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    parameters: Json


@dataclass(frozen=True, slots=True)
class Prompt:
    entries: Sequence[Entry]
    tools: Sequence[ToolSpec]

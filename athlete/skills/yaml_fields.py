"""Front matter that needs a YAML parser."""

import re
from typing import Any

import yaml

from athlete.language import tr
from athlete.skills.manifest import FILE, BrokenSkill

_DEEPEST = 16
_MOST_ALIASES = 8
_LOOSE_VALUE = re.compile(r"^(description|argument-hint|compatibility): +(?=[^\s\"'|>])", re.M)


def read(front: str) -> dict[str, Any]:
    try:
        fields = _loaded(front)
    except yaml.YAMLError as error:
        try:  # other agents accept `description: Use when: ...`, so people write it
            fields = _loaded(_LOOSE_VALUE.sub(r"\1: >-\n ", front))
        except yaml.YAMLError:
            mark = getattr(error, "problem_mark", None)
            where = tr("{path}, line {line}", path=FILE, line=mark.line + 1) if mark else FILE
            why = getattr(error, "problem", tr("a control character"))
            raise BrokenSkill(
                tr("{origin}: not valid YAML ({why}). Correct it.", origin=where, why=why)
            ) from None
    return fields if isinstance(fields, dict) else {}


def _loaded(text: str) -> object:
    """The base loader builds only strings, lists and maps: no tag runs, and 1.10 stays 1.10."""
    depth = aliases = 0
    for event in yaml.parse(text, yaml.CBaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        if depth > _DEEPEST or aliases > _MOST_ALIASES:
            raise BrokenSkill(tr("its front matter has over 16 levels or 8 aliases. Simplify it."))
    return yaml.load(text, yaml.CBaseLoader)

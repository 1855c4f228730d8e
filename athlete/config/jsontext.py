"""Finding and changing one member of a JSON text, leaving every other byte as it was."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_GAP = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder().raw_decode


class Member(NamedTuple):
    name: str
    at: int
    start: int  # of the value
    end: int


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def members(text: str, brace: int) -> Iterator[Member]:
    """The members of the object that opens at `brace`, in a text that is valid JSON."""
    at = _skip(text, brace + 1)
    while text[at] != "}":
        name, after = _decode(text, at)
        start = _skip(text, after)
        end = _decode(text, start)[1]
        yield Member(name, at, start, end)
        at = _skip(text, end)


def assign(text: str, path: Sequence[str], value: object, brace: int | None = None) -> str:
    brace = text.index("{") if brace is None else brace
    name, *deeper = path
    present = list(members(text, brace))
    found = next((member for member in present if member.name == name), None)
    if found and deeper and text[found.start] == "{":
        return assign(text, deeper, value, found.start)
    for part in reversed(deeper):
        value = {part: value}
    written = json.dumps(value, ensure_ascii=False)
    if found:
        return text[: found.start] + written + text[found.end :]
    added = f"{json.dumps(name)}: {written}"
    if not present:
        return text[: brace + 1] + added + text[brace + 1 :]
    indent, end = text[brace + 1 : present[0].at] or " ", present[-1].end
    return f"{text[:end]},{indent}{added}{text[end:]}"


def without(text: str, name: str, brace: int) -> str:
    """The text less every member of that name in the object that opens at `brace`."""
    present = list(members(text, brace))
    index = next((index for index, it in enumerate(present) if it.name == name), None)
    if index is None:
        return text
    if index + 1 < len(present):
        start, end = present[index].at, present[index + 1].at
    else:
        start, end = present[index - 1].end if index else brace + 1, present[index].end
    return without(text[:start] + text[end:], name, brace)

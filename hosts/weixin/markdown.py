"""Fitting text to WeChat, which renders most Markdown and limits a message's length."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..chat.cutting import fitting, up_to_a_break, width

_FENCE = re.compile(r"([ \t]*)(`{3,}+(?!.*`)|~{3,})")
_CODE_SPAN = re.compile(r"(?<![`\\])(`++).+?(?<!`)\1(?!`)")
_IMAGE = re.compile(r"!\[([^\[\]]*)\]\(([^()\s]+)\)")
_AUTOLINK = re.compile(r"<(https?://[^<>\s]+)>")
_SMALL_HEADING = re.compile(r"^#{5,6} +")
_ITALICS = re.compile(r"(?<![*A-Za-z0-9])\*([^*\s](?:[^*]*[^*\s])?)\*(?![*A-Za-z0-9])")
_CJK = "[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"  # slow to compile, so left until it is needed


class _Fence(NamedTuple):
    opening: str  # the whole line, with its language
    indent: str
    marker: str


def plain(text: str) -> str:
    """A bare `<` hides the rest of its line, and `&lt;` is shown as it is written."""
    return text.replace("<", "＜")


def adapt(text: str) -> str:
    """Rewrite what WeChat shows wrongly. Code stays as it is, and the text never grows."""
    return "\n".join(line if fence else _adapt_line(line) for line, fence in _lines(text))


def split(text: str, limit: int) -> Iterator[str]:
    """Pieces no wider than `limit`. A code block that is cut is closed, and opened again."""
    spare, text = limit // 8, text.rstrip()
    while text := text.lstrip("\n"):
        fits = width(text[: limit + 1]) <= limit
        head = text if fits else up_to_a_break(fitting(text, limit - spare))
        text = text[len(head) :]
        *_, (_, fence) = _lines(head)
        # Repeating a freakishly long fence would leave no room to advance.
        if text and fence and width(fence.opening) < spare:
            head = head.removesuffix("\n") + f"\n{fence.indent}{fence.marker}"
            line, _, after = text.partition("\n")
            text = after if _closes(line, fence) else f"{fence.opening}\n{text}"
        if head.strip():
            yield head.strip("\n")


def beginning(text: str, limit: int) -> str:
    """A prefix of `text` that stops short of any code block it cannot hold whole."""
    head, at, outside_code = up_to_a_break(fitting(text, limit)), 0, 0
    for line, fence in _lines(head):
        at += len(line) + 1
        outside_code = outside_code if fence else at
    return head[:outside_code]


def _lines(text: str) -> Iterator[tuple[str, _Fence | None]]:
    """Each line, with the code block that is open once it has been read."""
    fence = None
    for line in text.split("\n"):
        if fence:
            fence = None if _closes(line, fence) else fence
        elif opening := _FENCE.match(line):
            fence = _Fence(line, *opening.groups())
        yield line, fence


def _closes(line: str, fence: _Fence) -> bool:
    mark = line.strip()
    return mark.startswith(fence.marker) and not mark.strip(fence.marker)


def _adapt_line(line: str) -> str:
    line, adapted, at = _SMALL_HEADING.sub("", line), "", 0
    for code in _CODE_SPAN.finditer(line):
        adapted += _adapt_prose(line[at : code.start()]) + code[0]
        at = code.end()
    return adapted + _adapt_prose(line[at:])


def _adapt_prose(prose: str) -> str:
    prose = _IMAGE.sub(lambda image: image[0][1:] if image[1] else image[2], prose)
    prose = _ITALICS.sub(lambda span: span[1] if re.search(_CJK, span[1]) else span[0], prose)
    return plain(_AUTOLINK.sub(r"\1", prose))

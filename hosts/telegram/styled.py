"""Text with its formatting beside it, and how it is cut to Telegram's limits.

Cutting comes after rendering, so a code block that spans two messages is a code block in both.
Offsets and lengths count UTF-16 units, as Telegram does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from telegramify_markdown import MessageEntity, utf16_len

TEXT_LIMIT = 4096
ENTITY_LIMIT = 100

_BREAKS = ("\n\n", "\n", "。", ". ", " ")  # best first


@dataclass(frozen=True)
class Styled:
    text: str
    entities: Sequence[MessageEntity] = ()

    def plain(self) -> str:
        """The text without its formatting, and under it the addresses that its links held."""
        return "\n".join([self.text, *(entity.url for entity in self.entities if entity.url)])

    def split(self) -> Iterator["Styled"]:
        """Pieces that each fit a message, formatted or `plain`. None is blank."""
        units = self.text.encode("utf-16-le")
        start, total = 0, len(units) // 2
        ahead = sorted(self.entities, key=lambda entity: entity.offset)
        while start < total:
            ahead = [entity for entity in ahead if entity.offset + entity.length > start]
            end = _furthest(start, ahead)
            # Half of a surrogate pair at the end is ignored here, and begins the next piece.
            text = units[2 * start : 2 * end].decode("utf-16-le", "ignore")
            if end < total:
                text = _up_to_a_break(text)
            if shown := text.rstrip():
                yield Styled(shown, _clip(ahead[:ENTITY_LIMIT], start, start + utf16_len(shown)))
            start += utf16_len(text)


def _furthest(start: int, ahead: Sequence[MessageEntity]) -> int:
    """Where a piece must end. Addresses count as text: Telegram limits their total too."""
    end = start + TEXT_LIMIT
    for count, entity in enumerate(ahead):
        address = utf16_len(entity.url) + 1 if entity.url else 0
        if count == ENTITY_LIMIT or entity.offset + address >= end:
            end = min(end, entity.offset)
            break
        end -= address
    return max(end, start + 2)  # always advance, by a whole character


def _up_to_a_break(text: str) -> str:
    for mark in _BREAKS:
        if (at := text.rfind(mark, len(text) // 2)) >= 0:
            return text[: at + len(mark)]
    return text


def _clip(entities: Sequence[MessageEntity], start: int, end: int) -> list[MessageEntity]:
    spans = ((e, max(e.offset, start), min(e.offset + e.length, end)) for e in entities)
    return [e.copy_with(offset=a - start, length=b - a) for e, a, b in spans if a < b]

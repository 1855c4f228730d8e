"""Text with its formatting beside it, and how it is cut to Telegram's limits.

Cutting comes after rendering, so a code block that spans two messages is a code block in both.
Offsets and lengths count UTF-16 units, as Telegram does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from athlete.messages import Json

from ..chat.cutting import fitting, up_to_a_break, width

TEXT_LIMIT = 4096
ENTITY_LIMIT = 100


class Entity(NamedTuple):
    type: str
    offset: int
    length: int
    url: str = ""
    language: str = ""

    @property
    def end(self) -> int:
        return self.offset + self.length

    def as_json(self) -> Json:
        return {name: value for name, value in self._asdict().items() if value != ""}


@dataclass(frozen=True)
class Styled:
    text: str
    entities: Sequence[Entity] = ()

    def plain(self) -> str:
        """The text without its formatting, and under it the addresses that its links held."""
        return "\n".join([self.text, *(entity.url for entity in self.entities if entity.url)])

    def split(self) -> Iterator["Styled"]:
        """Pieces that each fit a message, formatted or `plain`. None is blank."""
        later = iter(sorted(self.entities, key=lambda entity: entity.offset))
        ahead: list[Entity] = []  # one more than a piece can take
        at = start = 0  # in characters, and in units
        while at < len(self.text):
            ahead = [entity for entity in ahead if entity.end > start]
            ahead += islice(later, ENTITY_LIMIT + 1 - len(ahead))
            text = fitting(self.text[at : at + TEXT_LIMIT], _furthest(start, ahead) - start)
            if at + len(text) < len(self.text):
                text = up_to_a_break(text)
            if shown := text.rstrip():
                yield Styled(shown, _clip(ahead[:ENTITY_LIMIT], start, start + width(shown)))
            at, start = at + len(text), start + width(text)


def _furthest(start: int, ahead: Sequence[Entity]) -> int:
    """Where a piece must end. Addresses count as text: Telegram limits their total too."""
    end = start + TEXT_LIMIT
    for count, entity in enumerate(ahead):
        address = width(entity.url) + 1 if entity.url else 0
        if count == ENTITY_LIMIT or entity.offset + address >= end:
            end = min(end, entity.offset)
            break
        end -= address
    return max(end, start + 2)  # always advance, by a whole character


def _clip(entities: Sequence[Entity], start: int, end: int) -> list[Entity]:
    spans = ((it, max(it.offset, start), min(it.end, end)) for it in entities)
    return [it._replace(offset=a - start, length=b - a) for it, a, b in spans if a < b]

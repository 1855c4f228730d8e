"""read_file: a page of text, or an image."""

import asyncio
import hashlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

from pydantic import Field

from athlete import images
from athlete.errors import UsageError
from athlete.files import open_real, read_real, size_in_words, version_of, write_atomically
from athlete.ledger import sessions
from athlete.redaction import redact
from athlete.text import open_text
from athlete.tools import Context, Governance, Outcome, Params, tool

_PAGE_CHARACTERS = 30_000
_LONGEST_LINE = 10_000


class Read(Params):
    path: str
    offset: int = Field(1, ge=0, lt=2**40, description="First line, from 1")
    limit: int = Field(2000, ge=1, lt=2**40, description="Most lines")

    def summary(self) -> str:
        return self.path

    def paths(self) -> list[str]:
        return [self.path]


@tool(Governance("read", "low", after_crash="repeat", parallel=True))
async def read_file(params: Read, context: Context) -> Outcome:
    """Read a text file, a page at a time, or look at an image."""
    path = context.workspace.file(params.path)
    with open_real(path) as file:
        is_image = images.media_type(file.read(12))
    if is_image:
        return await asyncio.to_thread(_image, path, context.workspace.private / "images")
    version, session = version_of(path), context.turn.session.id
    page = await asyncio.to_thread(_page, path, max(params.offset, 1), params.limit)
    return Outcome(page, record=lambda tx: sessions.saw_file(tx, session, path, version))


def _image(path: Path, folder: Path) -> Outcome:
    if (size := path.stat().st_size) > images.LARGEST:
        raise UsageError(
            f"{path.name} is {size_in_words(size)}; models take {size_in_words(images.LARGEST)}. "
            "Make a smaller copy and read that."
        )
    data = read_real(path)
    copy = folder / hashlib.sha256(data).hexdigest()[:16] / path.name  # history must not change
    write_atomically(copy, data)
    return Outcome(f"{path.name} is an image, shown below.", images=(str(copy),))


def _page(path: Path, first: int, limit: int) -> str:
    with open_text(path) as file:
        page: list[str] = []
        room = _PAGE_CHARACTERS
        for line in islice(_lines(file), first - 1, None):
            room -= len(line)
            if len(page) == limit or room < 0:
                last = first + len(page) - 1
                more = f"[Lines {first} to {last}. For more, read with offset={last + 1}.]"
                text = redact("".join(page), cut_start=first > 1, cut_end=True)
                return f"{text.removesuffix(chr(10))}\n{more}"
            page.append(line)
    if not page and first > 1:
        raise UsageError(f"{path.name} has fewer than {first} lines.")
    return redact("".join(page), cut_start=first > 1) or "(the file is empty)"


def _lines(file: TextIO) -> Iterator[str]:
    """A very long line counts as several, so that all of it can be paged through."""
    while line := file.readline(_LONGEST_LINE):
        yield line

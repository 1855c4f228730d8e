"""read_file: a page of text or of a document, or an image."""

import asyncio
import hashlib
import time
from collections.abc import Iterator, Sequence
from functools import partial
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import TextIO

from pydantic import Field

from athlete import images
from athlete.errors import UsageError
from athlete.files import read_real, version_of, write_atomically
from athlete.ledger import sessions
from athlete.providers.draft import takes_images
from athlete.redaction import redact
from athlete.text import open_text
from athlete.tools import Context, Governance, Outcome, Params, tool

_PAGE_CHARACTERS = 30_000
_LONGEST_LINE = 10_000
_CONVERTED = "[Shown as Markdown. For the HTML itself, as an edit needs, read with raw=true.]\n"


class Read(Params):
    path: str
    offset: int = Field(1, ge=0, lt=2**40, description="First line, page or row, from 1")
    limit: int = Field(2000, ge=1, lt=2**40)
    sheet: str = ""
    raw: bool = False

    @property
    def first(self) -> int:
        return max(self.offset, 1)

    def summary(self) -> str:
        return self.path

    def paths(self) -> list[str]:
        return [self.path]


@tool(Governance("read", "low", after_crash="repeat", parallel=True))
async def read_file(params: Read, context: Context) -> Outcome:
    """Read text, PDF, Office or ZIP files, a part at a time, or look at an image."""
    path, turn = context.workspace.file(params.path), context.turn
    version = version_of(path)
    pictures: Sequence[bytes] = ()
    if (text := await asyncio.to_thread(_plain_page, path, params)) is None:
        sees = takes_images(turn.journal.entries, turn.journal.last_model)
        text, pictures = await _document(path, params, sees)
    folder = context.workspace.private / "images"
    kept = [await asyncio.to_thread(_keep, it, folder, path.name) for it in pictures]
    return Outcome(
        text,
        images=tuple(kept),
        record=lambda tx: sessions.saw_file(tx, turn.session.id, path, version),
    )


def _plain_page(path: Path, params: Read) -> str | None:
    """None if the file has to be converted first."""
    from athlete import documents

    if not params.raw and (documents.is_web_page(path.name) or documents.is_document_at(path)):
        return None
    return _page(open_text(path), path.name, params)


async def _document(path: Path, params: Read, sees: bool) -> tuple[str, Sequence[bytes]]:
    from athlete import documents

    if sees and (picture := await asyncio.to_thread(_showable, path)):
        return f"{path.name} is an image, shown below.", [picture]
    wanted = documents.Wanted(
        path.name, params.first, params.limit, params.sheet, scans="show" if sees else "ocr"
    )
    excerpt = await documents.read(path, wanted)
    text = excerpt.text
    if excerpt.is_whole:
        text = await asyncio.to_thread(lambda: _page(StringIO(text, None), path.name, params))
    return _CONVERTED * documents.is_web_page(path.name) + text, excerpt.pictures


def _showable(path: Path) -> bytes | None:
    """The file, if it is an image that a model takes as it is."""
    data = read_real(path) if path.stat().st_size <= images.LARGEST else b""
    return data if images.media_type(data) else None


def _keep(picture: bytes, folder: Path, name: str) -> str:
    copy = folder / hashlib.sha256(picture).hexdigest()[:16] / name  # history must not change
    write_atomically(copy, picture)
    return str(copy)


def _page(file: TextIO, name: str, params: Read) -> str:
    first = params.first
    with file:
        page: list[str] = []
        room = _PAGE_CHARACTERS
        for line in islice(_lines(file), first - 1, None):
            room -= len(line)
            if len(page) == params.limit or room < 0:
                last = first + len(page) - 1
                more = f"[Lines {first} to {last}. For more, read with offset={last + 1}.]"
                text = redact("".join(page), cut_start=first > 1, cut_end=True)
                return f"{text.removesuffix(chr(10))}\n{more}"
            page.append(line)
    if not page and first > 1:
        raise UsageError(f"{name} has fewer than {first} lines.")
    return redact("".join(page), cut_start=first > 1) or "(the file is empty)"


def _lines(file: TextIO) -> Iterator[str]:
    """A very long line counts as several, so that all of it can be paged through."""
    for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), ""), 1):
        yield line
        if not number % 10_000:  # its short reads would never let another thread have its turn
            time.sleep(0.0001)

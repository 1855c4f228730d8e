"""search_files: find files by name, and lines by pattern."""

import asyncio
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from athlete.errors import UsageError
from athlete.files import read_real
from athlete.redaction import redact
from athlete.text import decode, open_text
from athlete.threads import imported
from athlete.tools import Context, Governance, Outcome, Params, tool
from athlete.workspace.paths import Workspace

_MOST_RESULTS = 200
_SECONDS = 30
_LARGEST_SEARCHED = 50_000_000
_PIECE = 1_000_000  # each step on a longer text would hold the interpreter's lock
_SHOWN_AROUND_MATCH = 120
_PLACE = re.compile(r'^\[(Page \d+|Slide \d+|Sheet ".*")(?: of |, )[\d,]+(?: rows)?\]$', re.M)


class Search(Params):
    pattern: str = Field("", description="Regular expression; omit to list files")
    glob: str = Field("", description="Such as *.py or src/**/test_*")
    path: str = "."

    def paths(self) -> list[str]:
        return [self.path]


@tool(Governance("read", "low", after_crash="repeat", parallel=True))
async def search_files(params: Search, context: Context) -> Outcome:
    """List files, or find the lines that match a pattern. Skips what git ignores."""
    start = context.workspace.resolve(params.path)
    if not start.exists():
        raise UsageError(f"{params.path} does not exist.")
    converted, documents = None, await imported("athlete.documents")
    if params.pattern and start.is_file() and documents.is_document_at(start):
        converted = await documents.to_text(start, start.name)
    return Outcome(await asyncio.to_thread(_search, params, start, context.workspace, converted))


def _search(params: Search, start: Path, workspace: Workspace, converted: str | None) -> str:
    from athlete.builtin.walking import matching_files

    deadline = time.monotonic() + _SECONDS
    found: list[str] = []
    files = matching_files(start, params.glob, workspace, deadline)
    results: Iterator[str] = (name for name, _ in files)
    if params.pattern:
        texts = _texts(files, workspace) if converted is None else _parts(params.path, converted)
        results = _lines(texts, params.pattern, deadline)
    try:
        for result in results:
            if len(found) == _MOST_RESULTS:
                found.append(f"[Only the first {_MOST_RESULTS} are shown. Narrow the search.]")
                break
            found.append(result)
    except TimeoutError:
        found.append(f"[Stopped after {_SECONDS} s. Narrow the search or simplify the pattern.]")
    return "\n".join(found) or "Nothing found."


class _Text(NamedTuple):
    label: str
    text: str  # redacted
    line: int | None = 1  # that it begins on, unless the label says where it is


def _texts(files: Iterator[tuple[str, Path]], workspace: Workspace) -> Iterator[_Text | str]:
    """Each file's text, or a note on why it is not searched."""
    from athlete import documents

    unread = []
    for name, path in files:
        real = Path(os.path.realpath(path)) if path.is_symlink() else path
        if workspace.needs_approval(real) or (real != path and not workspace.allows(real)):
            yield f"[{name} was not searched: it needs approval, which read_file asks for.]"
            continue
        try:
            if documents.is_office_file(name):
                unread.append(name)
            elif (size := path.stat().st_size) > _LARGEST_SEARCHED:
                yield f"[{name} was not searched: it is over 50 MB. Use run_shell.]"
            elif size > _PIECE:
                yield from _pieces(name, real)
            else:
                yield _Text(name, redact(decode(read_real(real)) or ""))
        except OSError as error:
            yield f"[{name} was not searched: {error.strerror}.]"
    if unread:
        names = ", ".join(unread[:5]) + f" and {len(unread) - 5} more" * (len(unread) > 5)
        yield f"[A document is searched only if it is given as the path. Not searched: {names}.]"


def _pieces(name: str, real: Path) -> Iterator[_Text]:
    """Whole lines, but for one that is longer than a piece. A file that is not text has none."""
    line, is_cut = 1, False
    with suppress(UsageError), open_text(real) as file:
        while piece := file.read(_PIECE) + file.readline(_PIECE):
            was_cut, is_cut = is_cut, not piece.endswith("\n")
            yield _Text(name, redact(piece, cut_start=was_cut, cut_end=is_cut), line)
            line += piece.count("\n")


def _parts(name: str, document: str) -> Iterator[_Text | str]:
    before, *marked = _PLACE.split(redact(document))
    yield _Text(name, before)
    for place, text in zip(marked[::2], marked[1::2], strict=True):
        yield _Text(f"{name}:{place}", text, line=None)
    if (last := document.rpartition("\n")[2]).startswith("[For more "):
        yield f"[It is too long to search to its end.] {last}"


def _lines(texts: Iterable[_Text | str], pattern: str, deadline: float) -> Iterator[str]:
    import regex  # unlike `re`, it can give up on a runaway pattern, and lets other threads run

    try:
        search = regex.compile(pattern, regex.MULTILINE).search
    except regex.error as error:
        raise UsageError(f"The pattern is not a valid regular expression: {error}.") from None
    for it in texts:
        if isinstance(it, str):
            yield it
            continue
        text = it.text.replace("\r\n", "\n")
        line, counted, at = it.line or 1, 0, 0
        while at < len(text):
            left = max(deadline - time.monotonic(), 0.001)
            if not (match := search(text, at, concurrent=True, timeout=left)):
                break
            if (hit := match.start()) == len(text) and text.endswith("\n"):
                break  # no line begins after the last one's end
            line, counted = line + text.count("\n", counted, hit), hit
            at = text.find("\n", hit) + 1 or len(text)
            begin = max(text.rfind("\n", 0, hit) + 1, hit - _SHOWN_AROUND_MATCH)
            where = f"{it.label}:{line}" if it.line else it.label
            yield f"{where}: {text[begin : min(at, hit + _SHOWN_AROUND_MATCH)].rstrip()}"

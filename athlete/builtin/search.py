"""search_files: find files by name, and lines by pattern."""

import asyncio
import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import Field

from athlete.errors import UsageError
from athlete.files import read_real
from athlete.redaction import redact
from athlete.text import decode
from athlete.threads import imported
from athlete.tools import Context, Governance, Outcome, Params, tool
from athlete.workspace.paths import Workspace

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_MOST_RESULTS = 200
_SECONDS = 30
_LARGEST_SEARCHED = 50_000_000
_SHOWN_AROUND_MATCH = 120
_PLACE = re.compile(r'^\[(Page \d+|Slide \d+|Sheet ".*")(?: of |, )[\d,]+(?: rows)?\]$', re.M)
_NEVER_ENTERED = frozenset({".git", "node_modules", "__pycache__", ".venv"})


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
    deadline = time.monotonic() + _SECONDS
    found: list[str] = []
    files = _matching_files(start, params.glob, workspace, deadline)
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


def _matching_files(
    start: Path, glob: str, workspace: Workspace, deadline: float
) -> Iterator[tuple[str, Path]]:
    """Each file's name as the model should write it, and its path."""
    if start.is_file():
        yield workspace.display(start), start
        return
    wanted, shown = _spec(_alternatives(glob.removeprefix("./"))), workspace.display(start)
    prefix = "" if shown == "." else f"{shown}/"
    above = [it for it in reversed(start.parents) if it.is_relative_to(workspace.root)]
    rules = [rule for folder in above for rule in _ignore_rules(folder)]
    if _is_ignored(f"{start}/", rules):  # it was asked for by name
        rules = []
    for path in _walk(start, rules, workspace):
        if time.monotonic() > deadline:
            raise TimeoutError
        name = path[len(str(start)) :].lstrip("/")
        if not glob or wanted.match_file(name) or wanted.match_file(prefix + name):
            yield prefix + name, Path(path)


_Rules = Sequence[tuple[str, "GitIgnoreSpec"]]


def _walk(folder: Path, rules: _Rules, workspace: Workspace) -> Iterator[str]:
    """A folder's own files come before its subfolders'. Links lead only to files in reach."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return
    if any(entry.name == ".gitignore" for entry in entries):
        rules = [*rules, *_ignore_rules(folder)]
    for entry in entries:
        with suppress(OSError):  # a link that loops
            if not entry.is_file() or _is_ignored(entry.path, rules):
                continue
            if not entry.is_symlink() or workspace.allows(Path(entry.path).resolve()):
                yield entry.path
    for entry in entries:
        if entry.is_dir(follow_symlinks=False) and entry.name not in _NEVER_ENTERED:
            inner = Path(entry.path)
            if workspace.allows(inner) and not _is_ignored(f"{inner}/", rules):
                yield from _walk(inner, rules, workspace)


def _ignore_rules(folder: Path) -> _Rules:
    if not (file := folder / ".gitignore").is_file():
        return []
    return [(f"{folder}/", _spec((decode(file.read_bytes()) or "").splitlines()))]


def _is_ignored(path: str, rules: _Rules) -> bool:
    for base, spec in reversed(rules):
        if (verdict := spec.check_file(path.removeprefix(base)).include) is not None:
            return verdict
    return False


def _spec(lines: Sequence[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []
    for line in lines:
        with suppress(ValueError):  # git, too, passes over a line that it cannot read
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(patterns)


def _alternatives(glob: str) -> list[str]:
    """Expand one pair of braces, as in *.{js,ts}."""
    before, _, rest = glob.partition("{")
    choices, closed, after = rest.partition("}")
    return [before + choice + after for choice in choices.split(",")] if closed else [glob]


class _Text(NamedTuple):
    label: str
    text: str
    has_lines: bool = True  # else the label says where it is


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
            elif path.stat().st_size > _LARGEST_SEARCHED:
                yield f"[{name} was not searched: it is over 50 MB.]"
            else:
                yield _Text(name, decode(read_real(real)) or "")
        except OSError as error:
            yield f"[{name} was not searched: {error.strerror}.]"
    if unread:
        names = ", ".join(unread[:5]) + f" and {len(unread) - 5} more" * (len(unread) > 5)
        yield f"[A document is searched only if it is given as the path. Not searched: {names}.]"


def _parts(name: str, document: str) -> Iterator[_Text | str]:
    before, *marked = _PLACE.split(document)
    yield _Text(name, before)
    for place, text in zip(marked[::2], marked[1::2], strict=True):
        yield _Text(f"{name}:{place}", text, has_lines=False)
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
        text = redact(it.text).replace("\r\n", "\n")
        line, counted, at = 1, 0, 0
        while at < len(text):
            left = max(deadline - time.monotonic(), 0.001)
            if not (match := search(text, at, concurrent=True, timeout=left)):
                break
            hit = match.start()
            line, counted = line + text.count("\n", counted, hit), hit
            at = text.find("\n", hit) + 1 or len(text)
            begin = max(text.rfind("\n", 0, hit) + 1, hit - _SHOWN_AROUND_MATCH)
            where = f"{it.label}:{line}" if it.has_lines else it.label
            yield f"{where}: {text[begin : min(at, hit + _SHOWN_AROUND_MATCH)].rstrip()}"

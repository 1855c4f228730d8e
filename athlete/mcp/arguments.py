"""A call's arguments, which pass through unchanged, and the files that they may name."""

import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar
from urllib.parse import unquote

from pydantic import ConfigDict

from athlete.language import tr
from athlete.tools import Params

_FILE_URL = re.compile(r"file:(?://[^/]*)?([^?#]*)", re.IGNORECASE)
_OTHER_URL = re.compile(r"[a-z][a-z0-9+.-]+://(?!.*\.\.)", re.IGNORECASE)
_LONGEST_PATH = 4096


class Arguments(Params):
    model_config = ConfigDict(extra="allow")

    _folders: ClassVar[Sequence[Path]] = ()
    _empty_folder: ClassVar[Path | None] = None

    def conditions(self) -> Iterator[str]:
        yield tr("An MCP server carries this out, outside the sandbox.")

    def paths(self) -> Iterator[str]:
        """No schema says which strings are paths, or what a relative one starts from."""
        for text in dict.fromkeys(_strings(deque((self.model_extra or {}).values()))):
            if url := _FILE_URL.match(text):
                text = unquote(url[1])
            if not _may_be_path(text):
                continue
            for path in self._placed(text):
                # Some servers drop `link/..` before they follow links, and some do not.
                yield from dict.fromkeys((path, os.path.normpath(path)))

    def _placed(self, text: str) -> Iterator[str]:
        yield text
        if not text.startswith(("/", "~")):
            yield from (str(folder / text) for folder in self._folders)
            if self._empty_folder and os.path.normpath(text).startswith("../"):
                yield str(self._empty_folder / text)


def arguments_from(folders: Sequence[Path], empty_folder: Path | None) -> type[Arguments]:
    """For a server that works in `folders`, or starts in an empty one that a path could leave."""

    class Placed(Arguments):
        _folders: ClassVar[Sequence[Path]] = folders
        _empty_folder: ClassVar[Path | None] = empty_folder

    return Placed


def _strings(waiting: deque[object]) -> Iterator[str]:
    while waiting:
        match waiting.popleft():
            case str(text):
                yield text.strip()
            case list(items):
                waiting += items
            case dict(members):
                waiting += [*members, *members.values()]


def _may_be_path(text: str) -> bool:
    if not text or "\0" in text or _OTHER_URL.match(text):
        return False
    shortest = os.path.normpath(text)  # as some servers do before they open it
    parts = shortest.encode(errors="replace").split(b"/")
    return len(shortest) < _LONGEST_PATH and "\n" not in shortest and max(map(len, parts)) < 256

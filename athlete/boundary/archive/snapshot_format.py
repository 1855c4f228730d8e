"""What a snapshot holds, and all that must be true of one before any of it is stored."""

import re
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    Base64Bytes,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from athlete.builtin.todos import Item
from athlete.config.settings import Profile, Role, Thinking
from athlete.messages import Compaction, Entry, Input, Reply, Result
from athlete.providers.native import Native

FORMAT = "athlete-session"
VERSION = 1
FOLDERS = ("attachments", "images")
MOST_ENTRIES = 200_000
MOST_FILES = 10_000


def folder_of(session: str) -> str:
    """What stands for the session's folder in a snapshot's paths."""
    return f"session:{session}"


def _inside(path: str) -> str:
    top, *parts = path.split("/")
    usable = (it not in ("", ".", "..") and len(it.encode()) <= 255 for it in parts)
    if not (top in FOLDERS and 1 <= len(parts) <= 3 and all(usable) and "\0" not in path):
        raise ValueError(f"{path[:80]!r} is not a file under {' or '.join(FOLDERS)}")
    return path


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("it must be one line of text")
    return text


def _plausible(moment: AwareDatetime) -> AwareDatetime:
    if not 1971 <= moment.year <= 9000:
        raise ValueError("no session was held in that year")
    return moment


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


class Facts(_Part):
    id: str = Field(pattern=r"^[0-9a-f]{10}$")
    name: Annotated[str, Field(max_length=60), AfterValidator(_one_line)] | None
    title: str = Field(max_length=200)
    permissions: Profile | None
    model: Annotated[str, Field(max_length=500), AfterValidator(_one_line)] | None
    thinking: Thinking | None
    role: Role | None
    todos: list[Item] = Field(max_length=100)


class Row(_Part):
    at: Annotated[AwareDatetime, AfterValidator(_plausible)]
    entry: Annotated[Entry, Field(discriminator="kind")]


class Snapshot(_Part):
    format: Literal["athlete-session"]
    version: int = Field(ge=1)
    session: Facts
    journal: list[Row]
    files: dict[Annotated[str, AfterValidator(_inside)], Base64Bytes]

    @model_validator(mode="after")
    def _is_a_history(self) -> Self:
        """One that a model will accept, and whose images are its own."""
        entries, calls = [row.entry for row in self.journal], _Calls()
        for position, entry in enumerate(entries):
            try:
                calls.follow(entry)
                _check_content(entry, folder_of(self.session.id))
                if isinstance(entry, Compaction):
                    _check_positions(entry, position, entries)
            except ValueError as error:
                raise ValueError(f"journal.{position}: {error}") from None
        return self


class _Calls:
    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._open: set[str] = set()

    def follow(self, entry: Entry) -> None:
        if isinstance(entry, Result):
            if entry.call_id not in self._open:
                raise ValueError("a result answers no open call")
            self._open.remove(entry.call_id)
        elif self._open:
            raise ValueError("a call before it has no result")
        for call in entry.calls if isinstance(entry, Reply) else ():
            if call.id in self._seen or not (call.id and call.id.isascii()):
                raise ValueError("a call's id is repeated or unusable")
            if not re.fullmatch(r"[\w-]{1,64}", call.name, re.ASCII):
                raise ValueError("a call names no possible tool")
            self._seen.add(call.id)
            self._open.add(call.id)


def _check_content(entry: Entry, folder: str) -> None:
    if isinstance(entry, Input) and not entry.text.strip():
        raise ValueError("a message is empty")
    if isinstance(entry, Reply):
        _check_reply(entry)
    for image in entry.images if isinstance(entry, Input | Result) else ():
        if not image.startswith(f"{folder}/"):
            raise ValueError(f"the image {image[:80]!r} is outside the session's folder")
        _inside(image.removeprefix(f"{folder}/"))


def _check_reply(reply: Reply) -> None:
    if reply.is_answer and not reply.text.strip():
        raise ValueError("an answer is empty")
    if not reply.usage.is_possible:
        raise ValueError("its token counts cannot be true")
    try:
        Native.model_validate(reply.native)
    except ValidationError:
        raise ValueError("its reasoning is not in a form that a model writes") from None


def _check_positions(summary: Compaction, position: int, entries: list[Entry]) -> None:
    if not all(0 <= it <= position for it in (summary.start, summary.trimmed, *summary.kept)):
        raise ValueError("a compaction refers to entries that are not before it")
    kept = _Calls()
    for entry in (*(entries[it] for it in summary.kept), entries[summary.start]):
        kept.follow(entry)  # it must not part a call from its result

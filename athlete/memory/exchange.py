"""Memory as a file: Athlete's own JSON, and the MEMORY.md that other agents keep."""

import json
import re
import textwrap
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path, PurePath
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter, ValidationError, model_validator

from athlete.errors import UsageError
from athlete.files import size_in_words
from athlete.language import tr
from athlete.ledger import Tx, facts
from athlete.ledger.facts import Fact
from athlete.memory.params import LONGEST_FACT
from athlete.memory.remembering import tidy
from athlete.memory.staleness import MOST_FILES
from athlete.messages import Json
from athlete.text import decode

LARGEST = 100_000_000
_LONGEST_ENTRY = 20_000

Line = list[Fact]  # a fact after the revisions that it superseded

_UNSEEN = re.compile(r"\A---\n\w+:.*?\n---\n|<!--[^<]*?-->| ?\[score=[^][\n]*\]", re.DOTALL)
_SECTION_SIGN = re.compile(r"^[ \t]*§[ \t]*$", re.MULTILINE)
_BANNER = re.compile(r"^(?:═+|(?:MEMORY|USER PROFILE)\b.*chars\])$", re.MULTILINE)
_HEADING = re.compile(r"(#{1,6})\s+(.*)")
_ITEM = re.compile(r"(\s*)(?:[-*+•]|\d+[.)])(?:\s+|$)(.*)")
_DECORATION = re.compile(r"\*\*([^\s*/][^*]*)\*\*(?!/)|^\[[xX]\] ")
_RULE = re.compile(r"[\s|:=*_-]*")
# What a template says where nothing has been filled in, or about the file itself.
_UNFILLED = re.compile(
    r"(?:[^:]{0,40}: *)?[(（][^()（）]*[)）]|[^:]{0,40}[:：]|\[ \].*"
    r"|[*_]?(?:(?:This|Edit this) file|Information about the user|Last updated)\b.*"
)
_GENERAL = re.compile(r"memory|记忆|^user\b|^(?:important )?notes$", re.IGNORECASE)


class _Revision(BaseModel, defer_build=True, hide_input_in_errors=True):
    text: str = Field(min_length=1, max_length=LONGEST_FACT)
    source: facts.Source = "import"
    origin: str = Field("", max_length=LONGEST_FACT)
    saved_at: (
        Annotated[
            AwareDatetime,
            Field(
                gt=datetime.fromisoformat("1971-01-01T00:00Z"),
                lt=datetime.fromisoformat("9000-01-01T00:00Z"),
            ),
        ]
        | None
    ) = None


class _Saved(_Revision):
    status: Literal["confirmed", "candidate"] = "confirmed"
    workspace: str | None = Field(None, max_length=4096, pattern=r"^/[^\x00]*$")
    always: bool = False
    files: dict[Annotated[str, Field(pattern=r"^[^\x00\n]+$")], str] = Field(
        {}, max_length=MOST_FILES
    )
    revisions: list[_Revision] = Field([], max_length=1_000)

    @model_validator(mode="after")
    def _keeps_to_its_workspace(self) -> Self:
        for path in map(PurePath, self.files):
            if not self.workspace or path.is_absolute() or ".." in path.parts:
                raise ValueError("a file must be inside the fact's workspace")
        return self


def as_json(rows: list[Json]) -> str:
    return json.dumps(rows[::-1], ensure_ascii=False, indent=1) + "\n"


def as_markdown(rows: list[Json]) -> str:
    """Only what holds, since a reader would take any line for the truth."""
    held = (it for it in reversed(rows) if it["status"] == "confirmed" and not it["stale"])
    return "# Memory\n\n" + "".join(f"- {it['text']}\n" for it in held)


def text_of(file: Path, largest: int = LARGEST) -> str:
    try:
        with file.open("rb") as opened:
            data = opened.read(largest + 1)
    except OSError as error:
        raise UsageError(
            tr("{file} cannot be read: {why}.", file=file, why=error.strerror)
        ) from None
    if len(data) > largest:
        raise UsageError(
            tr("{file} is over {size}. Split it.", file=file.name, size=size_in_words(largest))
        )
    if (text := decode(data) if data else "") is None:
        raise UsageError(
            tr("{file} is not text. Import a MEMORY.md, or a JSON export.", file=file.name)
        )
    return text


def parse(text: str, name: str, now: float) -> list[Line]:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if name.lower().endswith(".json") or re.match(r'\s*(\[\s*[{\]]|\{\s*")', text):
        return [_line_of(it, tidy(name), now) for it in _validated(text, name)]
    text = _BANNER.sub("", _UNSEEN.sub("", text))
    entries = _SECTION_SIGN.split(text) if _SECTION_SIGN.search(text) else _entries(text)
    parts = (part for entry in entries for part in _parts(entry, name))
    return [
        [Fact(it, "confirmed", "import", now, tidy(name))]
        for it in parts
        if any(map(str.isalnum, it))
    ]


def store(tx: Tx, person: int, lines: Iterable[Line]) -> int:
    """Add those that are new, and count them. One since replaced or forgotten is not new."""
    added = 0
    for line in lines:
        # Markdown has no scopes, so a fact with none is known if it is known anywhere.
        same, workspace = facts.same_as(tx, person, line[-1]), line[-1].workspace
        if any(workspace in (None, it.workspace) or not it.text for it in same):
            continue
        # Revisions that are here already take their place in the line, and are not added again.
        earlier = []
        for revision in line[:-1]:
            known = [it for it in facts.same_as(tx, person, revision) if it.workspace == workspace]
            if not known:
                earlier.append(facts.add(tx, person, revision))
            elif line[-1].status == "confirmed":
                earlier += [it.id for it in known if it.text and not it.successor]
        new = facts.add(tx, person, line[-1])
        for old in dict.fromkeys(earlier):
            facts.supersede(tx, person, old, new)
        added += 1
    return added


def _parts(entry: str, name: str) -> list[str]:
    if len(entry) > _LONGEST_ENTRY:
        raise UsageError(
            tr(
                "{file} has an entry of over {most:,} characters. Split it into list items.",
                file=name,
                most=_LONGEST_ENTRY,
            )
        )
    return textwrap.wrap(tidy(entry), LONGEST_FACT)


def _validated(text: str, name: str) -> list[_Saved]:
    try:
        return TypeAdapter(list[_Saved]).validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        why = tidy(f"{'.'.join(map(str, first['loc']))} {first['msg']}")[:200]
        raise UsageError(
            tr("{file} is not a memory export ({why}). Nothing was imported.", file=name, why=why)
        ) from None


def _line_of(saved: _Saved, name: str, now: float) -> Line:
    return [
        Fact(
            tidy(it.text) or "?",
            saved.status,
            it.source,
            it.saved_at.timestamp() if it.saved_at else now,
            tidy(it.origin) or name * (it.source == "import"),
            workspace=saved.workspace,
            always=saved.always,
            files=saved.files,
        )
        for it in (*saved.revisions, saved)
    ]


def _entries(markdown: str) -> Iterator[str]:
    """Each list item, table row and paragraph, after the heading and items that it stands under."""
    heading, parents = "", list[tuple[int, str]]()
    for block in _blocks(markdown):
        if found := _HEADING.fullmatch(block):
            is_topic = len(found[1]) > 1 and not _GENERAL.search(found[2])
            heading, parents = found[2].strip("#*: ") * is_topic, []
            continue
        item = _ITEM.fullmatch(block)
        depth, words = (len(item[1]), item[2]) if item else (-1, block.strip("|> "))
        words = _DECORATION.sub(r"\1", words).strip()
        parents = [it for it in parents if it[0] < depth]
        if not _UNFILLED.fullmatch(words) and any(map(str.isalnum, words)):
            yield ": ".join(filter(None, [heading[:80], *(it[1] for it in parents), words]))
        if item or words.endswith((":", "：")):
            parents.append((depth, words.rstrip(":：")[:80]))


def _blocks(markdown: str) -> Iterator[str]:
    """Lines, each joined with those that continue it. Code goes with what introduces it."""
    lines, block, in_code = markdown.expandtabs(4).split("\n"), list[str](), False
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if line.lstrip().startswith("```"):
            in_code = not in_code
            continue
        is_header = line.startswith("|") and "-" in following and _RULE.fullmatch(following)
        is_gap = is_header or _RULE.fullmatch(line)
        is_continued = block and (
            in_code
            or (line[:1].isspace() and not _ITEM.fullmatch(line))
            or (line[:1].islower() and not _HEADING.match(block[0]))
        )
        if is_continued:
            block.append(line.strip())
            continue
        if block:
            yield " ".join(block)
        block = [] if is_gap else [line]
    yield " ".join(block)

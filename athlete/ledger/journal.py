"""A session's history, which is only ever appended to."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Annotated

from pydantic import Field, TypeAdapter
from sqlalchemy import bindparam, insert, select

from athlete.ledger import said
from athlete.ledger.schema import journal
from athlete.ledger.store import Ledger, Tx
from athlete.messages import (
    Call,
    Compaction,
    Entry,
    Input,
    Instructions,
    Note,
    Reply,
    Result,
    is_request,
)

Rows = list[tuple[int, Entry]]
Timed = list[tuple[float, Entry]]

AT_ONCE = 250  # entries, since every chat waits while they are decoded
_SHED_AT_ONCE = 2_000
_OUTLINE = 400  # characters

_ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="kind")])
_APPEND = insert(journal)
_OF_SESSION = select(journal.c.id, journal.c.entry).where(
    journal.c.session_id == bindparam("session")
)
_SINCE = _OF_SESSION.where(journal.c.id > bindparam("after")).order_by(journal.c.id)
_NEXT = _SINCE.limit(AT_ONCE)
_NEWEST_FIRST = _OF_SESSION.order_by(journal.c.id.desc())
_PAGE = _NEWEST_FIRST.where(journal.c.id < bindparam("before")).limit(16)


def encode(entry: Entry) -> str:
    return _ENTRY.dump_json(entry).decode()


def decode(stored: str) -> Entry:
    return _ENTRY.validate_json(stored)


def append(tx: Tx, session: str, *entries: Entry) -> None:
    append_timed(tx, session, [(tx.now, entry) for entry in entries])


def append_timed(tx: Tx, session: str, history: Timed) -> None:
    rows = [{"session_id": session, "entry": encode(entry), "at": at} for at, entry in history]
    tx.run_each(_APPEND, rows)
    said.keep(tx, session, history)


def since(tx: Tx, session: str, after: int = 0) -> Rows:
    return [(row.id, decode(row.entry)) for row in tx.run(_SINCE, session=session, after=after)]


def next_after(tx: Tx, session: str, after: int) -> Rows:
    return [(row.id, decode(row.entry)) for row in tx.run(_NEXT, session=session, after=after)]


def last_written_at(tx: Tx, session: str) -> float:
    newest = _NEWEST_FIRST.with_only_columns(journal.c.at).limit(1)
    return tx.run(newest, session=session).scalar() or 0


def newest_first(tx: Tx, session: str) -> Iterator[tuple[int, Entry]]:
    """By pages, since most callers soon stop, and PostgreSQL sends a whole result at once."""
    before = 2**62
    while rows := tx.run(_PAGE, session=session, before=before).all():
        for before, entry in rows:
            yield before, decode(entry)


def open_calls(newest_first: Iterable[Entry]) -> list[Call]:
    """The last reply's calls that have no result yet."""
    answered = set()
    for entry in newest_first:
        if isinstance(entry, Reply):
            return [call for call in entry.calls if call.id not in answered]
        if not isinstance(entry, Result):
            break
        answered.add(entry.call_id)
    return []


def answer_in(newest_first: Iterable[Entry]) -> str:
    """The last reply's text, joined to the parts of it that were cut off at the output limit."""
    parts: list[str] = []
    for entry in newest_first:
        if isinstance(entry, Reply):
            if parts and (entry.calls or not entry.cut_off):
                break
            parts.insert(0, entry.text)
        elif parts and isinstance(entry, Note) and entry.topic == "ended":
            break
    return "".join(parts)


def _outline(entry: Entry) -> Entry:
    """Enough to tell what was called, how it went, and which images a model has refused."""
    match entry:
        case Result():
            return replace(entry, text=entry.text[:_OUTLINE])
        case Reply():
            calls = tuple(replace(it, arguments=it.arguments[:_OUTLINE]) for it in entry.calls)
            native = {key: it for key, it in entry.native.items() if key == "dropped_images"}
            return replace(entry, text=entry.text[-_OUTLINE:], calls=calls, native=native)
        case Compaction():
            return Compaction()
    return entry


class Journal:
    """A copy in memory, which a reader tops up with the rows after `last_id`."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.last_id = 0
        self.instructions = ""
        self.instructed_at: list[int] = []  # the positions of those, and of all before them
        self.last_model = ""
        self.compaction = 0, Compaction()  # the latest, with its position
        self.call_ids: set[str] = set()
        self._to_shed = range(0)

    def extend(self, rows: Rows) -> None:
        for number, entry in rows:
            if number <= self.last_id:
                continue
            self.last_id = number
            self.entries.append(entry)
            if isinstance(entry, Instructions):
                self.instructions = entry.text
                self.instructed_at.append(len(self.entries) - 1)
            elif isinstance(entry, Reply):
                self.call_ids.update(call.id for call in entry.calls)
                self.last_model = entry.model or self.last_model
            elif isinstance(entry, Compaction):
                self.compaction = len(self.entries) - 1, entry
                self._to_shed = range(self._to_shed.start, min(self._last_asked(), entry.start))
        self._shed()

    def _last_asked(self) -> int:
        """What came since the person last wrote stays whole, since the loop's guards compare it."""
        places = range(len(self.entries) - 1, self._to_shed.start, -1)
        return next((it for it in places if isinstance(self.entries[it], Input)), places.stop)

    def _shed(self) -> None:
        """Let go of some bulk that a summary stands for, or a conversation would grow for ever."""
        for place in self._to_shed[:_SHED_AT_ONCE]:
            self.entries[place] = _outline(self.entries[place])
        self._to_shed = self._to_shed[_SHED_AT_ONCE:]

    async def read_on(self, ledger: Ledger, session: str) -> None:
        while rows := await ledger.read(next_after, session, self.last_id):
            self.extend(rows)

    def open_calls(self) -> list[Call]:
        return open_calls(reversed(self.entries))

    def wants_compaction(self) -> bool:
        for entry in reversed(self.entries):
            match entry:
                case Note(topic="compact"):
                    return True
                case Reply() | Compaction() | Note(topic="ended"):
                    break
        return False

    def awaits_model(self) -> bool:
        for entry in reversed(self.entries):
            match entry:
                case Instructions() | Compaction() | Note(topic="compact"):
                    continue
                case Reply() | Note(topic="ended"):
                    return False
            return True
        return False

    def unread(self) -> str:
        """What has been asked since anything else happened."""
        newest = (it for it in reversed(self.entries) if not isinstance(it, Instructions))
        # A scheduled task comes after a paragraph about its run.
        words = (
            said.words_of(it) or it.text.partition("\n\n")[2]
            for it in takewhile(is_request, newest)
            if is_request(it)
        )
        return "\n".join(words)

"""What people and the model said, kept apart from the journal so that a search reads only that."""

import re
import unicodedata
from collections.abc import AsyncGenerator, Iterable, Sequence

from sqlalchemy import ColumnElement, and_, bindparam, insert, or_, select

from athlete.ledger.dialect import holds
from athlete.ledger.schema import said, sessions
from athlete.ledger.store import Ledger, Tx
from athlete.messages import Entry, Input, Reply

# What intake puts around a person's words: the time they came, and where their files are.
_HEADING = re.compile(r"\A\[\w+ \d{4}-\d\d-\d\d .*\]\n?")
_ATTACHED = re.compile(r"^\[Attached: (.*/([^/\n]*))\]$", re.MULTILINE)
_UNSPACED = r"([\u3040-\u30ff\u3400-\u9fff]+)"  # compiled on first use, since that is slow
_PUT = insert(said)
_SEARCHED_AT_ONCE = 100  # sessions


def words_of(entry: Entry) -> str:
    """Empty for all but a person's message and the model's visible text."""
    if isinstance(entry, Input):
        return _ATTACHED.sub(r"[\2]", _HEADING.sub("", entry.text)).strip()
    return entry.text.strip() if isinstance(entry, Reply) else ""


def typed(entry: Input) -> str:
    """The person's own words, without their attachments."""
    return _ATTACHED.sub("", _HEADING.sub("", entry.text)).strip()


def is_persons(entry: Input) -> bool:
    """Whether it came through intake, as a worker's brief does not."""
    return bool(_HEADING.match(entry.text))


def files_of(entry: Input) -> list[str]:
    return [path for path, _ in _ATTACHED.findall(entry.text)]


def keep(tx: Tx, session: str, history: Iterable[tuple[float, Entry]]) -> None:
    rows = [
        {"session_id": session, "text": text, "is_reply": isinstance(entry, Reply), "at": at}
        for at, entry in history
        if (text := _comparable(words_of(entry)))
    ]
    tx.run_each(_PUT, rows)


async def search(
    ledger: Ledger, person: int | None, query: str
) -> AsyncGenerator[tuple[str, str], None]:
    """Sessions with every word in their name or in one message, newest first, with an excerpt.

    They are read a few at a time, so that no chat waits long for the ledger.
    """
    terms = _terms(query)

    def holds_all(text: ColumnElement[str]) -> ColumnElement[bool]:
        return and_(*(or_(*(holds(text, it) for it in term)) for term in terms))

    hits = select(said.c.text).where(said.c.session_id == sessions.c.id, holds_all(said.c.text))
    latest = hits.order_by(said.c.id.desc()).limit(1).scalar_subquery()
    few = select(sessions.c.id, latest, sessions.c.title, holds_all(sessions.c.name))
    few = few.where(sessions.c.id.in_(bindparam("few"))).order_by(sessions.c.active_at.desc())

    def look(tx: Tx, among: Sequence[str]) -> list[tuple[str, str]]:
        rows = tx.run(few, few=among)
        return [(id, hit or title) for id, hit, title, is_named in rows if hit or is_named]

    searched = await ledger.read(_conversations, person)
    for start in range(0, len(searched), _SEARCHED_AT_ONCE):
        for session, text in await ledger.read(look, searched[start : start + _SEARCHED_AT_ONCE]):
            yield session, excerpt(text, terms[0])


def _conversations(tx: Tx, person: int | None) -> list[str]:
    leads = sessions.c.lead_id.is_(None), sessions.c.schedule_id.is_(None)
    theirs = [sessions.c.person_id == person] if person else []
    query = select(sessions.c.id).where(*leads, *theirs).order_by(sessions.c.active_at.desc())
    return list(tx.run(query).scalars())


def _comparable(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\0", " ")  # LIKE stops at a NUL


def _terms(query: str) -> list[set[str]]:
    """A text matches if it holds one spelling from each set."""
    terms = []
    for word in re.sub(_UNSPACED, r" \1 ", _comparable(query)).split():
        if re.fullmatch(_UNSPACED, word) and len(word) > 2:
            # Chinese has no spaces to split at, so each character must be found with a neighbour.
            pairs = [word[at : at + 2] for at in range(len(word) - 1)]
            terms += [set(pairs[max(at - 1, 0) : at + 1]) for at in range(len(word))]
        else:
            terms.append(spellings_of(word))
    return terms


def spellings_of(word: str) -> set[str]:
    """SQLite folds the case of ASCII only."""
    return {word} if word.isascii() else {word, word.lower(), word.upper(), word.capitalize()}


def excerpt(text: str, spellings: set[str], before: int = 20) -> str:
    found = re.search("|".join(map(re.escape, spellings)), text, re.IGNORECASE)
    start = max(found.start() - before, 0) if found else 0
    return "…" * bool(start) + " ".join(text[start : start + before + 180].split())

"""What a person's conversations said: recalling it, and withdrawing what tells a forgotten fact.

A copy of a session keeps the times of its messages, so a time names a message in every copy.
"""

from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Collection, Iterable, Mapping, Sequence
from contextlib import closing
from itertools import compress, islice
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import ColumnElement, bindparam, delete, exists, func, insert, or_, select

from athlete.ledger import dialect, said_index, slices, terms
from athlete.ledger.fact_index import rarity
from athlete.ledger.said import excerpt, spellings_of
from athlete.ledger.schema import said, sessions, showings
from athlete.ledger.store import Ledger, Tx

T = TypeVar("T")

_MOST_WORDS = 12  # of a query
_MOST_WORDS_OF_FACT = 200
_TELLING = 20  # a word in no more messages than this gives its fact away by itself
_SHORTLIST = 40
# What one transaction does, so that no chat waits long for the ledger
_COMPARISONS = 3_000  # of a word with a message
_TURNS = 100
_REMOVED = 10  # messages, each with its rows in the index
_TIMES = 500

_NEWEST = select(func.max(said.c.id))
_IN_SESSION = select(said.c.id).where(said.c.session_id == bindparam("session"))
_ONWARD = (
    _IN_SESSION.add_columns(said.c.at, said.c.is_reply)
    .where(said.c.id > bindparam("after"))
    .order_by(said.c.id)
)
_LAST = _IN_SESSION.order_by(said.c.id.desc()).limit(1)
_LAST_ASKED = _LAST.where(~said.c.is_reply)
_ANSWERED_BEFORE = _LAST.where(said.c.is_reply, said.c.id < bindparam("asked"))
_CHOSEN = select(said).where(said.c.id.in_(bindparam("ids", expanding=True)))
_REMOVE = delete(said).where(said.c.id.in_(bindparam("ids", expanding=True)))
_SHOW = insert(showings)
_SHOWN_SINCE = select(showings.c.fact_id).where(
    showings.c.session_id == bindparam("session"), showings.c.position >= bindparam("position")
)
_STRETCH = (
    select(said.c.id, said.c.session_id, said.c.at)
    .where(said.c.id.between(bindparam("first"), bindparam("last")))
    .where(
        exists().where(
            sessions.c.id == said.c.session_id,
            sessions.c.person_id == bindparam("person"),
            sessions.c.lead_id.is_(None),
        )
    )
    .order_by(said.c.id.desc())
)


class Message(NamedTuple):
    session: str
    at: float
    is_reply: bool
    excerpt: str


class _Hit(NamedTuple):
    id: int
    session: str
    at: float
    matched: list[str]


async def search(ledger: Ledger, person: int, query: str, asking: str, limit: int) -> list[Message]:
    """The best first, less the turn that the session `asking` is in."""
    words = _words(query, _MOST_WORDS)
    reach, indexed = await ledger.read(said_index.search, person, words)
    holders: dict[str, list[int]] = {word: [] for word in words}
    async for hit in _scan(ledger, person, _holding(words), after=reach):
        for word in hit.matched:
            if len(holders[word]) < said_index.NEWEST:
                holders[word].append(hit.id)
    held = defaultdict[int, list[str]](list)
    for word in words:
        for number in {*holders[word], *indexed[word]}:
            held[number].append(word)
    return await ledger.read(_best, held, words, asking, limit)


def _best(
    tx: Tx, held: Mapping[int, list[str]], words: Mapping[str, str], asking: str, limit: int
) -> list[Message]:
    this_turn = _turn(tx, asking, _last_asked(tx, asking))
    held = {number: its for number, its in held.items() if number not in this_turn}
    counts = Counter(word for its in held.values() for word in its)
    weight = {word: rarity(count, len(held)) for word, count in counts.items()}
    scores = {number: sum(map(weight.__getitem__, its)) for number, its in held.items()}
    ranked = sorted(scores, key=lambda it: (scores[it], it), reverse=True)[:_SHORTLIST]
    ranked = [it for it in ranked if scores[it] >= scores[ranked[0]] / 2]
    rows = {row.id: row for row in tx.run(_CHOSEN, ids=ranked)}  # less any withdrawn meanwhile
    once = {(it.at, it.text): it for it in map(rows.get, ranked) if it}  # a fork holds copies
    found = []
    for row in islice(once.values(), limit):
        around = excerpt(row.text, {words[max(held[row.id], key=weight.__getitem__)]}, before=100)
        found.append(Message(row.session_id, row.at, row.is_reply, around))
    return found


def still_said(tx: Tx, session: str, limit: int) -> list[str]:
    """The latest messages that it received, less any that were withdrawn."""
    theirs = select(said.c.text).where(said.c.session_id == session, ~said.c.is_reply)
    return list(tx.run(theirs.order_by(said.c.id.desc()).limit(limit)).scalars())


def note_shown(tx: Tx, session: str, position: int, facts: Iterable[int]) -> None:
    """The model has been told these facts at that position in the journal."""
    where = {"session_id": session, "position": position, "said_id": _last_asked(tx, session)}
    tx.run_each(_SHOW, [where | {"fact_id": fact} for fact in facts])


def shown_since(tx: Tx, session: str, position: int) -> set[int]:
    return set(tx.run(_SHOWN_SINCE, session=session, position=position).scalars())


async def withdraw(
    ledger: Ledger, person: int, facts: Collection[int], wordings: Iterable[str]
) -> int:
    """Take out of every search the messages that may tell these facts, and count them.

    Those are the turns in which the model was told one, whatever words it then used; later messages
    there with one of its rare words; and any message with most of its words.
    """
    moments: set[float] = set()
    rare: list[_Hit] = []
    for wording in set(wordings):
        words, holders = _words(wording, _MOST_WORDS_OF_FACT), defaultdict[str, list[_Hit]](list)
        async for hit in _scan(ledger, person, _holding(words)):
            if len(hit.matched) * 2 > len(words):
                moments.add(hit.at)
            for word in hit.matched:
                if len(holders[word]) <= _TELLING:
                    holders[word].append(hit)
        rare += [hit for its in holders.values() if len(its) <= _TELLING for hit in its]
    shown = await ledger.read(_showings, facts)
    known_from = dict(reversed(shown))
    moments |= {it.at for it in rare if it.id >= known_from.get(it.session, it.id + 1)}
    for turns in _batches(shown, _TURNS):
        moments |= await ledger.read(_moments, turns)
    copies = []
    for times in _batches(list(moments), _TIMES):
        copies += [it.id async for it in _scan(ledger, person, {"": said.c.at.in_(times)})]
    await _remove(ledger, copies)
    return len(copies)


async def withdraw_all(ledger: Ledger, person: int) -> None:
    await _remove(ledger, [it.id async for it in _scan(ledger, person, {"": said.c.id > 0})])


def withdraw_as_in(tx: Tx, copy: str, original: str) -> None:
    """A copy is indexed from its journal, which still holds what was withdrawn."""
    kept = select(said.c.at).where(said.c.session_id == original).correlate(None)
    tx.run(delete(said).where(said.c.session_id == copy, said.c.at.not_in(kept)))


def _words(text: str, most: int) -> dict[str, str]:
    """Spellings by key. The shortest, which are inside too many words, count only alone."""
    whole = [it for it in terms.of(text) if it.weight == 1]
    longer = [it for it in whole if len(it.spelling) > 2 or not it.spelling.isascii()]
    return {it.key: it.spelling for it in (longer or whole)[:most]}


def _holding(words: Mapping[str, str]) -> dict[str, ColumnElement[bool]]:
    return {
        key: or_(*(dialect.holds(said.c.text, it) for it in spellings_of(word)))
        for key, word in words.items()
    }


async def _scan(
    ledger: Ledger, person: int, tests: Mapping[str, ColumnElement[bool]], after: int = 0
) -> AsyncIterator[_Hit]:
    """Their messages that pass any of the named tests, newest first, read a stretch at a time."""
    if not tests:
        return
    query = _STRETCH.add_columns(*tests.values()).where(or_(*tests.values()))
    span = max(_COMPARISONS // len(tests), 1)

    def read(tx: Tx, last: int) -> Sequence[Any]:
        return tx.run(query, person=person, first=max(last - span, after) + 1, last=last).all()

    newest = await ledger.read(lambda tx: tx.run(_NEWEST).scalar() or 0)
    for last in range(newest, after, -span):
        for number, session, at, *passed in await ledger.read(read, last):
            yield _Hit(number, session, at, list(compress(tests, passed)))


async def _remove(ledger: Ledger, messages: Sequence[int]) -> None:
    def some(tx: Tx, start: int) -> int | None:
        tx.run(_REMOVE, ids=messages[start : (end := start + _REMOVED)])
        return end if end < len(messages) else None

    await slices.repeat(ledger, some, 0)


def _showings(tx: Tx, facts: Collection[int]) -> list[tuple[str, int]]:
    """Each session in which one was shown and the message being answered there, oldest first."""
    query = select(showings.c.session_id, showings.c.said_id).where(showings.c.fact_id.in_(facts))
    return [(session, asked) for session, asked in tx.run(query.order_by(showings.c.id))]


def _moments(tx: Tx, turns: Iterable[tuple[str, int]]) -> set[float]:
    return {at for turn in turns for at in _turn(tx, *turn).values()}


def _last_asked(tx: Tx, session: str) -> int:
    return tx.run(_LAST_ASKED, session=session).scalar() or 0


def _turn(tx: Tx, session: str, asked: int) -> dict[int, float]:
    """The ids and times of what is left of the turn in which that message was answered."""
    before = tx.run(_ANSWERED_BEFORE, session=session, asked=asked).scalar() or 0
    found, is_over = {}, True  # until any of it is found, since it may have been withdrawn
    with closing(tx.run(_ONWARD, session=session, after=before)) as rows:
        for number, at, is_reply in rows:
            if is_over and not is_reply and number > asked:
                break
            found[number], is_over = at, is_reply
    return found


def _batches(items: Sequence[T], size: int) -> Iterable[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))

"""Finding past messages by their terms.

No turn pays for this index. It is brought up to date after a search has had too much to scan.
"""

from collections.abc import Iterable

from sqlalchemy import bindparam, select

from athlete.ledger import channels, dialect, terms
from athlete.ledger.schema import said, said_terms, sessions
from athlete.ledger.store import Tx

_REACHED = "core:said_indexed"
_MOST_SCANNED = 100  # messages
_AT_ONCE = 3_000  # characters, so that no chat waits long for the ledger
_LONGEST = 20_000  # characters of one message
NEWEST = 100  # messages for each term

_ADD = dialect.insert_new(said_terms)
# Not a join, which SQLite would begin at the sessions, reading every message that waits.
_PERSON = (
    select(sessions.c.person_id)
    .where(sessions.c.id == said.c.session_id, sessions.c.lead_id.is_(None))
    .scalar_subquery()
)
_WAITING = (
    select(said.c.id, said.c.text, _PERSON)
    .where(said.c.id > bindparam("after"), _PERSON.is_not(None))
    .order_by(said.c.id)
    .limit(_MOST_SCANNED)
)
_LAST_WAITING = _WAITING.with_only_columns(said.c.id).offset(_MOST_SCANNED - 1).limit(1)
_HOLDERS = (
    select(said_terms.c.said_id)
    .where(said_terms.c.person_id == bindparam("person"), said_terms.c.term == bindparam("term"))
    .order_by(said_terms.c.said_id.desc())
    .limit(NEWEST)
)


def _reach(tx: Tx) -> int:
    """The messages up to this one are in the index."""
    return channels.load(tx, channels.SERVER, _REACHED) or 0


def go_back(tx: Tx, number: int) -> None:
    """Have it take in the messages from this one on, even if it has passed them."""
    if _reach(tx) >= number:
        channels.save(tx, channels.SERVER, {_REACHED: number - 1})


def is_behind(tx: Tx) -> bool:
    return bool(tx.run(_LAST_WAITING, after=_reach(tx)).first())


def extend(tx: Tx) -> bool:
    """Take in the next few messages. False if there were none."""
    room = _AT_ONCE
    for number, text, person in (waiting := tx.run(_WAITING, after=_reach(tx)).all()):
        where = {"person_id": person, "said_id": number}
        tx.run_each(_ADD, [where | {"term": it} for it in terms.keys(text[:_LONGEST])])
        if (room := room - len(text)) < 0:
            break
    if waiting:
        channels.save(tx, channels.SERVER, {_REACHED: number})
    return bool(waiting)


def search(tx: Tx, person: int, keys: Iterable[str]) -> tuple[int, dict[str, list[int]]]:
    """The last message in the index, and the newest that hold each term."""
    holders = {it: list(tx.run(_HOLDERS, person=person, term=it).scalars()) for it in keys}
    return _reach(tx), holders

"""Reading a session to show or copy it: its journal, and what was said beside it."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import and_, exists, or_, select

from athlete.ledger import said, schema, sessions
from athlete.ledger.journal import AT_ONCE, Timed, decode
from athlete.ledger.schema import journal, outbox, receipts
from athlete.ledger.store import Ledger, Tx
from athlete.messages import TERMINAL, Entry, Input, Json

_BATCH = 50
_FROM_TERMINAL = f'{{"text":"[___ ____-__-__ __:__ _____, {TERMINAL}]%'
_HAS_NO_LEAD = exists().where(
    schema.sessions.c.id == journal.c.session_id, schema.sessions.c.lead_id.is_(None)
)


class Row(NamedTuple):
    id: int
    at: float
    entry: Entry


class Mail(NamedTuple):
    id: int
    at: float
    text: str
    file: str | None


class Given(NamedTuple):
    id: int
    at: float
    text: str
    facts: Json


def backwards(tx: Tx, session: str, before: int | None) -> Iterator[Row]:
    query = select(journal).where(journal.c.session_id == session).order_by(journal.c.id.desc())
    while True:
        older = query if before is None else query.where(journal.c.id < before)
        if not (rows := tx.run(older.limit(_BATCH)).all()):
            return
        yield from (Row(it.id, it.at, decode(it.entry)) for it in rows)
        before = rows[-1].id


async def whole(ledger: Ledger, session: str) -> Timed:
    query = select(journal).where(journal.c.session_id == session).order_by(journal.c.id)

    def page(tx: Tx, after: int) -> list[Row]:
        sessions.get(tx, session)  # which fails, rather than give a part of one that was deleted
        rows = tx.run(query.where(journal.c.id > after).limit(AT_ONCE))
        return [Row(it.id, it.at, decode(it.entry)) for it in rows]

    found: list[Row] = []
    while rows := await ledger.read(page, found[-1].id if found else 0):
        found += rows
    return [(it.at, it.entry) for it in found]


def written_at(tx: Tx, row: int) -> float | None:
    return tx.run(select(journal.c.at).where(journal.c.id == row)).scalar()


def mail(tx: Tx, session: str, start: float, end: float) -> list[Mail]:
    """Notices and files; and for a terminal, replies that came late and what schedules sent."""
    here, it = and_(outbox.c.channel == TERMINAL, outbox.c.chat == session), outbox.c
    from_elsewhere = and_(it.kind == "answer", it.session_id.is_distinct_from(session))
    query = select(it.id, it.queued_at, it.text, it.file).where(
        or_(it.session_id == session, here),
        or_(it.kind.in_(("notice", "file")), and_(or_(it.kind == "reply", from_elsewhere), here)),
        it.queued_at >= start,
        it.queued_at < end,
    )
    return [Mail(*row) for row in tx.run(query.order_by(it.id))]


def receipts_given(tx: Tx, session: str, start: float, end: float) -> list[Given]:
    it = receipts.c
    query = select(it.id, it.at, it.text, it.facts)
    query = query.where(it.session_id == session, it.at >= start, it.at < end)
    return [Given(*row) for row in tx.run(query.order_by(it.id))]


def typed_at_terminal(tx: Tx, limit: int) -> list[str]:
    """The latest messages, oldest first. Deleting a session takes its own out of this."""
    query = select(journal.c.entry).where(journal.c.entry.like(_FROM_TERMINAL), _HAS_NO_LEAD)
    found = map(decode, tx.run(query.order_by(journal.c.id.desc()).limit(limit)).scalars())
    return [said.typed(it) for it in found if isinstance(it, Input)][::-1]

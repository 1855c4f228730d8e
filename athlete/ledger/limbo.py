"""Sessions that are being copied in or deleted, which takes many transactions.

Such a session is its own lead, and so nothing finds or lists it. Its `terminal` is the process
that is filling it. If it has none that is alive, the session is only waiting to be erased.
"""

from collections.abc import Collection
from pathlib import Path

from sqlalchemy import Delete, Table, and_, bindparam, delete, func, or_, select, tuple_, update

from athlete.events import Changed
from athlete.ledger import forgetting, journal, schema, sessions, slices
from athlete.ledger.schema import executions, outbox, said
from athlete.ledger.store import Ledger, Tx
from athlete.messages import TERMINAL

_AT_ONCE = 25  # rows, since one can be large or have many terms
_SESSION = schema.sessions.c
# What grows with a conversation, and is shown only as part of it.
_BULK = (
    *(schema.journal, said, outbox, executions, schema.started_calls, schema.seen_files),
    *(schema.receipts, schema.showings, schema.vouched),
)


def begin(tx: Tx, session: str, person: int, workspace: Path) -> None:
    sessions.create(tx, person, workspace, id=session)
    sessions.change(tx, session, lead_id=session, terminal=tx.process)


async def fill(ledger: Ledger, session: str, history: journal.Timed) -> None:
    def some(tx: Tx, start: int) -> int | None:
        journal.append_timed(tx, session, history[start : (end := start + _AT_ONCE)])
        return end if end < len(history) else None

    await slices.repeat(ledger, some, 0)


def reveal(tx: Tx, session: str, **values: object) -> None:
    from athlete.ledger import said_index  # start-up leaves memory out

    sessions.change(tx, session, lead_id=None, **values)
    if first := tx.run(select(func.min(said.c.id)).where(said.c.session_id == session)).scalar():
        said_index.go_back(tx, first)  # it passes over what has a lead


def hide(tx: Tx, session: str) -> list[Path]:
    """Delete a session and its workers, as far as anyone can tell. Its usage stays.

    Return the files that it had captured for sending.
    """
    from athlete.ledger import facts

    facts.leave(tx, session)
    forgetting.leave_session(tx, session)
    is_theirs = or_(_SESSION.id == session, _SESSION.lead_id == session)
    theirs = select(_SESSION.id).where(is_theirs)
    for table in schema.metadata.tables.values():
        if table not in _BULK and "session_id" in table.c and table.c.session_id.foreign_keys:
            tx.run(delete(table).where(table.c.session_id.in_(theirs)))
    is_listed = or_(executions.c.kind == "job", executions.c.ended_at.is_(None))
    tx.run(delete(executions).where(executions.c.session_id.in_(theirs), is_listed))
    at_terminal = and_(outbox.c.channel == TERMINAL, outbox.c.chat == session)
    is_in_use = or_(outbox.c.status != "sent", outbox.c.file.is_not(None))
    mail = delete(outbox).where(or_(at_terminal, and_(outbox.c.session_id == session, is_in_use)))
    files = tx.run(mail.returning(outbox.c.file)).scalars().all()
    blank = {"name": None, "title": "", "terminal": None, "schedule_id": None}
    tx.run(update(schema.sessions).where(is_theirs).values(lead_id=_SESSION.id, **blank))
    tx.signal(Changed())
    return [Path(file) for file in files if file]


def abandoned(tx: Tx) -> list[str]:
    rows = tx.run(select(_SESSION.id, _SESSION.terminal).where(_SESSION.lead_id == _SESSION.id))
    return [session for session, filler in rows.all() if not (filler and tx.is_alive(filler))]


async def erase(ledger: Ledger, hidden: Collection[str]) -> None:
    row = delete(schema.sessions).where(_SESSION.id == bindparam("session"))
    removals = [*map(_some_of, _BULK), row]
    steps = [(removal, session) for session in hidden for removal in removals]

    def some(tx: Tx, place: int) -> int | None:
        if place == len(steps):
            return None
        removal, session = steps[place]
        return place + (tx.run(removal, session=session).rowcount < _AT_ONCE)

    await slices.repeat(ledger, some, 0)


def _some_of(table: Table) -> Delete:
    few = select(*table.primary_key).where(table.c.session_id == bindparam("session"))
    return delete(table).where(tuple_(*table.primary_key).in_(few.limit(_AT_ONCE).correlate(None)))

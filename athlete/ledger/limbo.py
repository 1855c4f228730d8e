"""Sessions that are being copied in or deleted, which takes many transactions.

Such a session is its own lead, and so nothing finds or lists it. Its `terminal` is the process
that is filling it. If it has none that is alive, the session is only waiting to be erased.
"""

from collections.abc import Collection
from pathlib import Path

from sqlalchemy import (
    ColumnElement,
    Delete,
    Table,
    and_,
    bindparam,
    delete,
    func,
    or_,
    select,
    tuple_,
    update,
)

from athlete.events import Changed
from athlete.ledger import forgetting, journal, schema, sessions, slices
from athlete.ledger.schema import executions, outbox, said, tasks
from athlete.ledger.states import TRANSITIONS
from athlete.ledger.store import Ledger, Tx
from athlete.ledger.tasks import UNENDED
from athlete.messages import TERMINAL

_AT_ONCE = 25  # rows, since one can be large or have many terms
_SESSION = schema.sessions.c
# What grows with a conversation. A listing of one of these across sessions needs `in_sight`.
_BULK = (
    *(schema.journal, said, outbox, executions, schema.started_calls, schema.seen_files),
    *(schema.receipts, schema.showings, schema.vouched, schema.decisions, schema.checks),
    *(tasks, schema.spans),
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

    Return the files that were waiting to be sent.
    """
    from athlete.ledger import facts

    facts.leave(tx, session)
    forgetting.leave_session(tx, session)
    is_theirs = or_(_SESSION.id == session, _SESSION.lead_id == session)
    theirs = select(_SESSION.id).where(is_theirs)
    for table in schema.metadata.tables.values():
        if table not in _BULK and "session_id" in table.c and table.c.session_id.foreign_keys:
            tx.run(delete(table).where(table.c.session_id.in_(theirs)))
    # What is under way is found by its state, and not among all of the session's rows.
    hidden = set(tx.run(theirs).scalars())
    for table, states in ((executions, TRANSITIONS[executions]), (tasks, UNENDED)):
        rows = tx.run(select(table.c.id, table.c.session_id).where(table.c.status.in_(states)))
        tx.run(delete(table).where(table.c.id.in_([id for id, it in rows if it in hidden])))
    unsent = select(outbox.c.id, _mail_of(session)).where(outbox.c.status.in_(TRANSITIONS[outbox]))
    mail = delete(outbox).where(outbox.c.id.in_([id for id, is_its in tx.run(unsent) if is_its]))
    files = tx.run(mail.returning(outbox.c.file)).scalars().all()
    blank = {"name": None, "title": "", "workspace": "", "terminal": None, "schedule_id": None}
    tx.run(update(schema.sessions).where(is_theirs).values(lead_id=_SESSION.id, **blank))
    tx.signal(Changed())
    return [Path(file) for file in files if file]


def files_sent(tx: Tx, session: str) -> list[Path]:
    query = select(outbox.c.file).where(_mail_of(session), outbox.c.file.is_not(None))
    return [*map(Path, tx.run(query).scalars())]


def _mail_of(session: str) -> ColumnElement[bool]:
    return or_(outbox.c.session_id == session, _at_terminal(session))


def _at_terminal(session: object) -> ColumnElement[bool]:
    return and_(outbox.c.channel == TERMINAL, outbox.c.chat == session)


def abandoned(tx: Tx) -> list[str]:
    rows = tx.run(select(_SESSION.id, _SESSION.terminal).where(_SESSION.lead_id == _SESSION.id))
    return [session for session, filler in rows.all() if not (filler and tx.is_alive(filler))]


async def erase(ledger: Ledger, hidden: Collection[str]) -> None:
    session = bindparam("session", type_=_SESSION.id.type)
    removals = [_some_of(it, it.c.session_id == session) for it in _BULK]
    removals.append(_some_of(outbox, _at_terminal(session)))
    removals.append(delete(schema.sessions).where(_SESSION.id == session))
    steps = [(removal, it) for it in hidden for removal in removals]

    def some(tx: Tx, place: int) -> int | None:
        if place == len(steps):
            return None
        removal, whose = steps[place]
        return place + (tx.run(removal, session=whose).rowcount < _AT_ONCE)

    await slices.repeat(ledger, some, 0)


def _some_of(table: Table, condition: ColumnElement[bool]) -> Delete:
    few = select(*table.primary_key).where(condition)
    return delete(table).where(tuple_(*table.primary_key).in_(few.limit(_AT_ONCE).correlate(None)))

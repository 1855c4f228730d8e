"""Taking things out of the ledger: a deleted session, and what has outlived its retention."""

from pathlib import Path
from typing import NamedTuple

from sqlalchemy import delete, exists, or_, select, update

from athlete.ledger import channels, machines, parcels, postings, slices
from athlete.ledger.schema import channel_messages as messages
from athlete.ledger.schema import executions, outbox, people, prices, requests
from athlete.ledger.states import TRANSITIONS
from athlete.ledger.store import Ledger, Tx
from athlete.messages import TERMINAL

_DAY = 86_400
_SWEPT_AT, _GAPS = "core:swept_at", "core:gaps"
_LONGEST_GAP = 7 * _DAY
_BLANK = update(messages).values(text="", session_id=None)


class InUse(NamedTuple):
    """What the ledger still needs on disk."""

    horizon: float  # and whatever has been touched since
    sessions: set[str]  # with a turn or a job under way
    jobs: list[tuple[str, int]]
    captured: set[Path]


def leave_session(tx: Tx, session: str) -> None:
    """A chat that led to the session begins a new one with its next message."""
    tx.run(update(people).where(people.c.session_id == session), session_id=None)


async def unquote(ledger: Ledger, session: str) -> None:
    """A command's reply that gives the session's id, as a listing does, quotes it beside that."""
    quoting = outbox.c.kind == "reply", outbox.c.text.contains(session)
    await slices.apply(ledger, delete(outbox).where(*quoting))
    quoted = or_(messages.c.session_id == session, messages.c.text.contains(session))
    await slices.apply(ledger, _BLANK.where(quoted))


def sweep_due_in(tx: Tx) -> float:
    """Seconds until a day has passed since any process swept. A clock put back ends the wait."""
    passed: float = tx.now - (channels.load(tx, channels.SERVER, _SWEPT_AT) or 0)
    return _DAY - passed if 0 <= passed < _DAY else 0


def horizon(tx: Tx, days: float) -> float:
    """The moment that many days ago. A long gap between sweeps, which may be a jump, is one day."""
    moment = tx.now - days * _DAY
    for start, end in reversed(_gaps(tx)):
        if moment < end:
            moment -= end - start
    return max(moment, 0)


def _gaps(tx: Tx) -> list[list[float]]:
    gaps = [it for it in channels.load(tx, channels.SERVER, _GAPS) or () if it[1] <= tx.now]
    swept_at = channels.load(tx, channels.SERVER, _SWEPT_AT) or tx.now
    return [*gaps, [swept_at + _DAY, tx.now]] if tx.now - swept_at > _LONGEST_GAP else gaps


async def sweep(ledger: Ledger, days: float) -> InUse | None:
    """Drop what ended over that many days ago. None if today's sweep has been made."""
    if (before := await ledger.write(_begin_sweep, days)) is None:
        return None
    await _expire(ledger, before)
    return await ledger.read(in_use, days)


def _begin_sweep(tx: Tx, days: float) -> float | None:
    if sweep_due_in(tx):
        return None
    channels.save(tx, channels.SERVER, {_GAPS: _gaps(tx), _SWEPT_AT: tx.now})
    before = horizon(tx, days)
    tx.run(delete(prices).where(prices.c.found_at < before))
    parcels.expire(tx)
    postings.drop_spent_jobs(tx)
    machines.forget_the_silent(tx)
    return before


async def _expire(ledger: Ledger, before: float) -> None:
    undecided = select(requests.c.id).where(requests.c.status == "pending")
    mail = delete(outbox).where(
        outbox.c.status.not_in(("pending", "held", "dead")),
        outbox.c.ended_at < before,
        # A terminal is given the path of the captured copy, so the copy is the person's file.
        or_(outbox.c.channel != TERMINAL, outbox.c.file.is_(None)),
        # A bare "yes" counts only where the request is known to have been shown.
        or_(outbox.c.request_id.is_(None), outbox.c.request_id.not_in(undecided)),
    )
    # Keys stay for good: without its key, a message that came again would be acted on again.
    words = _BLANK.where(messages.c.stored_at < before, messages.c.text != "")
    # A session's last job stays, because /stop finds leftover processes by its number.
    it, later = executions.c, executions.alias().c
    is_followed = exists().where(
        later.session_id == it.session_id, later.kind == "job", later.id > it.id
    )
    jobs = delete(executions).where(it.kind == "job", it.ended_at < before, is_followed)
    for change in (mail, words, jobs):
        await slices.apply(ledger, change)


def in_use(tx: Tx, days: float) -> InUse:
    before = horizon(tx, days)
    it, is_unended = executions.c, executions.c.status.in_(TRANSITIONS[executions])
    jobs = select(it.session_id, it.id).where(it.kind == "job")
    recent = *tx.run(jobs.where(is_unended)), *tx.run(jobs.where(it.ended_at >= before))
    captured = select(outbox.c.file).where(outbox.c.file.is_not(None))
    return InUse(
        horizon=before,
        sessions=set(tx.run(select(it.session_id).where(is_unended)).scalars()),
        jobs=[(session, job) for session, job in recent],
        captured={Path(file) for file in tx.run(captured).scalars()},
    )

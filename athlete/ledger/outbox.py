"""Rows addressed to a person."""

import secrets
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import bindparam, func, insert, select, update

from athlete.events import Queued
from athlete.ledger.schema import outbox, requests
from athlete.ledger.states import move
from athlete.ledger.store import Tx
from athlete.messages import TERMINAL, Delivery, DeliveryKind, Json, Route
from athlete.redaction import redact

if TYPE_CHECKING:
    from athlete.ledger.sessions import Session

_MOST_UNTOLD = 20

_PUT = insert(outbox)
_IN_CHAT = (outbox.c.channel == bindparam("channel"), outbox.c.chat == bindparam("chat"))
_IDS = select(outbox.c.id).where(*_IN_CHAT, outbox.c.status == bindparam("status"))
_HEAD = select(outbox).where(*_IN_CHAT, outbox.c.status == "pending").order_by(outbox.c.id).limit(1)
_PREFIXES = select(requests.c.prefixes).where(requests.c.id == bindparam("request"))
_COUNTS = (
    select(outbox.c.status, func.count())
    .where(*_IN_CHAT, (outbox.c.status == "pending") | (outbox.c.status == "held"))
    .group_by(outbox.c.status)
)
_PENDING = select(outbox.c.parts_sent, outbox.c.attempts).where(
    outbox.c.id == bindparam("row"), outbox.c.status == "pending"
)
_SESSION = select(outbox.c.session_id).where(outbox.c.id == bindparam("row"))
_IS_UNTOLD = outbox.c.schedule_id.is_not(None)
_UNTOLD = (
    select(outbox).where(*_IN_CHAT, _IS_UNTOLD).order_by(outbox.c.id.desc()).limit(_MOST_UNTOLD)
)
_FRESH = {"parts_sent": 0, "attempts": 0, "due_at": 0}


def put(
    tx: Tx,
    route: Route,
    kind: DeliveryKind,
    text: str,
    *,
    file: Path | None = None,
    request: int | None = None,
    session: str | None = None,
    schedule: int | None = None,
) -> None:
    """Name the `session` whose words these are, and they are deleted with it.

    Name the `schedule` that sends them, and `take_untold` will find them.
    """
    if schedule and kind == "answer" and route.channel == TERMINAL:
        kind = "notice"  # a terminal takes an answer for the end of its own turn
    tx.run(
        _PUT,
        **route._asdict(),
        **_FRESH,
        key=secrets.token_hex(8),
        kind=kind,
        status="pending",
        text=redact(text),
        file=str(file) if file else None,
        request_id=request,
        session_id=session,
        schedule_id=schedule,
        queued_at=tx.now,
    )
    tx.signal(Queued(route))


def tell(
    tx: Tx,
    session: "Session",
    text: str,
    kind: DeliveryKind = "notice",
    *,
    file: Path | None = None,
    request: int | None = None,
) -> None:
    """Send the session's words to where its replies go."""
    whose: Json = {"session": session.id, "schedule": session.schedule}
    put(tx, session.route, kind, text, file=file, request=request, **whose)


def head(tx: Tx, route: Route) -> Delivery | None:
    if not (row := tx.run(_HEAD, **route._asdict()).first()):
        return None
    counts = {it[0]: it[1] for it in tx.run(_COUNTS, **route._asdict())}
    return Delivery(
        id=row.id,
        key=row.key,
        chat=row.chat,
        kind=row.kind,
        text=row.text,
        file=Path(row.file) if row.file else None,
        request=row.request_id,
        grantable=bool(row.request_id and tx.run(_PREFIXES, request=row.request_id).scalar()),
        parts_sent=row.parts_sent,
        attempts=row.attempts,
        due_at=row.due_at,
        held=counts.get("held", 0),
        behind=counts["pending"] - 1,
    )


def count_pending(tx: Tx, route: Route) -> int:
    return len(_ids(tx, route, "pending"))


def take_untold(tx: Tx, route: Route) -> list[tuple[int, float, str, str | None]]:
    """The schedule, time, text and file of the latest that schedules sent there, each only once."""
    if rows := tx.run(_UNTOLD, **route._asdict()).all():
        there = (outbox.c.channel == route.channel, outbox.c.chat == route.chat)
        tx.run(update(outbox).where(*there, _IS_UNTOLD), schedule_id=None)
    return [(it.schedule_id, it.queued_at, it.text, it.file) for it in rows]


def session_of(tx: Tx, delivery: int) -> str | None:
    return tx.run(_SESSION, row=delivery).scalar()


def waiting_chats(tx: Tx, channel: str) -> list[str]:
    waiting = (outbox.c.status == "pending", outbox.c.channel == channel)
    return list(tx.run(select(outbox.c.chat).where(*waiting).distinct()).scalars())


def part_sent(tx: Tx, delivery: int, *, last: bool) -> None:
    if row := tx.run(_PENDING, row=delivery).first():
        status = "sent" if last else "pending"
        move(tx, outbox, delivery, status, parts_sent=row.parts_sent + 1, attempts=0, error=None)


def defer(tx: Tx, delivery: int, until: float, reason: str) -> None:
    if row := tx.run(_PENDING, row=delivery).first():
        move(tx, outbox, delivery, "pending", attempts=row.attempts + 1, due_at=until, error=reason)


def hold(tx: Tx, delivery: int, reason: str) -> None:
    move(tx, outbox, delivery, "held", error=reason)


def release(tx: Tx, route: Route) -> None:
    """The person wrote, so what was held for them may go."""
    for delivery in _ids(tx, route, "held"):
        move(tx, outbox, delivery, "pending", attempts=0, due_at=0)
        tx.signal(Queued(route))


def reroute(tx: Tx, delivery: int, route: Route) -> None:
    move(tx, outbox, delivery, "pending", **route._asdict(), **_FRESH)
    tx.signal(Queued(route))


def bury(tx: Tx, delivery: int, reason: str) -> None:
    move(tx, outbox, delivery, "dead", error=reason)


def bury_all(tx: Tx, route: Route, reason: str) -> None:
    for delivery in _ids(tx, route, "pending") + _ids(tx, route, "held"):
        bury(tx, delivery, reason)


def settle_dead(tx: Tx, delivery: int, *, retry: bool) -> Json | None:
    """Queue a dead letter again, or let it go. None if there is no such letter."""
    dead = select(outbox).where(outbox.c.id == delivery, outbox.c.status == "dead")
    if not (row := tx.run(dead).first()):
        return None
    move(tx, outbox, delivery, "pending" if retry else "withdrawn", attempts=0, due_at=0)
    tx.signal(Queued(Route(row.channel, row.chat)))
    return row._asdict()


def withdraw_question(tx: Tx, request: int) -> None:
    """A request that has ended is not asked about after the fact."""
    asking = select(outbox.c.id).where(outbox.c.request_id == request, outbox.c.kind == "request")
    for delivery in tx.run(asking).scalars().all():
        move(tx, outbox, delivery, "withdrawn")


def shown_at(tx: Tx, request: int) -> set[Route]:
    """Where the request has reached a person in full."""
    sent = (outbox.c.request_id == request, outbox.c.kind == "request", outbox.c.status == "sent")
    return {Route(*row) for row in tx.run(select(outbox.c.channel, outbox.c.chat).where(*sent))}


def has_answered(tx: Tx, channel: str, since: float) -> bool:
    sent = (outbox.c.status == "sent", outbox.c.channel == channel, outbox.c.kind == "answer")
    return bool(
        tx.run(select(outbox.c.id).where(*sent, outbox.c.ended_at > since).limit(1)).first()
    )


def last_asked(tx: Tx, route: Route) -> int | None:
    """The request that the chat's latest question or answer was about, if it was about one."""
    sent = (*_IN_CHAT, outbox.c.status == "sent", outbox.c.kind.in_(("request", "answer")))
    query = select(outbox.c.request_id).where(*sent).order_by(outbox.c.id.desc()).limit(1)
    return tx.run(query, **route._asdict()).scalar()


def forward(tx: Tx, route: Route, to: Route) -> None:
    for delivery in _ids(tx, route, "pending"):
        reroute(tx, delivery, to)


def unsent(tx: Tx, limit: int | None = None) -> list[Json]:
    """Dead letters come first, so that a limit does not hide them."""
    names = ("id", "status", "channel", "chat", "kind", "text", "file", "error", "queued_at")
    query = select(*(outbox.c[name] for name in names))
    query = query.where(outbox.c.status.in_(("pending", "held", "dead")))
    query = query.order_by(outbox.c.status != "dead", outbox.c.id).limit(limit)
    return [row._asdict() for row in tx.run(query)]


def _ids(tx: Tx, route: Route, status: str) -> list[int]:
    return list(tx.run(_IDS, **route._asdict(), status=status).scalars())

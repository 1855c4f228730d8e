"""What has been spent, added up for a report."""

from collections.abc import Collection
from datetime import date
from typing import Any

from sqlalchemy import ColumnElement, func, select

from athlete.ledger.schema import sessions, usage
from athlete.ledger.store import Tx
from athlete.messages import Json

_KEYS: dict[str, list[ColumnElement[Any]]] = {
    "day": [usage.c.day],
    "model": [usage.c.model],
    "session": [usage.c.session_id.label("session"), sessions.c.name, sessions.c.title],
}


def since(tx: Tx, first: date, by: Collection[str]) -> list[Json]:
    """One row for each day, model or session, or for each combination of those in `by`."""
    keys = [column for name, columns in _KEYS.items() if name in by for column in columns]
    sums = [func.sum(column).label(column.name) for column in usage.c if not column.primary_key]
    query = (
        select(*keys, *sums)
        .select_from(usage.outerjoin(sessions, sessions.c.id == usage.c.session_id))
        .where(usage.c.day >= first.isoformat())
    )
    return [
        row._asdict() | {"usd": round(row.usd, 6), "seconds": round(row.seconds, 1)}
        for row in tx.run(query.group_by(*keys).order_by(*keys))
    ]

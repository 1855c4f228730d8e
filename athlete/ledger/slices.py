"""Changing many rows, while other work goes on."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy import Delete, Table, Update, select, tuple_

from athlete.ledger.store import Ledger, Tx

T = TypeVar("T")

ROWS = 500
SECONDS = 0.01


async def repeat(ledger: Ledger, step: Callable[[Tx, T], T | None], place: T) -> None:
    """Take each step from the place that the last one reached, until one returns None.

    A transaction takes those that fit in `SECONDS`, so it must be safe to stop after any.
    """

    def some(tx: Tx, start: T) -> T | None:
        deadline, reached = time.monotonic() + SECONDS, step(tx, start)
        while reached is not None and time.monotonic() < deadline:
            reached = step(tx, reached)
        return reached

    started = time.monotonic()
    while (reached := await ledger.write(some, place)) is not None:
        await asyncio.sleep(time.monotonic() - started)  # other processes only poll for the lock
        place, started = reached, time.monotonic()


async def apply(ledger: Ledger, change: Update | Delete) -> None:
    """Change one stretch of the table's key after another.

    It needs no index, and should have no condition that would draw the database to one.
    """
    assert isinstance(change.table, Table)
    columns = list(change.table.primary_key)
    key, last = tuple_(*columns), select(*columns).order_by(*columns).offset(ROWS - 1).limit(1)

    def stretch(tx: Tx, after: tuple[Any, ...]) -> tuple[Any, ...] | None:
        rest = [key > after] if after else []
        end = tx.run(last.where(*rest)).first()
        tx.run(change.where(*rest, *([key <= tuple(end)] if end else [])))
        return tuple(end) if end else None

    await repeat(ledger, stretch, ())

"""A statement that is run again goes straight to SQLite, in the form that SQLAlchemy gave it.

A turn runs some fifty of them, and SQLAlchemy's work around each is several times SQLite's own.
"""

import sqlite3
from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, Protocol, cast
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Executable, Row, Select, UpdateBase

Convert = Callable[[Any], Any]


class Rows(Protocol):
    """As much of SQLAlchemy's result as the ledger uses."""

    @property
    def rowcount(self) -> int: ...
    def __iter__(self) -> Iterator[Any]: ...
    def first(self) -> Row[*tuple[Any, ...]] | None: ...
    def one(self) -> Any: ...
    def scalar(self) -> Any | None: ...
    def scalar_one(self) -> Any: ...
    def all(self) -> Sequence[Any]: ...
    def scalars(self) -> Any: ...
    def close(self) -> None: ...


_forms: WeakKeyDictionary[Executable, dict[tuple[str, ...], "_Form | None"]] = WeakKeyDictionary()


def run(connection: Connection, statement: Executable, values: Mapping[str, object]) -> Rows:
    """A form is made at a statement's second run, so one that is built on the spot costs none."""
    if connection.dialect.name != "sqlite":
        return connection.execute(statement, values)
    forms, names = _forms.get(statement) or _forms.setdefault(statement, {}), tuple(values)
    if form := forms.get(names):
        return form.run(connection, values)
    result = connection.execute(statement, values)
    if names in forms and isinstance(statement, Select | UpdateBase):
        context: Any = result.context
        if not context.compiled.post_compile_params:  # or its text depends on a list's length
            forms[names] = _Form(context, list(result.keys()) if result.returns_rows else [], names)
    else:
        forms[names] = None
    return result


class _Form:
    """Its text, its fixed values, and how each value is converted on its way in and out."""

    def __init__(self, context: Any, columns: list[str], given: Iterable[str]) -> None:
        compiled, dialect = context.compiled, context.dialect
        self._text = compiled.string
        self._fixed = context.compiled_parameters[0] | dict.fromkeys(given)
        self._writers: list[tuple[str, Convert | None]] = [
            (name, compiled.binds[name].type.dialect_impl(dialect).bind_processor(dialect))
            for name in compiled.positiontup
        ]
        self._readers: list[tuple[int, Convert]] = [
            (at, read)
            for at, column in enumerate(compiled.statement.exported_columns)
            if (read := column.type.dialect_impl(dialect).result_processor(dialect, None))
        ]
        self._make = partial(tuple.__new__, _row_type(*columns))

    def run(self, connection: Connection, given: Mapping[str, object]) -> Rows:
        known, driver = self._fixed | given, connection.connection.dbapi_connection
        values = [write(known[name]) if write else known[name] for name, write in self._writers]
        cursor = cast(sqlite3.Connection, driver).execute(self._text, values)
        return _Rows(cursor, self._row_of if self._readers else self._make)

    def _row_of(self, stored: tuple[Any, ...]) -> Any:
        values = list(stored)
        for at, read in self._readers:
            values[at] = read(values[at])
        return self._make(values)


@cache
def _row_type(*columns: str) -> Any:
    return namedtuple("Row", columns, rename=True)


class _Rows:
    def __init__(self, cursor: sqlite3.Cursor, row_of: Convert) -> None:
        self._cursor = cursor
        self._row_of = row_of
        self.rowcount, self.close = cursor.rowcount, cursor.close

    def __iter__(self) -> Iterator[Any]:
        return map(self._row_of, self._cursor)

    def first(self) -> Any:
        stored = self._cursor.fetchone()
        self.close()
        return stored and self._row_of(stored)

    def one(self) -> Any:
        [row] = self
        return row

    def scalar(self) -> Any:
        return row[0] if (row := self.first()) else None

    def scalar_one(self) -> Any:
        return self.one()[0]

    def all(self) -> list[Any]:
        return list(self)

    def scalars(self) -> "_Rows":
        return _Rows(self._cursor, lambda stored: self._row_of(stored)[0])

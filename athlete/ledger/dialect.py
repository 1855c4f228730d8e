"""What the ledger needs of a database, and two clauses that SQLAlchemy has no good form of.

`sqlite.py` and `postgres.py` hold all that is particular to each.
"""

import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from sqlalchemy import (
    Boolean,
    ClauseElement,
    ColumnElement,
    Connection,
    FunctionElement,
    Insert,
    Table,
    insert,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql import SyntaxExtension
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.visitors import InternalTraversal

from athlete.errors import LedgerError
from athlete.language import tr
from athlete.ledger.processes import Processes
from athlete.ledger.schema import REVISION, metadata


class Database(Protocol):
    processes: Processes

    def commit(self, run: Callable[[Connection], bool], *, writing: bool) -> None:
        """Make one transaction of `run`, and wake the other processes if it returns True.

        Those that write take turns across all processes, so none sees another half done, and ids
        grow in the order of their commits. A `LedgerError` means that nothing was stored.
        """

    def close(self) -> None: ...


def migrate(name: str, found: str, place: str) -> None:
    """Bring the ledger at that path or URL, which has the schema `found`, up to date."""
    if found > REVISION:
        raise LedgerError(
            tr(
                "{name} has schema {found}, and this Athlete knows up to {known}. Upgrade Athlete.",
                name=name,
                found=found,
                known=REVISION,
            )
        )
    # In a process of its own, so that Alembic's memory is given back. -P keeps the current
    # directory, which may be a workspace, off the import path.
    command = [sys.executable, "-P", "-m", "athlete_migrations"]
    ended = subprocess.run(command, input=place, capture_output=True, text=True)
    if ended.returncode:
        raise LedgerError(
            tr(
                "{name} could not be migrated, and is unchanged: {error}",
                name=name,
                error=ended.stderr.strip(),
            )
        )


def require_columns(name: object, found: Iterable[Iterable[str]]) -> None:
    """Of a ledger that claims this revision. Later, a mismatch would be waited out as an outage."""
    declared = {(table.name, it.name) for table in metadata.tables.values() for it in table.c}
    present = {(table, column) for table, column in found if table in metadata.tables}
    if odd := declared ^ present:
        said = tr(
            "The ledger {name} does not have this version's tables: {column} differs. "
            "Restore it from a backup, or move it away to start afresh.",
            name=name,
            column=".".join(min(odd)),
        )
        raise LedgerError(said)


def insert_new(table: Table) -> Insert:
    """An insert that does nothing, and counts no row, if the key is taken."""
    return _on_conflict(table, "DO NOTHING")


def upsert(table: Table, *columns: str) -> Insert:
    return _updating(table, [f'"{it}" = excluded."{it}"' for it in columns])


def accumulate(table: Table, *columns: str) -> Insert:
    """An insert that, if the key is taken, adds its values to the row's."""
    return _updating(table, [f'"{it}" = {table.name}."{it}" + excluded."{it}"' for it in columns])


def _updating(table: Table, changes: list[str]) -> Insert:
    key = ", ".join(f'"{it.name}"' for it in table.primary_key)
    return _on_conflict(table, f"({key}) DO UPDATE SET {', '.join(changes)}")


def _on_conflict(table: Table, action: str) -> Insert:
    statement = insert(table).inline().execution_options(preserve_rowcount=True)
    return statement.ext(_OnConflict(action))


class _OnConflict(SyntaxExtension, ClauseElement):
    _traverse_internals = [("action", InternalTraversal.dp_string)]  # noqa: RUF012 - its cache key

    def __init__(self, action: str) -> None:
        self.action = action

    def apply_to_insert(self, insert_stmt: Insert) -> None:
        insert_stmt.apply_syntax_extension_point(self.append_replacing_same_type, "post_values")


@compiles(_OnConflict)
def _spelled(clause: _OnConflict, _compiler: object, **_options: object) -> str:
    return f"ON CONFLICT {clause.action}"


def holds(text: ColumnElement[str], word: str) -> ColumnElement[bool]:
    """As `icontains`, which would have SQLite copy each text to lower a case that it ignores."""
    return _Like(text, "%" + re.sub("[%_/]", r"/\g<0>", word) + "%")


class _Like(FunctionElement[bool]):
    type, inherit_cache = Boolean(), True


@compiles(_Like)
def _spelled_like(clause: _Like, compiler: SQLCompiler, **options: Any) -> str:
    text, pattern = (compiler.process(it, **options) for it in clause.clauses)
    like = "LIKE" if compiler.dialect.name == "sqlite" else "ILIKE"
    return f"({text} {like} {pattern} ESCAPE '/')"

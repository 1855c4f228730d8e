"""All that is particular to SQLite: opening, beginning, upserts and what its errors mean."""

import sqlite3
import subprocess
import sys
from pathlib import Path

from sqlalchemy import URL, Connection, NullPool, Table, create_engine
from sqlalchemy.dialects.sqlite import Insert, insert
from sqlalchemy.exc import DBAPIError

from athlete.errors import LedgerError
from athlete.ledger.schema import REVISION

_LOCK_WAIT_SECONDS = 10
_DAMAGED = "It is damaged: restore it from a backup, or move it away to start afresh."
_NEXT_STEPS = {
    sqlite3.SQLITE_ERROR: "Its tables are not this version's: move it away to start afresh.",
    sqlite3.SQLITE_BUSY: "Another program is holding it locked; close that program.",
    sqlite3.SQLITE_FULL: "Free some disk space.",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
}


def connect(path: Path) -> Connection:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        poolclass=NullPool,
        hide_parameters=True,
        connect_args={
            "timeout": _LOCK_WAIT_SECONDS,
            "isolation_level": None,  # the driver leaves BEGIN to `begin`
            "check_same_thread": False,
        },
    )
    connection = engine.connect()
    for pragma in (
        "synchronous = FULL",
        "fullfsync = ON",
        "foreign_keys = ON",
        "secure_delete = ON",
    ):
        connection.exec_driver_sql(f"PRAGMA {pragma}")
    return connection


def open_current(path: Path) -> Connection:
    """Connect, having created or migrated the schema if it is behind."""
    try:
        connection = connect(path)
        if (found := _revision(connection, path)) != REVISION:
            connection.close()
            _migrate(path, found)
            connection = connect(path)
    except DBAPIError as error:
        raise explain(error, path) from None
    connection.rollback()
    return connection


def _revision(connection: Connection, path: Path) -> str:
    tables = connection.exec_driver_sql("SELECT name FROM sqlite_master").scalars().all()
    if not tables:
        return ""
    if "alembic_version" not in tables:
        raise LedgerError(f"{path} is not an Athlete ledger. Move it away to start afresh.")
    return str(connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar())


def _migrate(path: Path, found: str) -> None:
    if found > REVISION:
        raise LedgerError(
            f"{path} has schema {found}, and this Athlete knows up to {REVISION}. Upgrade Athlete."
        )
    # In a process of its own, so that Alembic's memory is given back. -P keeps the current
    # directory, which may be a workspace, off the import path.
    command = [sys.executable, "-P", "-m", "athlete_migrations", str(path)]
    ended = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if ended.returncode:
        raise LedgerError(f"{path} could not be migrated, and is unchanged: {ended.stderr.strip()}")


def begin(connection: Connection, *, writing: bool) -> None:
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")


def insert_new(table: Table) -> Insert:
    """An insert that does nothing, and counts no row, if the key is taken."""
    return insert(table).on_conflict_do_nothing()


def upsert(table: Table, *columns: str) -> Insert:
    statement = insert(table)
    changes = {name: statement.excluded[name] for name in columns}
    return statement.on_conflict_do_update(index_elements=table.primary_key, set_=changes)


def accumulate(table: Table, *columns: str) -> Insert:
    """An insert that, if the key is taken, adds its values to the row's."""
    statement = insert(table)
    sums = {name: table.c[name] + statement.excluded[name] for name in columns}
    return statement.on_conflict_do_update(index_elements=table.primary_key, set_=sums)


def explain(error: DBAPIError, path: Path) -> LedgerError:
    code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF
    step = _NEXT_STEPS.get(code, "Check the disk and the file's permissions.")
    return LedgerError(f"The ledger {path} cannot be used: {error.orig}. {step}")

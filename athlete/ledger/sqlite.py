"""The ledger on SQLite: opening, beginning, and what its errors mean."""

import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import cast

from sqlalchemy import URL, Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from athlete.config import Home
from athlete.errors import LedgerError
from athlete.language import marked, tr
from athlete.ledger import dialect
from athlete.ledger.processes import Processes
from athlete.ledger.schema import REVISION

COLUMNS = """
    SELECT it.name, info.name FROM sqlite_master AS it, pragma_table_info(it.name) AS info
    WHERE it.type = 'table'
"""

_LOCK_WAIT_SECONDS = 10
_LOCK_WAIT_IN_OUTAGE = 0.1  # since reads, and a wish to exit, queue behind a write that waits
_DAMAGED = marked("It is damaged: restore it from a backup, or move it away to start afresh.")
_NEXT_STEPS = {
    sqlite3.SQLITE_ERROR: marked(
        "Its tables are not this version's: move it away to start afresh."
    ),
    sqlite3.SQLITE_BUSY: marked("Another program is holding it locked; close that program."),
    sqlite3.SQLITE_FULL: marked("Free some disk space."),
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
}


class Sqlite:
    def __init__(self, home: Home, on_ring: Callable[[], None]) -> None:
        self._path = home.ledger
        self._connection = open_current(self._path)
        self._driver = cast(sqlite3.Connection, self._connection.connection.driver_connection)
        self._inode = self._path.stat().st_ino
        self._is_failing = False
        self.processes = Processes(home.processes, on_ring)

    def commit(self, run: Callable[[Connection], bool], *, writing: bool) -> None:
        if writing and not self._is_in_place():
            raise LedgerError(
                tr(
                    "The ledger {name} has been moved or deleted. Put it back, or restart Athlete.",
                    name=self._path,
                )
            )
        try:
            if self._is_failing:  # pages that were read damaged may have been mended since
                self._driver.execute("PRAGMA shrink_memory")
            self._driver.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            try:
                has_news = run(self._connection)
                self._driver.commit()
            finally:
                self._driver.rollback()
        except (DBAPIError, sqlite3.Error) as error:
            # Any other kind is the fault of the statement, and not of the file.
            if type(getattr(error, "orig", error)) in (
                sqlite3.OperationalError,
                sqlite3.DatabaseError,
            ):
                self._set_failing(True)
                raise explain(error, self._path) from None
            raise
        if writing and self._is_failing:
            self._set_failing(False)
        if has_news:
            self.processes.ring_others()

    def _is_in_place(self) -> bool:
        """SQLite would go on writing to a file that no restart can find."""
        try:
            return self._path.stat().st_ino == self._inode
        except OSError:
            return False

    def _set_failing(self, is_failing: bool) -> None:
        self._is_failing = is_failing
        seconds = _LOCK_WAIT_IN_OUTAGE if is_failing else _LOCK_WAIT_SECONDS
        self._driver.execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")

    def close(self) -> None:
        self._connection.close()
        self.processes.close()


def connect(path: Path) -> Connection:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        poolclass=NullPool,
        hide_parameters=True,
        connect_args={
            "timeout": _LOCK_WAIT_SECONDS,
            "isolation_level": None,  # the driver leaves BEGIN to us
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
            dialect.migrate(str(path), found, str(path))
            connection = connect(path)
        dialect.require_columns(path, connection.exec_driver_sql(COLUMNS))
    except DBAPIError as error:
        raise explain(error, path) from None
    connection.rollback()
    return connection


def _revision(connection: Connection, path: Path) -> str:
    tables = connection.exec_driver_sql("SELECT name FROM sqlite_master").scalars().all()
    if not tables:
        return ""
    if "alembic_version" not in tables:
        raise LedgerError(
            tr("{path} is not an Athlete ledger. Move it away to start afresh.", path=path)
        )
    return str(connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar())


def explain(error: Exception, path: Path) -> LedgerError:
    cause = getattr(error, "orig", error)
    code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
    step = tr(_NEXT_STEPS.get(code, marked("Check that its disk has room and can be written to.")))
    return LedgerError(
        tr(
            "The ledger {name} cannot be used: {cause}. {step}",
            name=path,
            cause=cause,
            step=step,
        )
    )

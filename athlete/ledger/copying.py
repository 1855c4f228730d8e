"""The ledger as a SQLite file: examining it, and copying it while others write."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from athlete.errors import LedgerError
from athlete.ledger import dialect, sqlite
from athlete.ledger.schema import REVISION


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=10)) as database:
            yield database
    except sqlite3.Error as error:
        raise LedgerError(f"{path}: {error}") from None


def examine(path: Path) -> str:
    """Read every page, change none, and return the schema's revision. It blocks."""
    with _opened(path) as database:
        (verdict,) = database.execute("PRAGMA integrity_check(1)").fetchone()
        if verdict != "ok":
            raise sqlite3.DatabaseError(" ".join(verdict.split()))
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return ""
        (revision,) = database.execute("SELECT max(version_num) FROM alembic_version").fetchone()
        if revision == REVISION:
            dialect.require_columns(path, database.execute(sqlite.COLUMNS))
        return str(revision)


def copy(path: Path, to: Path) -> None:
    """The ledger as of one commit. No writer waits for it."""
    with _opened(path) as database, closing(sqlite3.connect(to)) as target:
        database.backup(target)

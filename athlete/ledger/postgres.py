"""The ledger on PostgreSQL, for several machines. Only a ledger with a URL imports this."""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.adapt import Buffer, Loader
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.errors import ProgramLimitExceeded
from psycopg.types.string import StrDumperUnknown
from sqlalchemy import Connection, NullPool, create_engine, exc

from athlete.config import Home
from athlete.errors import LedgerError
from athlete.language import tr
from athlete.ledger import dialect
from athlete.ledger.processes import NOW, Processes, machine_of, this_machine
from athlete.ledger.schema import REVISION
from athlete.logs import log

BEGIN_WRITING = "BEGIN; SELECT pg_advisory_xact_lock(hashtext(current_schema() || '.athlete'))"
BEATS_IN_PATIENCE = 5

_BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ"
_CLIENT = {"connect_timeout": 5, "tcp_user_timeout": 10_000, "keepalives_idle": 5}
# A process that is paused or cut off in mid-transaction holds up the others for 5 s at most.
_SESSION = """SET idle_in_transaction_session_timeout = '5s'; SET tcp_user_timeout = '10s';
    SET lock_timeout = '30s'; SET synchronous_commit = on; SET client_encoding = 'UTF8'"""
_BEAT = f"""INSERT INTO processes (id, machine, patience, beat_at, commits, ended)
    VALUES (%s, %s, %s, {NOW}, 0, false) ON CONFLICT (id) DO UPDATE SET beat_at = {NOW}"""
_COLUMNS = """
    SELECT table_name, column_name FROM information_schema.columns
    WHERE table_schema = ANY (current_schemas(false))
"""
_COUNT_COMMIT = """UPDATE processes SET commits = %s
    WHERE id = %s AND pg_current_xact_id_if_assigned() IS NOT NULL"""
_IS_ALIVE = f"SELECT NOT ended AND beat_at + patience > {NOW} FROM processes WHERE id = %s"
_OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError)


def conninfo(url: str) -> str:
    """With timeouts, so that a network that has gone is noticed. The URL's own outrank them."""
    return make_conninfo("", **{**_CLIENT, **_parts(url)})


def _parts(url: str) -> dict[str, Any]:
    try:
        return conninfo_to_dict(url)
    except psycopg.ProgrammingError:  # whose text quotes the URL, and may hold the password
        raise LedgerError(tr("ledger.url is not valid. Check its host and its options.")) from None


def name_of(url: str) -> str:
    parts = _parts(url)
    return f"{parts.get('dbname', 'the database')} at {parts.get('host', 'this machine')}"


def connect(url: str) -> Connection:
    """It begins no transaction by itself."""
    engine = create_engine(
        "postgresql+psycopg://",
        creator=lambda: _driver(url),
        poolclass=NullPool,
        hide_parameters=True,
        isolation_level="AUTOCOMMIT",
    )
    return engine.connect()


def _driver(url: str) -> psycopg.Connection[Any]:
    connection = psycopg.connect(conninfo(url), autocommit=True)
    connection.adapters.register_dumper(str, _Text)
    connection.adapters.register_loader("numeric", _Sum)
    connection.execute(_SESSION)
    return connection


def storable(text: str) -> str:
    """PostgreSQL's text cannot hold a NUL. The journal is JSON, and keeps its own."""
    return text.replace("\0", "\ufffd")


class _Text(StrDumperUnknown):
    def dump(self, obj: str) -> Buffer | None:
        return super().dump(storable(obj))


class _Sum(Loader):
    """A sum of whole numbers is a number, as in SQLite, and no Decimal."""

    def load(self, data: Buffer) -> float:
        return int(digits) if (digits := bytes(data)).lstrip(b"-").isdigit() else float(digits)


def examine(url: str) -> str:
    """The revision of its schema, or nothing if it has none yet."""
    try:
        with _driver(url) as connection:
            if connection.execute("SELECT WHERE to_regclass('alembic_version') IS NULL").rowcount:
                return ""
            [(found,)] = connection.execute("SELECT version_num FROM alembic_version")
            if found == REVISION:
                dialect.require_columns(name_of(url), connection.execute(_COLUMNS))
    except psycopg.Error as error:
        raise explain(error, url) from None
    return str(found)


def open_current(url: str) -> Connection:
    """Connect, having created or migrated the schema if it is behind."""
    if (found := examine(url)) != REVISION:
        dialect.migrate(f"The ledger {name_of(url)}", found, url)
    try:
        return connect(url)
    except exc.DBAPIError as error:
        raise explain(error, url) from None


def explain(error: Exception, url: str) -> LedgerError:
    cause = " ".join(str(getattr(error, "orig", error)).split()).rstrip(".?")
    step = tr("Check that PostgreSQL is running and can be reached, and that ledger.url is right.")
    return LedgerError(
        tr(
            "The ledger {name} cannot be used: {cause}. {step}",
            name=name_of(url),
            cause=cause,
            step=step,
        )
    )


class Postgres:
    def __init__(self, home: Home, url: str, patience: float, on_ring: Callable[[], None]) -> None:
        self._url = url
        self._connection = open_current(url)
        self._commits = 0
        self.processes: Processes = _Across(home, url, self._connection, patience, on_ring)

    def commit(self, run: Callable[[Connection], bool], *, writing: bool) -> None:
        for is_last_try in (False, True):  # the first may only find that the server has restarted
            is_sent = False
            try:
                with self._connection.begin():
                    self._ask(BEGIN_WRITING if writing else _BEGIN_READING)
                    if run(self._connection):
                        self._ask("SELECT pg_notify('athlete', %s)", self.processes.own)
                    if writing:
                        self._commits += 1
                        counted = self._ask(_COUNT_COMMIT, self._commits, self.processes.own)
                        is_sent = bool(counted.rowcount)
                return
            except _OUTAGES as error:
                if isinstance(error.orig, ProgramLimitExceeded):  # no wait would mend that
                    raise
                if is_sent and self._has_committed():
                    return
                if is_last_try:
                    raise explain(error, self._url) from None

    def _has_committed(self) -> bool:
        """The answer to COMMIT was lost. To guess would lose a write or make it twice."""
        while True:
            with suppress(*_OUTAGES), self._connection.begin():
                self._ask(BEGIN_WRITING)  # so the transaction in doubt has ended by now
                found = self._ask("SELECT commits FROM processes WHERE id = %s", self.processes.own)
                return bool(found.scalar() == self._commits)
            time.sleep(0.5)

    def _ask(self, statement: str, *values: object) -> Any:
        return self._connection.exec_driver_sql(statement, values or None)

    def close(self) -> None:
        self.processes.close()
        with suppress(*_OUTAGES):
            self._ask("UPDATE processes SET ended = true WHERE id = %s", self.processes.own)
            self._ask("SELECT pg_notify('athlete', %s)", self.processes.own)
        self._connection.close()


class _Across(Processes):
    """A process on another machine is alive while its heart beats, and is woken by NOTIFY."""

    def __init__(
        self, home: Home, url: str, ledger: Connection, patience: float, on_ring: Callable[[], None]
    ) -> None:
        super().__init__(home.processes, on_ring, this_machine(home))
        self._url = url
        self._ledger = ledger
        self._patience = patience
        self._beat = self.own, self.machine, patience
        self._loop = asyncio.get_running_loop()
        self._is_closed = False
        self._steady_since = self._beat_at = time.monotonic()
        ledger.exec_driver_sql(_BEAT, self._beat)
        ledger.rollback()
        threading.Thread(target=self._listen, name="heartbeat", daemon=True).start()

    def is_alive(self, process: str) -> bool:
        if machine_of(process) in ("", self.machine):
            return super().is_alive(process)
        return bool(self._ledger.exec_driver_sql(_IS_ALIVE, (process,)).scalar())

    def can_judge(self) -> bool:
        now = time.monotonic()
        return now - self._beat_at < self._patience / 2 < self._patience < now - self._steady_since

    def _listen(self) -> None:
        while not self._is_closed:
            try:
                with _driver(self._url) as connection:
                    connection.execute("LISTEN athlete")
                    self._ring()  # for all that was missed
                    while not self._is_closed:
                        self._beat_once(connection)
            except psycopg.Error as error:
                log.warning("ledger unreachable", error=error)
                time.sleep(1)
                self._steady_since = time.monotonic()

    def _beat_once(self, connection: psycopg.Connection[Any]) -> None:
        connection.execute(_BEAT, self._beat)
        if (now := time.monotonic()) - self._beat_at > self._patience / 2:
            self._steady_since = now
        self._beat_at = now
        for notice in connection.notifies(timeout=self._patience / BEATS_IN_PATIENCE):
            if self._is_closed:
                return
            if notice.payload != self.own:
                self._ring()

    def _ring(self) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(lambda: self._is_closed or self._on_ring())

    def close(self) -> None:
        self._is_closed = True
        super().close()

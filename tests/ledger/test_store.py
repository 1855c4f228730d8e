import asyncio
import time
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from athlete.config import Home
from athlete.errors import LedgerError
from athlete.events import Bus, Changed, Wake
from athlete.ledger import inbox, journal, people, schema, sessions, sqlite, turns
from athlete.ledger.journal import Journal
from athlete.messages import Note
from athlete.pacing import Pacer
from tests.fakes.server import until


@pytest.fixture
async def open_ledger(install):
    opened = []

    def open_one(bus=None):
        opened.append(install.open_ledger(bus))
        return opened[-1]

    yield open_one
    for ledger in opened:
        ledger.close()


def new_session(tx):
    return sessions.create(tx, people.OWNER, Path("/w"))


def test_the_migrations_build_the_declared_schema_durably(empty_ledger):
    with sqlite.open_current(empty_ledger) as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2


@pytest.mark.both_ledgers
async def test_a_newer_ledger_is_refused(install):
    install.rows("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(LedgerError, match="Upgrade Athlete"):
        install.open_ledger()


@pytest.mark.both_ledgers
async def test_a_ledger_with_other_tables_is_refused_and_not_waited_for(install, cli):
    install.rows("ALTER TABLE inbox RENAME COLUMN speech TO talk")
    ran, examined = await install.run("run", "hello"), await cli("doctor")
    assert ran.code == examined.code == 1
    assert "inbox.speech differs" in ran.err and "inbox.speech differs" in examined.out


async def test_a_damaged_ledger_is_refused_and_not_rebuilt(install, sqlite_file):
    Home(install.home).ledger.write_bytes(damaged := b"not a database" * 100)
    with pytest.raises(LedgerError, match="damaged"):
        install.open_ledger()
    assert Home(install.home).ledger.read_bytes() == damaged


@pytest.mark.both_ledgers
async def test_one_failing_transaction_takes_no_other_with_it(open_ledger):
    ledger = open_ledger(bus := Bus())
    session, signals = await ledger.write(new_session), []

    def write(tx, number):
        journal.append(tx, session, Note(str(number)))
        tx.signal(Wake(str(number)))
        return 1 / (number % 5)

    with bus.listening(signals.append):
        writes = (ledger.write(write, number) for number in range(20))
        results = await asyncio.gather(*writes, return_exceptions=True)
        stored = [entry.text for _, entry in await ledger.read(journal.since, session)]
    assert (
        stored
        == [it.session for it in signals if it != Changed()]
        == [str(n) for n in range(20) if n % 5]
    )
    assert [isinstance(it, ZeroDivisionError) for it in results] == [not n % 5 for n in range(20)]


@pytest.mark.both_ledgers
async def test_another_process_is_woken_by_a_write(open_ledger):
    writer, listener, heard = open_ledger(), open_ledger(bus := Bus()), []
    with bus.listening(heard.append):
        await writer.write(lambda tx: inbox.put(tx, new_session(tx), Note("hello")))
        assert set(await until(lambda: heard)) == {Changed()}
    assert listener.processes.is_alive(writer.processes.own)
    assert not listener.processes.is_alive("1-gone")


@pytest.mark.both_ledgers
async def test_a_holder_that_was_taken_over_can_write_no_more(open_ledger):
    ledger = open_ledger()
    session = await ledger.write(new_session)
    state = await ledger.write(turns.claim, session, None)
    old = turns.Turn(
        ledger, Bus(), Pacer(), state, await ledger.read(sessions.get, session), Journal()
    )
    await old.commit(lambda tx: journal.append(tx, session, Note("in time")))
    await ledger.write(turns.claim, session, state)
    with pytest.raises(turns.Superseded):
        await old.commit(lambda tx: journal.append(tx, session, Note("too late")))
    assert [entry for _, entry in await ledger.read(journal.since, session)] == [Note("in time")]


async def test_slow_transactions_do_not_share_a_commit_and_closing_waits_for_them(install):
    def slow(tx):
        time.sleep(0.03)
        new_session(tx)
        return len(install.rows("SELECT id FROM sessions"))

    ledger = install.open_ledger()
    writes = [asyncio.ensure_future(ledger.write(slow)) for _ in range(4)]
    await asyncio.sleep(0)
    ledger.close()
    assert await asyncio.gather(*writes) == [0, 1, 2, 3]

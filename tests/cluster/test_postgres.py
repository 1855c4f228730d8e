import socket
import threading
from contextlib import closing, suppress
from random import Random

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.exc import OperationalError

from athlete.errors import LedgerError
from athlete.ledger import journal, people, sessions
from athlete.ledger.postgres import open_current
from athlete.ledger.schema import metadata
from athlete.messages import Note
from tests.fakes.model import use


class Wire:
    """A loopback relay to the server that can break a connection around its next COMMIT."""

    def __init__(self, server):
        self.breaks = None  # "before" or "after" the server has it
        self._path = str(server.folder / ".s.PGSQL.5432")
        self.listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, server = self.listener.accept()[0], socket.socket(socket.AF_UNIX)
                server.connect(self._path)
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self._relay, args=ends, daemon=True).start()

    def _relay(self, source, target):
        with suppress(OSError), source:
            while data := source.recv(65536):
                if self.breaks and data.startswith(b"Q") and b"COMMIT" in data:
                    when, self.breaks = self.breaks, None
                    source.shutdown(socket.SHUT_RDWR)
                    target.sendall(data * (when == "after"))
                    break
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)


@pytest.mark.parametrize("when", ["before", "after"])
async def test_a_write_whose_commit_is_cut_off_is_made_once(install, postgres_server, when):
    wire, url = Wire(postgres_server), install.env["ATHLETE_LEDGER__URL"]
    port = wire.listener.getsockname()[1]
    install.env["ATHLETE_LEDGER__URL"] = f"{url.partition('?')[0]}?host=127.0.0.1&port={port}"
    ledger = install.open_ledger()
    session = await ledger.write(sessions.create, people.OWNER, install.workspace)
    wire.breaks = when
    await ledger.write(journal.append, session, Note("once \0"))
    assert wire.breaks is None
    assert [it for _, it in await ledger.read(journal.since, session)] == [Note("once \0")]
    ledger.close()
    wire.listener.close()


async def test_an_outage_is_named_and_passes_by_itself(inside, postgres_server):
    assert "one" in await inside.ask("one \0")
    postgres_server.crash()
    try:
        with pytest.raises(LedgerError, match="Check that PostgreSQL is running"):
            await inside.say("lost, and not acknowledged")
    finally:
        postgres_server.start()
    assert "two" in await inside.ask("two")
    assert "lost" not in str(inside.model.heard())


@pytest.mark.parametrize("database", ["sqlite"])
async def test_a_ledger_is_copied_whole_and_goes_on(inside, install, team, postgres_server, cli):
    team.will("lead", use("remember", text="The budget is 预算 42", quote="The budget is 预算 42"))
    team.delegates({"name": "odd", "command": r"printf 'a\0b'"})
    await inside.ask("The budget is 预算 42")
    await inside.hears()
    await inside.at_rest()
    before = await inside.athlete.sessions()
    install.env["ATHLETE_LEDGER__URL"] = postgres_server.url(postgres_server.create())
    assert "Stop it" in (await cli("ledger", "copy")).err
    await inside.close()

    assert "Copied and verified" in (await install.run("ledger", "copy")).out
    assert "is in use already" in (await cli("ledger", "copy")).err
    await inside.start()
    assert await inside.athlete.sessions() == before
    team.will("lead", use("recall", query="预算"), "Recalled")
    assert await inside.ask("and now?") == "Recalled"
    assert "The budget is 预算 42" in team.heard("lead", "tool")[-1]
    assert "Task odd (1) is done" in str(team.heard("lead"))


async def test_doctor_says_whether_the_database_can_be_used(install, cli):
    def finding(printed):
        return next(it for it in printed.json["checks"] if it["name"] == "ledger")

    assert finding(await cli("doctor", "--json"))["status"] == "ok"
    install.env["ATHLETE_LEDGER__URL"] += "&dbname=absent"
    assert '"absent" does not exist' in finding(await cli("doctor", "--json"))["detail"]


@pytest.mark.parametrize(
    ("password", "query"),
    [("pass@Tiger", ""), ("pass/Tiger", ""), ("pass%Tiger", ""), ("passTiger", "&passTiger")],
)
async def test_a_faulty_url_is_named_without_its_password(install, cli, password, query):
    url = install.env["ATHLETE_LEDGER__URL"].replace("@", f":{password}@")
    install.env["ATHLETE_LEDGER__URL"] = url + query
    said = (await cli("workers")).err
    assert "ledger.url is not valid" in said and "Tiger" not in said


async def test_a_write_that_can_never_fit_is_no_outage(install):
    with closing(install.open_ledger()) as ledger:
        session = await ledger.write(sessions.create, people.OWNER, install.workspace)
        with pytest.raises(OperationalError, match="index row"):
            await ledger.write(sessions.start_call, session, Random(0).randbytes(3_000).hex())


def test_the_migrations_build_the_declared_schema(install):
    with open_current(install.env["ATHLETE_LEDGER__URL"]) as connection:
        ours = {"include_name": lambda name, *_: not (name or "").startswith("procrastinate")}
        assert compare_metadata(MigrationContext.configure(connection, opts=ours), metadata) == []
    indexes = [it for table in metadata.tables.values() for it in table.indexes]
    partial = {(it.name,) for it in indexes if it.kwargs.get("sqlite_where") is not None}
    assert partial <= set(install.rows("SELECT indexname FROM pg_indexes WHERE indexdef ~ 'WHERE'"))

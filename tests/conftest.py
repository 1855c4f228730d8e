import asyncio
import shutil
import time

import pytest
from typer.testing import CliRunner

from athlete import language
from athlete.config import Settings
from athlete.errors import AthleteError, UsageError
from athlete.ledger import sqlite
from athlete.ledger.postgres import open_current as open_postgres
from athlete.ledger.schema import prices
from athlete.workspace.sandbox import Sandbox
from athlete_hosts.cli.app import app
from tests import forking, postgres
from tests.fakes.model import FakeModel
from tests.faults.lives import Lives, Nursery
from tests.inside import Inside
from tests.install import Finished, Install


@pytest.fixture(autouse=True)
def english():
    language.choose("en")


@pytest.fixture
async def model():
    async with FakeModel() as fake:
        yield fake
    assert not fake.invalid, "the model was sent an invalid request"


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="run every test on PostgreSQL")
    parser.addoption("--crash-at", help='for tests/faults: "all", or points that a failure names')


def pytest_generate_tests(metafunc):
    if (
        metafunc.definition.get_closest_marker("both_ledgers")
        and "database" in metafunc.fixturenames
    ):
        metafunc.parametrize("database", ["sqlite", "postgres"])


@pytest.fixture
def database(request):
    return "postgres" if request.config.getoption("--postgres") else "sqlite"


@pytest.fixture
def sqlite_file(database):
    if database != "sqlite":
        pytest.skip("it is about the SQLite file itself")


def _prepare(connection):
    """Migrating and looking up a price each take a process of their own, so both are done once."""
    with connection, connection.begin():
        unknown = {"tiers": [], "window": None}
        connection.execute(
            prices.insert(), {"model": "test-model", "facts": unknown, "found_at": time.time()}
        )


@pytest.fixture(scope="session")
def empty_ledger(tmp_path_factory):
    path = tmp_path_factory.mktemp("ledger") / "control-plane.sqlite"
    _prepare(sqlite.open_current(path))
    return path


@pytest.fixture(scope="session")
def postgres_server():
    if not postgres.programs():
        pytest.skip(postgres.MISSING)
    with postgres.Server("-c fsync=off") as server:
        server.empty_ledger = server.create()
        _prepare(open_postgres(server.url(server.empty_ledger)))
        yield server


@pytest.fixture
def new_install(empty_ledger, nursery_of_commands, database, request):
    def new(root, model):
        installed = Install(root, model, nursery_of_commands)
        if database == "postgres":
            server = request.getfixturevalue("postgres_server")
            name = server.create(server.empty_ledger)
            installed.env["ATHLETE_LEDGER__URL"] = server.url(name)
            request.addfinalizer(lambda: server.drop(name))
        else:
            shutil.copy(empty_ledger, installed.home)
        return installed

    return new


@pytest.fixture
async def install(tmp_path, model, new_install):
    installed = new_install(tmp_path, model)
    yield installed
    await installed.close()


@pytest.fixture(scope="session")
def nursery_of_commands():
    with forking.nursery() as spawn:
        yield spawn


@pytest.fixture
def unforked(install):
    """The installed command itself, whose processes take ten times as long to start."""
    install.fork = None


@pytest.fixture
def sandbox(install):
    """Athlete's default: commands run confined, and unasked."""
    if lack := Sandbox(Settings(), {}).lack:
        pytest.skip(lack)
    del install.env["ATHLETE_SHELL__SANDBOX"]


@pytest.fixture
async def inside(install, model, monkeypatch):
    running = Inside(install, model, monkeypatch)
    yield running
    await running.close()


@pytest.fixture(scope="session")
def nursery():
    with Nursery() as forking:
        yield forking


@pytest.fixture
async def lives(nursery, install):
    """`athlete serve` in a process that can be killed, and that starts with its imports done."""
    yield (servers := Lives(nursery, install))
    await servers.kill()


@pytest.fixture
def cli(install, monkeypatch):
    """As `install.run`, but on a thread of this process: quicker, and open to patching."""

    async def run(*arguments, stdin=""):
        monkeypatch.setattr("os.environ", dict(install.env))
        monkeypatch.chdir(install.workspace)
        done = await asyncio.to_thread(CliRunner().invoke, app, [*map(str, arguments)], stdin)
        if isinstance(error := done.exception, AthleteError | OSError):
            return Finished(1 + isinstance(error, UsageError), done.stdout, f"{done.stderr}{error}")
        if not isinstance(error, SystemExit | None):
            raise error
        return Finished(done.exit_code, done.stdout, done.stderr)

    return run

import shutil

import pytest

from athlete.ledger import dialect
from tests.fakes.model import FakeModel
from tests.inside import Inside
from tests.install import Install


@pytest.fixture
async def model():
    async with FakeModel() as fake:
        yield fake
    assert not fake.invalid, "the model was sent an invalid request"


@pytest.fixture(scope="session")
def empty_ledger(tmp_path_factory):
    """Migrating takes a process of its own, so it is done once."""
    path = tmp_path_factory.mktemp("ledger") / "control-plane.sqlite"
    dialect.open_current(path).close()
    return path


@pytest.fixture
async def install(tmp_path, model, empty_ledger):
    installed = Install(tmp_path, model)
    shutil.copy(empty_ledger, installed.home)
    yield installed
    await installed.close()


@pytest.fixture
async def inside(install, model, monkeypatch):
    running = Inside(install, model, monkeypatch)
    yield running
    await running.close()

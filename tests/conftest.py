import pytest

from tests.fakes.model import FakeModel
from tests.install import Install


@pytest.fixture
async def model():
    async with FakeModel() as fake:
        yield fake
    assert not fake.invalid, "the model was sent an invalid request"


@pytest.fixture
async def install(tmp_path, model):
    installed = Install(tmp_path, model)
    yield installed
    await installed.close()

import pytest

from tests.team import Team


@pytest.fixture
def team(model, install):
    install.allow_everything()
    return Team(model)

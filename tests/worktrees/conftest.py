import pytest

from tests.repository import make_repository
from tests.team import Team


@pytest.fixture
def team(model, install, sandbox):
    """Confined, as by default, in a repository with staged, unstaged and untracked work."""
    make_repository(install.workspace)
    return Team(model)

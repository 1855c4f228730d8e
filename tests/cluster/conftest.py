import asyncio
from unittest import mock

import pytest

from athlete.boundary import cluster
from athlete.config import Home, load
from athlete.ledger.processes import this_machine
from athlete.orchestrator.remote import patrol
from tests.fakes.server import until
from tests.install import Install
from tests.team import Team


@pytest.fixture
def database():
    return "postgres"


@pytest.fixture
def team(model, install):
    install.allow_everything()
    return Team(model)


class Machine(Install):
    """Another home on the coordinator's ledger."""

    _working = None

    async def work(self, *arguments):
        self.worker = await self.start("worker", *arguments)
        await self.worker.prints("Ctrl-C")
        return self

    async def work_inside(self, *labels, slots=4):
        """As `work`, but in this process, which is much quicker to start."""
        ready = []
        with mock.patch("os.environ", dict(self.env)):
            settings = load(home := Home.locate())
            work = cluster.work(
                home, settings, labels, slots, exclusive=False, on_ready=ready.append
            )
            self._working = asyncio.create_task(work)
            await until(lambda: ready or (self._working.done() and self._working.result()))
        return self

    async def dies(self):
        """And has been silent for an hour."""
        await self.worker.kill()
        mine = this_machine(Home(self.home))
        self.rows(f"UPDATE processes SET beat_at = beat_at - 3600 WHERE machine = '{mine}'")

    async def close(self):
        if self._working:
            self._working.cancel()
            await asyncio.wait([self._working])
        await super().close()

    @property
    def copies(self):
        return list(self.home.glob("copies/*/worktree"))


@pytest.fixture
async def machine(install, model, tmp_path, monkeypatch):
    monkeypatch.setattr(patrol, "_ROUND_SECONDS", 0.1)
    made = []

    def make(**variables):
        (root := tmp_path / f"machine-{len(made)}").mkdir()
        made.append(other := Machine(root, model))
        other.allow_everything()
        other.env |= {"ATHLETE_LEDGER__URL": install.env["ATHLETE_LEDGER__URL"]} | variables
        return other

    yield make
    for other in made:
        await other.close()

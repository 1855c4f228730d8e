"""The board under any order of events, on a real ledger."""

from copy import copy
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from athlete.config import Home, Settings
from athlete.ledger import Tx, endings, inbox, journal, people, sessions, sqlite, tasks, turns
from athlete.orchestrator.board import dispatch
from athlete.orchestrator.board.declaring import Declared, Plan

SETTINGS = Settings(team={"workers": 2})
KINDS = [{"role": "worker"}, {"role": "scout"}, {"command": "true"}, {"timeout": 5}]


class Board(RuleBasedStateMachine):
    def __init__(self, connection, home):
        super().__init__()
        self.connection, self.home = connection, home
        connection.exec_driver_sql("BEGIN")
        self.tx = Tx(connection, SimpleNamespace(own="test", machine="", is_alive=lambda _: True))
        self.lead = sessions.create(self.tx, people.OWNER, Path("/w"))
        self.endings = 0

    def teardown(self):
        self.connection.rollback()

    @property
    def all(self):
        return tasks.of_turn(self.tx, self.lead, 0)

    def having(self, *statuses):
        return [task for task in self.all if task.status in statuses]

    @rule(kind=st.sampled_from(KINDS), data=st.data())
    def declare(self, kind, data):
        names = [task.name for task in self.all]
        after = data.draw(st.lists(st.sampled_from(names), max_size=2)) if names else []
        task = Declared(name=f"t{len(names)}", brief="do", after=after, worktree=False, **kind)
        Plan(self.home, SETTINGS, sessions.get(self.tx, self.lead), 0, [task]).declare(self.tx)

    @precondition(lambda self: self.all)
    @rule(status=st.sampled_from(["done", "done", "failed", "cancelled"]), data=st.data())
    def end(self, status, data):
        task = data.draw(st.sampled_from(self.having("active") or self.all))
        may = task.status == "active" or (task.status == "pending" and status != "done")
        assert dispatch.call_off(self.tx, task, status, "because") == may
        assert not tasks.end(self.tx, task, "done", "a second time")
        self.endings += may
        self.advance()

    @precondition(lambda self: self.having("failed", "cancelled"))
    @rule(data=st.data())
    def retry(self, data):
        task = data.draw(st.sampled_from(self.having("failed", "cancelled")))
        assert tasks.become(self.tx, task, "pending", worker=None)
        self.advance()

    @rule()
    def time_passes(self):
        self.tx.now += 10
        self.endings += len([it for it in self.having("active") if it.timeout])
        self.advance()

    @rule()
    def stop(self):
        endings.stop(self.tx, self.lead)
        self.endings = len(self.heard())
        assert not self.having(*tasks.UNENDED)
        assert turns.busy_sessions(self.tx) == []

    def advance(self):
        for _ in range(2):  # as the signal from the first would bring about
            dispatch.advance(self.tx, SETTINGS, self.lead)

    def heard(self):
        later = copy(self.tx)
        later.now += 60
        inbox.take(later, self.lead)
        return [it for _, it in journal.since(self.tx, self.lead) if it.text.startswith("Task ")]

    @invariant()
    def every_ending_reaches_the_lead_once(self):
        assert len(self.heard()) == self.endings

    @invariant()
    def nothing_runs_early_or_over_the_limits_or_waits_without_cause(self):
        every = self.all
        done = {it.id for it in every if it.status == "done"}
        active = [it for it in every if it.status == "active"]
        assert all(done >= set(task.after) for task in active)
        assert sum(task.executor == "agent" for task in active) <= 2
        assert sum(task.writes for task in active) <= 1
        assert len({task.worker for task in active}) == len(active)
        for task, standing in dispatch.standings(self.tx, SETTINGS, self.lead):
            assert standing.state != "ready"
            assert standing.reason
            assert active or not done >= set(task.after)


@pytest.fixture
def connection(install):
    with sqlite.open_current(Home(install.home).ledger) as opened:
        yield opened


def test_the_board_keeps_its_promises(connection, install):
    quick = settings(
        derandomize=True, deadline=None, database=None, max_examples=25, stateful_step_count=25
    )
    run_state_machine_as_test(lambda: Board(connection, Home(install.home)), settings=quick)

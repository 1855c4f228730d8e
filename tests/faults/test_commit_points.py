"""SIGKILL just before or after a commit: at a seeded sample, or at each with `--crash-at all`."""

import asyncio
import os
import random
import shutil
import traceback
from collections import Counter

import pytest

from tests.fakes.model import FakeModel
from tests.fakes.telegram import FakeTelegram
from tests.faults.conversation import Conversation
from tests.faults.lives import Point
from tests.install import Install

SEED = 9
SAMPLE = 6  # of single deaths; as many conversations again die three times
_TRIES = 3  # a few commits, such as a snapshot's in a lull, are not made in every run


def plans(points, wanted):
    """For each conversation, the points at which its lives die."""
    if wanted not in (None, "all"):
        named = (it.split(":") for it in wanted.split(","))
        return [[Point(when, tables, int(number)) for when, tables, number in named]]
    chance = random.Random(SEED)

    def while_recovering():
        return Point(chance.choice(["before", "after"]), "any", chance.randint(1, 10))

    once = points if wanted else chance.sample(points, SAMPLE)
    thrice = chance.sample(points, len(points) // 4 if wanted else SAMPLE)
    return [[it] for it in once] + [[it, while_recovering(), while_recovering()] for it in thrice]


@pytest.mark.timeout(7200)  # each wait has a limit of its own
async def test_a_death_at_any_commit_loses_nothing_and_does_nothing_twice(
    nursery, empty_ledger, sandbox, tmp_path_factory, pytestconfig
):
    tally, failures, cores = Counter(), [], asyncio.Semaphore(os.cpu_count() + 2)

    async def converse(*points):
        async with cores, FakeModel() as model, FakeTelegram() as telegram:
            install = Install(tmp_path_factory.mktemp("crash"), model)
            shutil.copy(empty_ledger, install.home)
            del install.env["ATHLETE_SHELL__SANDBOX"]
            conversation = Conversation(nursery, install, model, telegram)
            try:
                await conversation.hold(*points)
            except AssertionError:
                where = f"--crash-at {','.join(map(str, points))} (in {install.home.parent})"
                failures.append(f"{where}\n{traceback.format_exc(limit=-1)}")
            return conversation

    async def follow(plan):
        for _ in range(_TRIES):
            if (held := await converse(*plan)).unacknowledged:
                tally.update(conversations=1, deaths=len(held.unacknowledged))
                return tally.update(unknown=len(held.unknown), doubled=held.doubled)
        return tally.update([f"not reached: {plan[0]}"])

    rehearsal = await converse()
    assert not failures, failures[0]
    points = sorted(Point(when, *it) for it in rehearsal.commits for when in ("before", "after"))
    chosen = plans(points, pytestconfig.getoption("--crash-at"))
    await asyncio.gather(*map(follow, chosen))
    print(f"\n{len(points)} points; {dict(tally)}")
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)
    assert tally["conversations"] >= 0.8 * len(chosen)

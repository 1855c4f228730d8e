import itertools
import re

import pytest

from tests.fakes.model import Say, call, use
from tests.processes import WAIT_FOR_GO


@pytest.mark.parametrize("period", [1, 2])
async def test_a_loop_is_nudged_once_and_then_stopped_with_the_reason(inside, model, period):
    paths = itertools.cycle("ab"[:period])
    model.default = lambda _request: use("read_file", path=next(paths))
    assert "same call (read_file)" in await inside.ask("go")
    assert len(model.requests) == 6 * period
    assert sum("3 times" in text for text in model.heard()) == 1
    model.will(use("read_file", path="a"), "Fine")
    assert await inside.ask("once more") == "Fine"


async def test_polling_is_left_alone(inside, model):
    inside.install.allow_everything()
    started = await inside.use("run_shell", command=WAIT_FOR_GO, background=True)
    job = int(re.search(r"job (\d+)", started)[1])
    model.will(*(use("job", id=job, action="status") for _ in range(8)))
    model.will(*(use("run_shell", command="echo >> n; wc -l n") for _ in range(8)))
    model.will(*(use("run_shell", command="sleep 1; false") for _ in range(3)), "Done")
    assert await inside.ask("watch it") == "Done"
    assert not any("same call" in text for text in model.heard())
    await inside.ask("/stop")


async def test_an_empty_response_is_asked_for_again_a_few_times(inside, model):
    model.will("", " \n", "Here")
    assert await inside.ask("go") == "Here"
    model.default = ""
    assert "was empty" in await inside.ask("again")
    assert len(model.requests) == 3 + 4


async def test_an_answer_that_was_cut_off_arrives_whole(inside, model):
    model.will("Before", Say("One, tw", finish="length"), Say("o, thr", finish="length"), "ee.")
    await inside.ask("first")
    assert await inside.ask("count") == "One, two, three."


async def test_endless_cutting_off_ends_with_what_there_is_and_says_so(inside, model):
    model.default = Say("la ", finish="length")
    assert await inside.ask("sing") == "la " * 4
    assert "output limit" in await inside.hears()
    model.default = lambda _request: Say(calls=[call("search_files")], finish="length")
    assert "output limit" in await inside.ask("work")
    assert len(model.requests) == 8

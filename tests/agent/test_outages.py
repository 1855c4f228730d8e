import pytest

from athlete.agent import calling
from tests.fakes.model import Fail, use

DOWN = Fail(503, "overloaded", {"Retry-After": "0"})


@pytest.fixture
def soon(monkeypatch):
    monkeypatch.setattr(calling, "_PARKED_SECONDS", [0.05])


async def test_a_long_outage_parks_the_turn_says_so_once_and_resumes_after_a_restart(
    inside, model, soon
):
    model.default = DOWN
    assert "The work is kept" in await inside.ask("go")
    await model.asked(20)
    await inside.close()
    model.default = "Back"
    await inside.start()
    assert await inside.hears() == "Back"


async def test_a_long_retry_after_is_waited_out_as_a_row_and_can_be_stopped(inside, model):
    model.will(Fail(429, headers={"Retry-After": "3600"}))
    await inside.ask("go")
    assert "retrying" in await inside.ask("/status")
    assert await inside.ask("/stop") == "Stopped."
    assert len(model.requests) == 1


@pytest.mark.parametrize("failure", [DOWN, Fail(402, "no credit")])
async def test_a_fallback_takes_over_and_says_so_once(inside, model, failure):
    inside.install.env["ATHLETE_PROVIDER__FALLBACK"] = "spare"
    steps = iter([use("search_files"), "Done", "Again"])
    model.default = lambda request: next(steps) if request["model"] == "spare" else failure
    assert "so spare has taken over" in await inside.ask("go")
    assert await inside.hears() == "Done"
    assert await inside.ask("more") == "Again"
    assert [it["model"] for it in model.requests[-3:]] == ["spare"] * 3


async def test_the_first_model_is_used_again_once_it_is_back(inside, model, monkeypatch):
    monkeypatch.setattr(calling, "_PASSED_OVER_SECONDS", 0)
    inside.install.env["ATHLETE_PROVIDER__FALLBACK"] = "spare"
    model.will(DOWN, DOWN, DOWN)
    model.default = lambda request: request["model"]
    await inside.ask("go")
    assert [await inside.hears(), await inside.ask("again")] == ["spare", "test-model"]


@pytest.mark.parametrize("status", [400, 404])
async def test_a_fallback_that_cannot_work_does_not_end_the_wait(inside, model, soon, status):
    inside.install.env["ATHLETE_PROVIDER__FALLBACK"] = "misspelt"
    first = iter([DOWN] * 3)
    model.default = lambda request: (
        Fail(status, "no such model") if request["model"] == "misspelt" else next(first, "Back")
    )
    told = await inside.ask("go")
    assert all(it in told for it in ("overloaded", "no such model", "The work is kept"))
    assert await inside.hears() == "Back"


async def test_a_spent_quota_is_told_once_and_not_tried_again(inside, model):
    model.default = Fail(402, "no credit")
    assert "credit or quota is spent" in await inside.ask("go")
    await inside.start()
    await inside.at_rest()
    assert (len(model.requests), await inside.athlete.outbox()) == (1, [])


async def test_run_gives_up_on_a_server_that_never_answered_and_continue_tries_again(
    install, model
):
    model.default = DOWN
    failed = await install.run("run", "--json", "go")
    assert (failed.code, failed.json["status"]) == (1, "failed")
    assert "overloaded" in failed.json["error"]
    model.default = "Back"
    assert (await install.run("run", "--continue")).out == "Back\n"


async def test_news_of_a_fallback_does_not_make_the_chat_print_the_answer_twice(install, model):
    install.env["ATHLETE_PROVIDER__FALLBACK"] = "spare"
    model.will(Fail(402, "no credit"), "First line\nLast line")
    chat = await install.run(stdin="go\n")
    assert [chat.out.count(it) for it in ("taken over", "First line", "Last line")] == [1, 1, 1]

import asyncio
import time

import pytest

from athlete.agent import budget
from athlete.config.settings import Settings
from athlete.ledger.spending import Day
from athlete.messages import Usage
from athlete.providers.price_lookup import look_up
from athlete.providers.prices import Price, Tier
from tests.fakes.model import Fail, Raw, Say, chat_events, encoded, use
from tests.fakes.server import until
from tests.inside import GUEST
from tests.processes import WAIT_FOR_GO
from tests.providers.talk import delta, events


@pytest.fixture
def dollar_a_call(install, model):
    """Each call is estimated at a few cents, and then costs a dollar."""
    model.prompt_tokens = 100_000
    install.env["ATHLETE_PROVIDER__CONTEXT_WINDOW"] = "1000000"
    install.env["ATHLETE_PROVIDER__INPUT_PRICE"] = "10"
    install.env["ATHLETE_PROVIDER__OUTPUT_PRICE"] = "0"
    install.env["ATHLETE_BUDGET__DAILY_USD"] = "1"


async def test_at_the_cap_no_session_calls_until_the_owner_allows_more(
    inside, model, dollar_a_call
):
    model.will("First")
    assert "Over 80%" in await inside.ask("one")
    assert await inside.hears() == "First"
    await inside.ask("/new")
    assert "$1.00 of $1.00" in await inside.ask("two")
    await inside.start()
    assert "Waiting for the owner" in await inside.ask("three", GUEST)
    await inside.hears()
    assert "was put to you" in await inside.ask("/approve 2", GUEST)
    assert len(model.requests) == 1
    model.prompt_tokens = 100
    await inside.ask("/approve 1")
    assert (await inside.hears()).endswith("two")
    assert (await inside.hears(GUEST)).endswith("three")
    assert await inside.athlete.requests() == []


async def test_a_cap_that_is_not_raised_ends_the_turn_and_lapses_at_midnight(
    inside, model, dollar_a_call, monkeypatch
):
    await inside.ask("one")
    await inside.hears()
    await inside.ask("two")
    await inside.say("/deny")
    assert "did not raise the cap" in await inside.hears() + await inside.hears()
    await inside.at_rest()
    assert len(model.requests) == 1
    real = time.time
    monkeypatch.setattr("time.time", lambda: real() + 86400)
    await inside.ask("/new")
    await inside.say("three")
    await model.asked(2)


async def test_calls_at_the_same_moment_cannot_race_past_the_cap(inside, model):
    inside.install.env["ATHLETE_BUDGET__DAILY_TOKENS"] = "10000"
    model.default = Say("Never", wait=asyncio.Event())
    await inside.start(allowed=(users := [f"user{n}" for n in range(20)]))
    await asyncio.gather(*(inside.say("go", user) for user in users))
    parked = "SELECT id FROM requests WHERE status = 'pending'"
    await until(lambda: len(model.requests) + len(inside.install.rows(parked)) == 20)
    [(reserved,)] = inside.install.rows("SELECT sum(input_tokens + output_tokens) FROM usage")
    assert 0 < len(model.requests) < 10
    assert reserved <= 10_000


async def test_the_cap_covers_summaries(inside, model, dollar_a_call):
    await inside.ask("one")
    await inside.hears()
    await inside.ask("/compact")
    assert "budget has run out" in await inside.hears()
    assert len(model.requests) == 1


async def test_the_step_cap_parks_a_turn_until_it_is_allowed_more(inside, model):
    inside.install.env["ATHLETE_BUDGET__STEPS_PER_TURN"] = "3"
    model.will(*(use("search_files", glob=str(n)) for n in range(8)), "Done")
    assert "3 steps" in await inside.ask("go")
    assert len(model.requests) == 3
    await inside.ask("/approve")
    assert "3 steps" in await inside.hears()
    assert len(model.requests) == 6
    assert await inside.ask("do finish") == "Done"
    assert await inside.athlete.requests() == []


async def test_more_steps_allowed_in_the_middle_of_a_call_leave_the_history_valid(inside, model):
    inside.install.env["ATHLETE_BUDGET__STEPS_PER_TURN"] = "1"
    model.will(use("run_shell", command=f"touch begun; {WAIT_FOR_GO}"), use("search_files"), "Done")
    await inside.ask("go")
    assert "1 steps" in await inside.ask("meanwhile, look around")
    await inside.ask("/approve 1")
    await until((inside.workspace / "begun").exists)
    await inside.ask("/approve 2")
    (inside.workspace / "go").touch()
    assert await inside.hears() == "Done"


async def test_turns_that_jobs_begin_share_one_step_cap(inside, model):
    inside.install.allow_everything()
    inside.install.env["ATHLETE_BUDGET__STEPS_PER_TURN"] = "2"
    model.will(use("run_shell", command=WAIT_FOR_GO, background=True), "Started")
    assert await inside.ask("go") == "Started"
    (inside.workspace / "go").touch()
    assert "2 steps" in await inside.hears()
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    ("failure", "counted"),
    [
        (Raw(encoded(chat_events(Say(thinking="Long thoughts"))[0])), 2),
        (events(*[delta(reasoning="hm")] * 9, {"error": {"message": "overloaded"}}), 2),
        (events(delta(role="assistant"), {"error": {"message": "overloaded"}}), 1),
    ],
)
async def test_a_call_that_fails_counts_once_the_model_has_written(inside, model, failure, counted):
    model.will(failure, "Fine")
    assert await inside.ask("go") == "Fine"
    assert inside.install.rows("SELECT calls FROM usage") == [(counted,)]


@pytest.mark.parametrize("stated", [(-5000, 10), (100, -5000), (10**30, 10), (0, 0)])
async def test_counts_that_cannot_be_true_give_way_to_a_guess(inside, model, stated):
    usage = dict(zip(("prompt_tokens", "completion_tokens"), stated, strict=True))
    model.will(events(delta("stop", reasoning="hm " * 900, content="Fine"), {"usage": usage}))
    assert await inside.ask("go") == "Fine"
    [counts] = inside.install.rows("SELECT input_tokens, output_tokens FROM usage")
    assert all(500 < it < 5000 for it in counts)


@pytest.mark.parametrize("stated", ["INPUT", "OUTPUT"])
async def test_one_stated_price_stands_for_both(inside, model, stated):
    inside.install.env[f"ATHLETE_PROVIDER__{stated}_PRICE"] = "1000"
    await inside.ask("go")
    assert inside.install.rows("SELECT usd FROM usage") == [(pytest.approx(0.11),)]


@pytest.mark.parametrize(
    ("setting", "value", "window"),
    [("PRESET", "minimax", "200,000"), ("MODEL", "local/a/b", "16,384")],
)
async def test_usage_knows_a_window_before_any_call(inside, setting, value, window):
    inside.install.env[f"ATHLETE_PROVIDER__{setting}"] = value
    shown = await inside.ask("/usage")
    assert f"of {window} tokens" in shown and "assumed" not in shown


async def test_usage_says_that_the_window_is_assumed_for_as_long_as_it_is(inside, model):
    await inside.ask("word " * 2000)
    assert "the window is assumed" in await inside.ask("/usage")
    model.will(Fail(400, "This model's maximum context length is 60000 tokens."))
    await inside.ask("more")
    assert "of 60,000 tokens" in await inside.ask("/usage")


async def test_usage_counts_what_was_billed_and_not_what_was_refused(inside, model, dollar_a_call):
    inside.install.env["ATHLETE_BUDGET__DAILY_USD"] = "20"
    model.will(Fail(429, headers={"Retry-After": "0"}), "Fine")
    await inside.ask("go")
    shown = await inside.ask("/usage")
    for fact in ("of 1,000,000 tokens (10%)", "100,000 in, 10 out, in 1 calls", "$1.00 of $20.00"):
        assert fact in shown
    assert "budget" not in await inside.ask("/usage", GUEST)


async def test_a_known_model_is_priced_with_no_setting(inside, model):
    inside.install.env["ATHLETE_PROVIDER__MODEL"] = "gpt-4o"
    await inside.ask("go")
    assert inside.install.rows("SELECT usd FROM usage") == [(pytest.approx(0.00035),)]
    assert "assumed" not in await inside.ask("/usage")


async def test_an_idle_athlete_calls_no_model(inside, model):
    await inside.ask("go")
    await inside.start()
    await inside.ask("/status")
    await inside.at_rest()
    assert len(model.requests) == 1


def test_long_prompts_and_caches_have_their_own_rates():
    price = Price(tuple(Tier(*it) for it in look_up("anthropic", "claude-sonnet-4-5")["tiers"]))
    assert price.of(Usage(100_000, 1000, 60_000, 20_000)) == pytest.approx(0.168)
    assert price.of(Usage(300_000)) == pytest.approx(1.8)
    assert look_up("", "nobody-knows-this")["tiers"] == []


def test_the_default_token_cap_is_for_unpriced_models_and_a_set_one_for_all():
    spent = Day(tokens=900, unpriced_tokens=100)
    assert str(budget.caps(Settings(), spent)[1]) == "100 tokens of 50,000,000 tokens"
    capped = Settings(budget={"daily_tokens": 5000})
    assert str(budget.caps(capped, spent)[1]) == "900 tokens of 5,000 tokens"


def test_days_follow_the_owners_zone():
    evening_in_utc = 1798830000
    assert budget.today(Settings(timezone="UTC"), evening_in_utc) == "2027-01-01"
    assert budget.today(Settings(timezone="Asia/Shanghai"), evening_in_utc) == "2027-01-02"


@pytest.mark.both_ledgers
@pytest.mark.parametrize("ending", ["answer", "step cap", "loop", "more words"])
async def test_only_calls_that_were_made_stay_counted(inside, model, ending):
    """The next call is reserved with a step's results, before it is known that it will be made."""
    inside.install.allow_everything()
    inside.install.env["ATHLETE_BUDGET__STEPS_PER_TURN"] = "2" if ending == "step cap" else "20"
    model.prompt_tokens = 1000
    steps = [use("search_files", glob="same") for _ in range(6 if ending == "loop" else 2)]
    model.will(*steps, *[use("run_shell", command=WAIT_FOR_GO)] * (ending == "more words"), "Done")
    await inside.say("go")
    if ending == "more words":
        await model.asked(3)
        await inside.say("and this " * 500)
        (inside.workspace / "go").touch()
    await inside.hears()
    await inside.close()
    made = len(model.requests)
    assert inside.install.rows("SELECT calls, input_tokens FROM usage") == [(made, made * 1000)]

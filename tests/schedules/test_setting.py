import asyncio
import json

import pytest

from athlete import language
from athlete.boundary import Traits
from athlete.schedules import source
from athlete.tools import gate
from tests.fakes.model import call, use
from tests.inside import GUEST, OWNER


async def test_setting_one_shows_the_next_run_with_its_weekday(inside, model, schedule):
    notice = await schedule(prompt="Sum up the week", cron="0 9 * * 0", timezone="Asia/Tokyo")
    assert "Next run: Sunday" in notice and "09:00 Asia/Tokyo" in notice
    assert notice.endswith("Sum up the week") and "serving" not in notice and "window" not in notice
    assert "Next run: Sunday" in model.heard("tool")[-1]
    [row] = await inside.athlete.schedules()
    assert row["next_run"].endswith("T09:00:00+09:00")
    assert json.loads(await inside.use("schedule"))["next_run"] == row["next_run"]


async def test_the_person_is_told_in_their_language_and_the_model_in_english(
    inside, model, schedule
):
    inside.install.env["ATHLETE_LANGUAGE"] = "zh"
    language.choose("zh")
    assert "下次运行：星期一" in await schedule(reminder="交周报", cron="0 9 * * 1")
    assert "Next run: Monday" in model.heard("tool")[-1]


async def test_bad_arguments_name_their_fault_and_set_nothing(inside):
    faults = {
        "one of cron and at": {},
        "one of prompt and reminder": {"prompt": "b", "cron": "* * * * *"},
        "once a minute": {"cron": "* * * * * *"},
        "Bad hour": {"cron": "0 25 * * *"},
        "names no time": {"cron": "0 0 31 2 *"},
        "is past": {"at": "2020-01-01T09:00"},
        "years off": {"at": "9999-12-31T23:59"},
        "tomorrow is no date": {"at": "tomorrow"},
        "with a time": {"at": "2035-01-01"},
        "no IANA time zone": {"cron": "0 9 * * *", "timezone": "../Beijing"},
        "Cancel in one call": {"cancel": 1},
    }
    results = await inside.calls(*(call("schedule", reminder="a", **it) for it in faults.values()))
    assert [fault for fault, it in zip(faults, results, strict=True) if fault not in it] == []
    assert await inside.athlete.schedules() == []


async def test_a_restart_before_the_result_is_stored_sets_no_second_one(inside, model, monkeypatch):
    stuck = asyncio.Event()

    async def hang(*_):
        stuck.set()
        await asyncio.Event().wait()

    await inside.start()
    model.will(use("schedule", reminder="once", cron="0 9 29 2 *", timezone="UTC"), "Set")
    with monkeypatch.context() as patch:
        patch.setattr(gate, "_bounded", hang)
        await inside.say("please")
        await stuck.wait()
    await inside.start()
    assert "Schedule 1 is set" in await inside.hears() and await inside.hears() == "Set"
    assert len(await inside.athlete.schedules()) == 1


async def test_each_person_has_a_cap_of_their_own(inside, schedule, monkeypatch):
    monkeypatch.setattr(source, "MOST_SCHEDULES", 1)
    await schedule(reminder="a", cron="0 9 * * *")
    await inside.ask("/schedules pause 1")
    assert "Cancel one first" in await inside.use("schedule", reminder="b", cron="0 9 * * *")
    assert "Schedule 2 is set" in await schedule(GUEST, reminder="c", cron="0 9 * * *")


@pytest.mark.parametrize(("cron", "warns"), [("0 * * * *", False), ("0 9 * * *", True)])
async def test_a_window_that_may_have_closed_is_warned_of(inside, schedule, cron, warns):
    await inside.start()
    await inside.athlete.channel(Traits("phone", [OWNER], 1000, window=86_400)).open()
    assert ("window may be closed" in await schedule(reminder="a", cron=cron)) == warns


async def test_nobody_sees_or_changes_anothers_schedule_in_a_chat(inside, model, schedule):
    await schedule(reminder="the owner's secret", cron="0 9 * * *")
    assert "No schedules" in await inside.ask("/schedules", GUEST)
    assert "no schedule 1" in await inside.ask("/schedules cancel 1", GUEST)
    model.will(use("schedule", cancel=1), use("schedule"), "Tried")
    await inside.ask("cancel it", GUEST)
    assert "no schedule 1" in model.heard("tool")[0] and model.heard("tool")[1] == "No schedules."
    listed = await inside.ask("/schedules")
    assert "the owner's secret" in listed and "(At 09:00 every day)" in listed


async def test_a_pause_is_not_made_up_for_and_a_cancelled_one_stays_so(inside, schedule, clock):
    await schedule(reminder="stretch", cron="0 9 * * *")
    assert await inside.ask("/schedules pause 1") == "Schedule 1 is paused."
    clock.move(3 * 86_400)
    assert "Paused." in await inside.ask("/schedules")
    assert "resumed" in await inside.ask("/schedules resume #1")
    await clock.reach()
    assert await inside.hears() == "⏰ Schedule 1\n\nstretch"
    assert await schedule(cancel=1) == "Schedule 1 is cancelled."
    assert "already ended" in await inside.ask("/schedules resume 1")
    assert "to list them" in await inside.ask("/schedules cancel all")

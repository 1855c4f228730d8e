"""Schedules with real processes and the real clock."""

import asyncio
import time
from datetime import UTC, datetime

from tests.fakes.model import Say, use
from tests.fakes.server import until


def soon(seconds, **what):
    """The time is worked out when the model is asked."""
    return lambda _: use(
        "schedule", at=datetime.fromtimestamp(time.time() + seconds, UTC).isoformat(), **what
    )


async def test_serve_loads_no_timer_until_another_process_sets_a_schedule(install, model, owner):
    install.env["PYTHONVERBOSE"] = "1"
    serve = await install.start("serve")
    del install.env["PYTHONVERBOSE"]
    owner.says("/schedules")
    await owner.reads("No schedules")
    assert not any(f"import '{it}" in serve.err for it in ("apscheduler", "cronsim", "tzlocal"))

    model.will(soon(1, reminder="the kettle"), "Set")
    assert "Nothing is serving" not in (await install.run("run", "remind me")).err
    assert "late" not in (await owner.reads("the kettle")).text
    assert "import 'apscheduler" in serve.err


async def test_a_firing_missed_while_down_and_then_killed_happens_once(
    cli, lives, install, model, owner
):
    install.env["TZ"] = "America/New_York"
    model.will(soon(0, prompt="Write the digest"), "Set")
    assert "Nothing is serving" in (await install.run("run", "schedule it")).err
    [row] = (await cli("schedules", "--json")).json
    assert row["timezone"] == "America/New_York" and row["next_run"][-6:] in ("-05:00", "-04:00")

    model.will(Say("Half", wait=asyncio.Event()), "The digest")
    lives.start()
    await model.asked(3)
    await lives.kill()
    lives.start()
    assert "late" in (await owner.reads("The digest")).text
    await until(lambda: not install.rows("SELECT 1 FROM outbox WHERE status = 'pending'"))
    assert len(owner.texts) == 1 and len(model.heard()) == 1
    assert install.rows("SELECT count(*) FROM sessions WHERE schedule_id = 1") == [(1,)]

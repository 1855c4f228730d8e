"""A schedule and WeChat's window."""

import time
from datetime import UTC, datetime

from tests.fakes.model import use
from tests.fakes.server import until


async def test_a_reminder_behind_a_closed_window_waits_for_the_person(
    install, serve, weixin, model
):
    await serve()
    now = datetime.now(UTC).isoformat()
    model.will(use("schedule", reminder="take the tablets", at=now), "Set")
    weixin.write("remind me", create_time_ms=int((time.time() - 25 * 3600) * 1000))
    await until(lambda: len(install.rows("SELECT 1 FROM outbox WHERE status = 'held'")) == 3)
    assert not weixin.bubbles

    weixin.write("back again")
    await weixin.shows("⏰ Schedule 1")
    await model.asked(3)
    assert "> take the tablets" in model.heard()[-2]


async def test_a_weekly_schedule_is_set_with_a_warning(serve, weixin, model):
    await serve()
    model.will(use("schedule", reminder="report", cron="0 9 * * 1", timezone="UTC"), "Set")
    assert "window may be closed" in (await weixin.ask("every Monday")).text

import signal
from datetime import UTC, datetime

from tests.fakes.model import use
from tests.fakes.server import until


async def test_schedules_are_managed_and_served_with_no_messenger(cli, install, model):
    model.will(use("schedule", reminder="tea", at=datetime.now(UTC).isoformat()), "Set")
    session = (await install.run("run", "remind me", "--json")).json["session"]
    assert (await cli("schedules", "pause", 1)).out == "Schedule 1 is paused.\n"
    serve = await install.start("serve")
    await serve.prints("Serving schedules")
    assert "resumed" in (await cli("schedules", "resume", 1)).out
    await until(lambda: install.rows("SELECT 1 FROM schedules WHERE status = 'done'"))
    ended = await serve.kill(signal.SIGTERM)
    assert ended.code == 0 and "Traceback" not in ended.err

    later = await install.run("run", "anything?", "--session", session)
    assert "⏰ Schedule 1 (late" in later.err and "⏰" not in later.out

import asyncio
import csv
import io
import os
import pty
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from tests.fakes.model import Say


async def test_a_session_is_forked_exported_imported_found_and_deleted(install, model):
    run = install.run
    first = await run("run", "--json", "--name", "one", "--role", "coding", "查一下预算")
    assert "Your role is coding" in model.heard("system")[0]
    assert install.rows("SELECT 1 FROM channel_state WHERE key = 'core:swept_at'")
    forked = await run("run", "--json", "--fork", "one", "more")
    assert forked.json["session"] != first.json["session"] and len(model.heard()) == 2
    assert forked.json["usage"] == first.json["usage"]

    assert (await run("sessions", "export", "one", "-o", "one.json")).code == 0
    assert "exists" in (await run("sessions", "export", "one", "-o", "one.json")).err
    assert "Add --yes" in (await run("sessions", "delete", "one")).err
    keyboard, terminal = pty.openpty()
    deleting = await install.start("sessions", "delete", "one", stdin=terminal)
    await deleting.prints("[y/N]")
    os.write(keyboard, b"y\n")
    assert "Deleted" in (await deleting.finish()).out
    os.close(keyboard)
    os.close(terminal)

    imported = (await run("sessions", "import", "one.json", "--json")).json
    found = (await run("sessions", "search", "预算", "--json")).json
    assert [(it["id"], it["name"]) for it in found] == [
        (imported["id"], "one"),
        (forked.json["session"], None),
    ]


async def test_a_run_whose_session_is_deleted_says_so(inside, install, model):
    await inside.start()
    model.will(Say("thinking", wait=asyncio.Event()))
    running = await install.start("run", "--name", "doomed", "go", stdin=asyncio.subprocess.DEVNULL)
    await model.asked()
    await inside.athlete.archive.delete("doomed")
    ended = await running.finish()
    assert ended.code != 0 and "Traceback" not in ended.err


async def test_usage_is_added_up_in_the_owners_days_and_outlives_its_session(inside, install):
    zone = install.env["ATHLETE_TIMEZONE"] = "Pacific/Kiritimati"
    for name in ('=HYPERLINK("x"),1', "gone"):
        await inside.ask(f"/new {name}")
    gone, named = (it["id"] for it in await inside.athlete.sessions())
    today = datetime.now(ZoneInfo(zone)).date()
    with closing(sqlite3.connect(install.home / "control-plane.sqlite")) as database, database:
        database.executemany(
            "INSERT INTO usage VALUES (?, ?, ?, 1, 1000, 20, 300, 0, 0.1, 2)",
            [
                (str(today), named, "big"),
                (str(today), gone, "big"),
                (str(today - timedelta(1)), named, "small"),
                (str(today - timedelta(5)), named, "big"),
            ],
        )
    await inside.athlete.archive.delete("gone")

    by_model = (await install.run("usage", "--days", "3", "--by", "model", "--json")).json
    assert [(it["model"], it["calls"], it["usd"]) for it in by_model] == [
        ("big", 2, 0.2),
        ("small", 1, 0.1),
    ]
    rows = csv.DictReader(io.StringIO((await install.run("usage", "--csv")).out))
    assert {(it["session"], it["name"]) for it in rows} == {
        (named, '\'=HYPERLINK("x"),1'),
        (gone, ""),
    }
    total = (await install.run("usage")).out.splitlines()[-1]
    assert total.split() == ["total", "4", "4,000", "1,200", "80", "0.4000"]

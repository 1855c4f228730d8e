"""Deleting a session, and retention."""

import os
import time

import psutil
import pytest

from athlete.boundary import retention
from athlete.messages import Inbound
from tests.fakes.model import Say, call, use
from tests.fakes.server import until
from tests.inside import GUEST, OWNER


async def test_delete_stops_the_work_and_leaves_none_of_its_words(inside, model, current):
    inside.install.allow_everything()
    await inside.ask("a guest's matter", GUEST)
    await inside.say("about zanzibar")
    await inside.at_rest()
    answer = await inside.channel.next_delivery(OWNER)
    await inside.channel.sent(answer, last=True, key="sent", text=answer.text)
    session, home = await current(), inside.athlete.home
    await inside.ask("/new")
    assert "zanzibar" in await inside.ask("/sessions")
    await inside.ask(f"/resume {session}")
    pid, command = inside.workspace / "pid", "echo $$ > p; mv p pid; exec sleep 60 # zanzibar"
    (inside.workspace / "a.txt").write_text("zanzibar")
    model.will(
        use("send_file", path="a.txt", caption="zanzibar"), use("run_shell", command=command)
    )
    await inside.say("more on zanzibar")
    await until(pid.exists)
    job, in_flight = psutil.Process(int(pid.read_text())), await inside.channel.next_delivery(OWNER)

    assert (await inside.install.run("sessions", "delete", session, "--yes")).code == 0

    await until(lambda: not job.is_running() or job.status() == psutil.STATUS_ZOMBIE)
    await inside.channel.sent(in_flight, last=True)
    assert (await inside.ask("hello")).startswith("Echo:") and len(model.heard()) == 1
    assert await current() != session
    assert len(await inside.athlete.archive.search("matter")) == 1
    await inside.close()
    assert not [*home.root.rglob(f"{session}*"), *home.outbox.iterdir()]
    assert not [
        it for it in home.root.rglob("*") if it.is_file() and b"zanzibar" in it.read_bytes()
    ]


async def test_delete_withdraws_a_request_and_still_knows_old_messages(inside, model, current):
    await inside.start()
    model.will(use("run_shell", command="true"))
    message = Inbound("key", OWNER, "run it", time.time())
    await inside.channel.receive([message], {})
    assert (await inside.delivery()).kind == "request"
    await inside.athlete.archive.delete(await current())
    assert await inside.athlete.requests() == []
    assert await inside.channel.receive([message], {}) == set()


@pytest.fixture
def sweep(inside, monkeypatch):
    clock = time.time

    async def days_later(days):
        monkeypatch.setattr(time, "time", lambda: clock() + days * 86_400)
        await retention.sweep(inside.athlete._desk)

    return days_later


def files_in(home):
    folders = (home.sessions, home.jobs, home.outbox, home.cache)
    return {it for folder in folders for it in folder.rglob("*") if it.is_file()}


def touch(*paths):
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("x")
    return set(paths)


@pytest.mark.both_ledgers
async def test_retention_clears_what_athlete_made_and_keeps_what_is_peoples(
    inside, model, trip, current, sweep, tmp_path
):
    inside.install.allow_everything()
    await inside.start()
    home, rows = inside.athlete.home, inside.install.rows
    (inside.workspace / "a.txt").write_text("a")
    terminal = inside.athlete.terminal()
    await terminal.open(inside.workspace, session=trip)
    model.will(use("send_file", path="a.txt"), "Sent")
    await terminal.say("send it")
    await inside.at_rest()
    await terminal.deliver(lambda delivery: None)
    model.will(use("send_file", path="a.txt"), "Undelivered")
    await inside.say("send it", GUEST)
    await inside.at_rest()
    kept = files_in(home)
    assert len(kept) == 4

    await inside.calls(call("run_shell", command="echo 1"), call("run_shell", command="echo 2"))
    message = Inbound("key", OWNER, "/status", time.time())
    await inside.channel.receive([message], {})
    await inside.channel.sent(
        await inside.channel.next_delivery(OWNER), last=True, key="k", text="t"
    )
    folder, outside = home.session(await current()), tmp_path / "mine" / "notes.txt"
    touch(folder / "scratch/repo/a", folder / "output/long.txt", home.cache / "page", outside)
    touch(home.outbox / "orphan/a.txt")
    os.utime(folder / "scratch/repo/a", (0, 0))
    (folder / "scratch/link").symlink_to(outside.parent)
    before, history = files_in(home), rows("SELECT * FROM journal")

    await sweep(29.5)
    await sweep(30.2)  # not a day since the last
    assert files_in(home) == before and await inside.channel.recall(OWNER, "k") == "t"
    await sweep(31)
    assert files_in(home) == kept and outside.exists()
    assert rows("SELECT * FROM journal") == history
    assert rows("SELECT channel, kind, status FROM outbox") == [
        ("terminal", "file", "sent"),
        ("phone", "file", "pending"),
        ("phone", "answer", "pending"),
    ]
    assert rows("SELECT DISTINCT text FROM channel_messages") == [("",)]
    assert await inside.channel.receive([message], {}) == set()
    assert [job["command"] for job in await inside.athlete.jobs()] == ["echo 2"]


async def test_retention_spares_a_running_job_and_its_session(inside, model, current, sweep):
    inside.install.allow_everything()
    await inside.use("run_shell", command="sleep 60", background=True)
    session, home = await current(), inside.athlete.home
    touch(home.session(session) / "scratch/input")
    before = files_in(home)
    await sweep(31)
    assert files_in(home) == before and len(before) == 3
    await inside.ask("/stop")


async def test_a_bare_yes_still_answers_a_request_shown_long_ago(inside, model, sweep):
    model.will(Say(calls=[call("run_shell", command="true")]))
    await inside.ask("run it")
    await sweep(31)
    assert "Approved" in await inside.ask("1", approves=True)


async def test_a_server_sweeps_by_itself(inside, monkeypatch):
    clock, (page,) = time.time, touch(inside.install.home / "cache" / "page")
    monkeypatch.setattr(time, "time", lambda: clock() + 31 * 86_400)
    monkeypatch.setattr(retention, "_AFTER_START_SECONDS", 0)
    await inside.start()
    await until(lambda: not page.exists())

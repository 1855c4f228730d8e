"""When a turn can be undone, by whom, and what they are shown."""

import asyncio
import json
import subprocess
import sys
import time

import pytest

from athlete.boundary import retention
from athlete.files import replacing
from athlete.workspace.snapshots import recorder
from tests.fakes.model import KEY, Fail, Say, use
from tests.fakes.server import until
from tests.inside import GUEST
from tests.processes import WAIT_FOR_GO


def stored(install):
    listing = ["cat-file", "--batch-all-objects", "--batch-check"]
    return {
        line
        for store in install.home.glob("snapshots/*.git")
        for line in subprocess.check_output(["git", f"--git-dir={store}", *listing]).splitlines()
    }


async def test_talking_and_reading_take_no_snapshot(work, inside, install):
    work.write({"a": "1"})
    await inside.use("read_file", path="a")
    assert not (install.home / "snapshots").exists()
    assert "No turn" in await work.ask("/undo")


async def test_a_file_half_written_at_a_kill_is_cleared_and_one_being_written_is_not(work):
    dying = "with replacing(Path('sub/big')): os.kill(os.getpid(), 9)"
    imports = "import os; from pathlib import Path; from athlete.files import replacing"
    subprocess.run([sys.executable, "-c", f"{imports}\n{dying}"], cwd=work.root)
    assert len(work.state()) == 1
    with replacing(work.root / "slow") as file:
        await work.turn("echo 1 > a")
        file.write(b"whole")
    assert work.state().keys() == {"a", "slow"}
    await work.ask("/undo")
    assert work.state() == {"slow": (b"whole", False)}


@pytest.mark.both_ledgers
async def test_undo_goes_back_turn_by_turn_and_redo_forward(work):
    for command in ("echo 1 > a", "echo 2 > a", "true", "echo 3 > a"):
        await work.turn(command)
    seen = []
    for command in ["/undo"] * 3 + ["/redo"] * 3:
        await work.ask(command)
        seen.append(work.state().get("a", (b"-",))[0].strip())
    assert seen == [b"2", b"1", b"-", b"1", b"2", b"3"]
    assert "no undo" in await work.ask("/redo")


async def test_the_model_is_told_with_the_next_message_and_not_before(work, model):
    await work.turn("touch draft")
    await work.ask("/undo")
    await work.inside.at_rest()
    assert len(model.requests) == 2
    await work.ask("hello")
    assert "The person used /undo" in json.dumps(model.requests[-1])


async def test_a_working_session_refuses_undo_and_a_stopped_one_allows_it(work, inside, model):
    work.write({"a": "1"})
    model.will(use("run_shell", command="rm a; sleep 60"))
    await inside.say("go")
    await until(lambda: not work.state())
    assert "still working" in await work.ask("/undo")
    assert "Deleted:\n  a" in await work.ask("/diff")
    await work.ask("/stop")
    assert "Restored:\n  a" in await work.ask("/undo")
    assert work.text("a") == "1"


async def test_a_failed_turn_is_undone(work, model):
    model.will(use("write_file", path="a", content="1"), Fail(401))
    assert "could not finish" in await work.ask("go")
    await work.ask("/undo")
    assert not work.state()


async def test_undoing_a_parked_turn_ends_it(work, inside, install, model):
    install.env["ATHLETE_BUDGET__STEPS_PER_TURN"] = "1"
    model.will(use("write_file", path="a", content="1"))
    assert "Request 1" in await work.ask("go")
    await work.ask("/undo")
    assert not work.state()
    assert [it["state"] for it in await inside.athlete.sessions()] == ["idle"]


async def test_what_is_edited_while_a_turn_waits_is_not_the_turns(work, install, model):
    install.env["ATHLETE_BUDGET__STEPS_PER_TURN"] = "1"
    model.will(use("run_shell", command="echo 1 > a; echo 1 > b"))
    await work.ask("go")
    await until(lambda: install.rows("SELECT 1 FROM spans WHERE after IS NOT NULL"))
    work.write({"a": "mine", "notes": "mine"})
    model.will(use("run_shell", command="echo 2 > a; echo 2 > b"))
    await work.ask("/approve")
    assert "Request 2" in await work.inside.hears()
    await work.ask("/undo")
    assert work.state() == dict.fromkeys(["a", "notes"], (b"mine", False))


async def test_a_read_only_session_can_see_but_not_undo(work):
    await work.turn("touch a")
    await work.ask("/permissions read-only")
    assert "read-only" in await work.ask("/undo")
    assert "Added:\n  a" in await work.ask("/diff")


async def test_a_turn_that_may_write_only_since_the_model_was_asked_can_be_undone(
    work, inside, model
):
    await work.ask("/permissions read-only")
    reply = use("write_file", path="notes", content="new")
    reply.wait = asyncio.Event()
    model.will(reply, "Finished")
    await inside.say("go")
    await model.asked()
    await work.ask("/permissions full-access")
    reply.wait.set()
    assert await inside.hears() == "Finished" and work.state()
    assert "Undid" in await work.ask("/undo") and not work.state()


async def test_a_guest_undoes_only_their_own_turns(work):
    await work.turn("touch theirs", GUEST)
    await work.turn("touch owners")
    await work.ask("/undo", GUEST)
    assert "No turn" in await work.ask("/undo", GUEST)
    assert set(work.state()) == {"owners"}


async def test_undo_asks_first_if_other_work_ran_meanwhile(work, inside, model):
    model.will(use("run_shell", command="touch mine; until [ -e theirs ]; do sleep 0.02; done"))
    await inside.say("go")
    await until(work.state)
    model.will(use("write_file", path="theirs", content=""), "Finished", "Finished")
    await work.ask("go", GUEST)
    await inside.hears()

    asked = await work.ask("/undo")
    assert "Other work ran" in asked
    assert "theirs" in asked
    assert "No request 1" in await work.ask("/approve 1", GUEST)
    await work.ask("/deny")
    assert set(work.state()) == {"mine", "theirs"}

    await work.ask("/undo")
    await work.ask("/approve")
    assert "Removed:\n  mine\n  theirs" in await inside.hears()
    await inside.at_rest()
    assert len(model.requests) == 4


async def test_a_diff_hides_secrets_and_binary_files(work):
    work.write({".env": "PASSWORD=hunter2\n", "id_rsa": "hush\n", "a": "one\n"})
    work.write({".gitattributes": "* -diff\n", "leak": f"{KEY}\n"})
    await work.turn(
        r"echo two > a; mv .env moved; echo more >> id_rsa; rm leak; printf '\0\1' > data"
    )
    reply = await work.ask("/diff")
    assert "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-one\n+two\n" in reply
    assert "+++ b/data\n[Not shown: binary" in reply
    assert not [it for it in ("hunter2", "hush", KEY) if it in reply]


async def test_a_long_diff_is_a_file_of_bounded_size(work, inside):
    await work.turn("for n in $(seq 40); do seq 20000 > file$n; done")
    assert "and 10 more" in await work.ask("/diff")
    assert (await inside.delivery()).file.name == "changes.diff"
    assert b"+19999\n" in inside.file
    assert len(inside.file) < 1_001_000


async def test_a_workspace_over_the_limit_is_said_to_have_no_snapshot(work, inside, install, model):
    install.env["ATHLETE_UNDO__MAX_FILES"] = "1"
    work.write({"a": "1", "b": "2"})
    model.will(use("run_shell", command="rm a"), "Finished")
    assert "undo.max_files" in await work.ask("go")
    assert await inside.hears() == "Finished"
    assert "cannot be undone" in await work.ask("/undo")


async def test_a_workspace_of_over_two_gigabytes_is_refused_unread(work, model):
    for number, size in enumerate([50_000_000] * 40 + [1]):
        with (work.root / str(number)).open("w") as sparse:
            sparse.truncate(size)
    model.will(use("write_file", path="a", content=""))
    assert "over 2,000 MB (undo.max_total_mb)" in await work.ask("go")


async def test_with_no_git_a_change_waits_for_approval(inside, install, model, tmp_path):
    install.env["PATH"] = str(tmp_path / "nowhere")
    model.will(use("write_file", path="a", content="1"), "Finished")
    assert "git is not installed" in await inside.ask("go")
    assert "Request 1" in await inside.hears()
    assert not (inside.workspace / "a").exists()
    await inside.ask("/approve")
    assert await inside.hears() == "Finished"
    assert (inside.workspace / "a").exists()


async def test_a_file_too_large_to_snapshot_is_read_only_until_approved(
    inside, install, model, sandbox
):
    install.env["ATHLETE_UNDO__MAX_FILE_MB"] = "1"
    (video := inside.workspace / "clips/video").parent.mkdir()
    video.write_bytes(b"x" * 1_000_001)
    (small := inside.workspace / "small").write_text("1")
    await inside.use("run_shell", command="echo > clips/video; rm -rf ./*")
    assert (video.stat().st_size, small.exists()) == (1_000_001, False)
    await inside.ask("/undo")
    assert small.exists()

    model.will(use("write_file", path="clips/video", content="cut"), "Finished")
    assert "Request 1" in await inside.ask("go")
    await inside.ask("/approve")
    await inside.hears()
    assert video.read_text() == "cut"


async def test_a_lock_that_git_left_behind_blocks_nothing(work, install):
    await work.turn("touch a")
    (next(install.home.glob("snapshots/*.git")) / "index.lock").touch()
    await work.turn("touch b")
    assert "Removed:\n  b\n" in await work.ask("/undo")


@pytest.fixture
def gits(install, tmp_path):
    """The git commands that Athlete has run so far."""
    (tools := tmp_path / "tools").mkdir()
    log = tmp_path / "log"
    spy = f'#!/bin/sh\necho "$3" >> {log}\nPATH={install.env["PATH"]} exec git "$@"\n'
    (tools / "git").write_text(spy)
    (tools / "git").chmod(0o755)
    install.env["PATH"] = f"{tools}:{install.env['PATH']}"
    return lambda: log.read_text().split()


@pytest.mark.parametrize("job_runs", [False, True])
async def test_a_step_that_reads_takes_no_snapshot_unless_a_job_runs(
    work, inside, install, model, gits, job_runs
):
    command = f"touch a; {WAIT_FOR_GO}; touch late" if job_runs else "touch a"
    read = Say(calls=use("read_file", path="a").calls, wait=asyncio.Event())
    answer = Say("Finished", wait=asyncio.Event())
    model.will(use("run_shell", command=command, background=job_runs), read, answer)
    await inside.say("go")
    await until(lambda: install.rows("SELECT 1 FROM spans WHERE after IS NOT NULL"))
    closed = gits()
    work.write({"go": "", "mine": ""})
    await until(
        lambda: not install.rows("SELECT 1 FROM executions WHERE ended_at IS NULL AND kind = 'job'")
    )
    read.wait.set()
    await until(lambda: len(model.requests) == 3)
    answer.wait.set()
    await inside.at_rest()
    assert ("write-tree" in gits()[len(closed) :]) == job_runs


async def test_steps_that_follow_each_other_quickly_run_no_git(work, model, gits, monkeypatch):
    monkeypatch.setattr(recorder, "_LULL_SECONDS", 60)
    model.will(*(use("write_file", path=name, content="") for name in "abcde"), "Finished")
    assert await work.ask("go") == "Finished"
    assert gits().count("write-tree") == 2


async def test_turns_that_start_together_share_snapshots(work, inside, model, gits):
    users = [f"user{n}" for n in range(20)]
    await inside.start(users)
    together = asyncio.Event()
    for user in users:
        model.will(Say(calls=use("write_file", path=user, content="").calls, wait=together))
        await inside.say("go", user)
    await until(lambda: len(model.requests) == len(users))
    together.set()
    await inside.at_rest()
    assert len(work.state()) == len(users)
    assert gits().count("write-tree") < len(users)


async def test_deleting_a_session_drops_its_snapshots_and_no_others(work, inside, install):
    await work.turn("echo private > a")
    [first] = await inside.athlete.sessions()
    await work.ask("/new")
    (work.root / "a").unlink()
    await work.turn("echo 2 > b")
    before = stored(install)
    await inside.athlete.archive.delete(first["id"])
    assert len(before - stored(install)) == 2  # a file and its tree
    await work.ask("/undo")
    assert "Restored:\n  b" in await work.ask("/redo")


async def test_old_snapshots_are_pruned(work, inside, install, monkeypatch):
    await work.turn("echo 1 > a")
    later = time.time() + 15 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    await retention.sweep(inside.athlete._desk)
    assert not stored(install)
    assert "No turn" in await work.ask("/undo")

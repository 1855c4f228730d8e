import asyncio
import json
import signal
from contextlib import suppress

import psutil
import pytest

from athlete.workspace.process import MARK
from tests.fakes.model import Fail, Say, use
from tests.fakes.server import until
from tests.processes import WAIT_FOR_GO, all_dead, process_in
from tests.repository import make_repository, write
from tests.team import board

# A coordinator calls no machine silent until it has itself been in touch for this long.
IMPATIENT = {"ATHLETE_LEDGER__PATIENCE": "2"}


async def ended(inside, count=1):
    query = "SELECT 1 FROM tasks WHERE ended_at IS NOT NULL"
    with suppress(AssertionError):
        await until(lambda: len(inside.install.rows(query)) == count)
    found = await board(inside)
    assert len(inside.install.rows(query)) == count, [it["reason"] for it in found.values()]
    return found


def writes(path, content):
    return use("write_file", path=path, content=content)


async def test_files_travel_to_a_machine_and_its_checked_changes_are_merged(inside, team, machine):
    make_repository(inside.workspace)
    write(inside.workspace, {".env": "KEY=1\n", "data.log": "ignored\n"})
    gpu = await machine().work("--label", "gpu")
    team.delegates(
        {"name": "edit", "label": "gpu", "check": "grep -q two list.txt && pwd"},
        {
            "name": "train",
            "command": "cat untracked.txt > model.txt; echo run | tee runs.log a.key",
        },
        {"name": "look", "role": "scout", "after": ["train"]},
        {"name": "here", "label": "local", "command": "pwd"},
    )
    team.will("edit", use("run_shell", command="echo two >> list.txt; ls -A"), "Added")
    team.will("look", use("read_file", path="model.txt"), "Read")
    await inside.ask("go")
    found = await ended(inside, 4)

    assert {it["status"] for it in found.values()} == {"done"}
    assert (inside.workspace / "list.txt").read_text() == "one\ntwo\n"
    assert (inside.workspace / "model.txt").read_text() == "new\n"
    assert "new" in team.heard("look", "tool")[0]
    listed = team.heard("edit", "tool")[0].split()
    assert "dirty.txt" in listed and not {".env", "data.log"} & set(listed)
    assert found["edit"]["evidence"]["output"].startswith(str(gpu.home))
    assert found["here"]["report"] == str(inside.workspace)
    assert "Labels for delegated tasks: gpu, local" in team.heard("lead")[0]

    await until(lambda: len(gpu.copies) == 1)  # the one with a file that could not travel
    assert (gpu.copies[0] / "runs.log").read_text() == "run\n"
    assert f"{gpu.copies[0]}: a.key, runs.log" in found["train"]["reason"]
    assert [it["labels"] for it in await inside.athlete.workers()] == [["(any)", "gpu"]]


async def test_a_sandboxed_machine_needs_no_path_of_ours_and_keeps_what_cannot_travel(
    inside, team, machine, sandbox, tmp_path
):
    make_repository(inside.workspace)
    far = machine(ATHLETE_PERMISSIONS__PROFILE="workspace-write", ATHLETE_SHELL__SANDBOX="true")
    own = str(far.home.parent)
    hiding = ["--tmpfs", str(tmp_path), "--bind", own, own]
    far.prefix = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", *hiding]
    await far.work()
    team.delegates({"name": "train"})
    team.will("train", use("run_shell", command="echo weights | tee notes.txt model.log"))
    team.will("train", use("run_shell", command=f"echo $$ > pid; {WAIT_FOR_GO}"))
    await inside.ask("go")
    await until(lambda: any((it / "pid").exists() for it in far.copies))
    await inside.say("/stop")
    reason = (await ended(inside))["train"]["reason"]
    assert "model.log" in reason and "Whatever its last step changed stays on" in reason

    await until(lambda: not inside.install.rows("SELECT 1 FROM postings"))
    team.will("train", use("run_shell", command="cat model.log >> notes.txt"), "Finished")
    team.will("lead", use("load_skill", name="board"))
    team.will("lead", use("task", action="resume", id="train", message="Go on"))
    await inside.say("resume it")
    await until(lambda: inside.install.rows("SELECT 1 FROM tasks WHERE status = 'done'"))
    assert (inside.workspace / "notes.txt").read_text() == "weights\n" * 2


async def test_a_check_gets_the_slot_of_a_task_that_waits_for_it(inside, team, machine):
    await machine(ATHLETE_PERMISSIONS__PROFILE="workspace-write").work_inside(slots=1)
    team.delegates(*({"name": it, "check": f"cat {it}", "timeout": 600} for it in "ab"))
    go, rows = asyncio.Event(), inside.install.rows
    for name in "ab":
        team.will(name, Say(calls=writes(name, name).calls, wait=go))
    await inside.ask("go")
    await until(lambda: team.requests["a"] or team.requests["b"])
    assert rows("SELECT count(deadline) FROM tasks") == [(1,)]  # the other waits for a slot
    go.set()
    await until(lambda: rows("SELECT 1 FROM worktrees WHERE status = 'queued'"))
    for _ in "ab":
        [(request,)] = await until(lambda: rows("SELECT id FROM requests WHERE status = 'pending'"))
        await inside.athlete.decide(request, approve=True)
    assert {it["status"] for it in (await ended(inside, 2)).values()} == {"done"}


async def test_a_check_whose_machine_is_gone_holds_up_no_other_merge(inside, team, machine):
    make_repository(inside.workspace)
    inside.install.env |= IMPATIENT
    gpu = await machine().work("--label", "gpu", "--exclusive")
    team.delegates(
        {"name": "far", "label": "gpu", "check": "echo $$ > pid; sleep 60"},
        {"name": "near", "worktree": True},
    )
    team.will("far", writes("far.txt", "far"))
    team.will("near", writes("near.txt", "near"), Say("Written", wait=(go := asyncio.Event())))
    await inside.ask("go")
    [copy] = await until(lambda: gpu.copies)
    check = await process_in(copy / "pid")
    await gpu.dies()
    check.kill()
    go.set()
    assert (await ended(inside))["near"]["status"] == "done"

    inside.install.env["ATHLETE_BUDGET__DAILY_USD"] = "0.5"  # and a lowered limit reaches it
    await inside.start()
    limits = (
        "SELECT terms -> 'budget' ->> 'daily_usd' FROM sessions, postings WHERE id = session_id"
    )
    assert inside.install.rows(limits) == [("0.5",)]


async def test_a_conflict_and_a_failed_check_go_back_to_the_machine(inside, team, machine):
    make_repository(inside.workspace)
    await machine().work_inside()
    team.delegates({"name": "edit", "check": "grep -q three list.txt"})

    def meanwhile(_):
        write(inside.workspace, {"list.txt": "mine\n"})
        return "Changed"

    fix = "grep -c WORKSPACE list.txt; echo 'mine theirs' > list.txt"
    team.will("edit", use("run_shell", command="echo theirs > list.txt"), meanwhile)
    team.will("edit", use("run_shell", command=fix), "Resolved")
    team.will("edit", use("run_shell", command="echo three >> list.txt"), "Fixed")
    await inside.ask("go")
    assert (await ended(inside))["edit"]["status"] == "done"
    assert team.heard("edit", "tool")[1] == "[exit code 0]\n1"
    assert (inside.workspace / "list.txt").read_text() == "mine theirs\nthree\n"


async def test_a_machines_ceiling_approvals_the_budget_and_stop_all_hold(inside, team, machine):
    inside.install.env["ATHLETE_BUDGET__DAILY_TOKENS"] = "100000"
    careful = machine(ATHLETE_PERMISSIONS__PROFILE="workspace-write")
    team.delegates({"name": "slow", "label": "gpu"})
    await inside.ask("go")
    assert "no worker machine with the label gpu" in (await board(inside))["slow"]["reason"]

    team.will("slow", writes("draft.txt", "kept"))
    team.will("slow", use("run_shell", command=f"echo $$ > pid; {WAIT_FOR_GO}"))
    inside.install.rows("UPDATE budget_days SET tokens = 99999")
    await careful.work_inside("gpu")
    assert "budget has run out" in await inside.hears()
    await inside.say("/approve")
    while "allow `run_shell`" not in await inside.hears():
        pass
    assert not (careful.copies[0] / "pid").exists()
    await inside.say("/approve")
    command = await process_in(careful.copies[0] / "pid")

    await inside.say("/stop")
    await all_dead(command)
    assert (await ended(inside))["slow"]["status"] == "cancelled"
    [patch] = await until(lambda: list(inside.athlete.home.unmerged.glob("*.patch")))
    assert "+kept" in patch.read_text()
    assert not (inside.workspace / "draft.txt").exists()


async def test_a_silent_machines_task_goes_on_elsewhere_and_it_is_fenced(inside, team, machine):
    inside.install.env |= IMPATIENT
    first = await machine(ATHLETE_LEDGER__PATIENCE="4").work()
    team.delegates({"name": "long", "check": "cat one.txt two.txt"})
    team.will(
        "long",
        writes("one.txt", "1"),
        Say(calls=writes("late.txt", "").calls, wait=(go := asyncio.Event())),
    )
    team.will("long", writes("two.txt", "2"), "Finished")
    await inside.ask("go")
    await until(lambda: len(team.requests["long"]) == 2)
    await machine().work_inside()
    first.worker.child.send_signal(signal.SIGSTOP)
    go.set()
    assert (await ended(inside))["long"]["evidence"]["output"] == "12"
    assert "now run on another" in team.heard("long")[-1]

    first.worker.child.send_signal(signal.SIGCONT)
    await until(lambda: not first.copies)
    assert not inside.install.rows("SELECT 1 FROM journal WHERE entry LIKE '%late.txt%'")
    assert sorted(it.name for it in inside.workspace.iterdir()) == ["one.txt", "two.txt"]


async def test_a_restarted_machine_rejoins_its_job_and_a_lost_one_fails_it(inside, team, machine):
    inside.install.env |= IMPATIENT
    only = await machine().work()
    command = f"echo $$ >> pid; {WAIT_FOR_GO}; rm go"
    team.delegates(
        {"name": "a", "command": command},
        {"name": "b", "command": f"rm pid; {command}", "after": ["a"]},
    )
    await inside.ask("go")
    [copy] = await until(lambda: only.copies)
    await process_in(copy / "pid")
    await only.worker.kill()
    await only.work()
    (copy / "go").touch()
    assert (await ended(inside))["a"]["status"] == "done"
    assert len((inside.workspace / "pid").read_text().split()) == 1

    running = "SELECT 1 FROM executions WHERE kind = 'job' AND status = 'running'"
    await until(lambda: inside.install.rows(running))
    await only.dies()
    lost = (await ended(inside, 2))["b"]
    assert lost["status"] == "failed" and "went away in the middle of a change" in lost["reason"]
    await only.work_inside()
    [copy] = (it for it in only.copies if it.parent.name == lost["worker"])
    await until(lambda: not any(it.startswith(lost["worker"]) for it in marks()))
    assert (copy / "pid").exists()


def marks():
    return [(it.info["environ"] or {}).get(MARK, "") for it in psutil.process_iter(["environ"])]


async def test_with_no_machine_left_the_coordinator_carries_on(inside, team, machine):
    only = await machine(ATHLETE_HOME=str(inside.install.home)).work()
    team.delegates({"name": "long"})
    team.will("long", writes("one.txt", "1"), Say(wait=asyncio.Event()))
    team.will("long", use("run_shell", command=f"touch began; {WAIT_FOR_GO}; cp one.txt two.txt"))
    await inside.ask("go")
    await until(lambda: len(team.requests["long"]) == 2)
    assert (await only.worker.kill(signal.SIGTERM)).code == 0

    # Back in the home that they share, it clears away its leavings and spares that command.
    [began] = await until(lambda: list(inside.athlete.home.sessions.glob("*/worktree/began")))
    (leavings := inside.athlete.home.copies / "other").mkdir()
    await only.work_inside()
    await until(lambda: not leavings.exists())
    began.with_name("go").touch()
    assert (await ended(inside))["long"]["status"] == "done"
    assert (inside.workspace / "two.txt").read_text() == "1"


def set_up_by(inside, command):
    make_repository(inside.workspace)
    write(inside.workspace, {".athlete/project.json": json.dumps({"setup": command})})


@pytest.mark.parametrize("to", ["another", "coordinator"])
async def test_a_task_that_moves_is_set_up_again_before_it_goes_on(inside, team, machine, to):
    set_up_by(inside, "mkdir .venv; echo installed > .venv/tool")
    first = await machine().work_inside()
    team.delegates({"name": "long", "check": "cat one.txt .venv/tool"})
    team.will("long", writes("one.txt", "1"), Say(wait=asyncio.Event()))
    team.will("long", use("read_file", path=".venv/tool"))
    await inside.ask("go")
    await until(lambda: len(team.requests["long"]) == 2)
    if to == "another":
        await machine().work_inside()
    await first.close()
    assert (await ended(inside))["long"]["evidence"]["output"] == "1installed"
    assert "installed" in team.heard("long", "tool")[-1]


async def test_a_check_that_moves_is_set_up_for_and_its_report_stands(inside, team, machine):
    set_up_by(inside, "mkdir .venv; echo installed > .venv/tool")
    first = await machine().work_inside()
    check = "case $PWD in */machine-0/*) echo $$ > pid; exec sleep 60; esac; cat one.txt .venv/tool"
    team.delegates({"name": "long", "check": check})
    team.will("long", writes("one.txt", "1"), "Written")
    await inside.ask("go")
    [copy] = await until(lambda: first.copies)
    running = await process_in(copy / "pid")
    await machine().work_inside()
    await first.close()
    running.kill()
    task = (await ended(inside))["long"]
    assert (task["status"], task["report"]) == ("done", "Written")
    assert task["evidence"]["output"] == "1installed" and len(team.requests["long"]) == 2
    assert (inside.workspace / "one.txt").read_text() == "1"


async def test_a_task_that_is_resumed_with_its_changes_is_set_up_again(inside, team, machine):
    set_up_by(inside, "mkdir .venv; echo installed > .venv/tool")
    only = await machine().work_inside()
    team.delegates({"name": "long"})
    team.will("long", writes("one.txt", "1"), Fail(400))
    await inside.ask("go")
    await until(lambda: inside.install.rows("SELECT 1 FROM worktrees WHERE status = 'left'"))
    await until(lambda: not only.copies)
    await inside.at_rest()
    team.will("long", use("run_shell", command="cat .venv/tool >> one.txt"))
    team.will("lead", use("load_skill", name="board"))
    team.will("lead", use("task", action="resume", id="long", message="Go on"))
    await inside.say("resume it")
    await until(lambda: inside.install.rows("SELECT 1 FROM tasks WHERE status = 'done'"))
    assert (inside.workspace / "one.txt").read_text() == "1installed\n"


async def test_files_that_were_altered_on_the_way_are_refused(inside, team, machine):
    inside.install.rows("""
        CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN NEW.data = NEW.data || '\\x00'::bytea; RETURN NEW; END $$;
        CREATE TRIGGER spoil BEFORE INSERT ON parcel_parts
        FOR EACH ROW WHEN (NEW.parcel_id > 1) EXECUTE FUNCTION spoil()
    """)
    far = await machine().work_inside()
    team.delegates({"name": "make", "command": "echo made > made.txt"})
    await inside.ask("go")
    assert "does not match its SHA-256" in (await ended(inside))["make"]["reason"]
    await until(lambda: inside.install.rows("SELECT 1 FROM worktrees WHERE status = 'left'"))

    write(inside.workspace, {"input.txt": "approved"})
    team.delegates({"name": "look"})
    await inside.say("go")
    assert "does not match its SHA-256" in (await ended(inside, 2))["look"]["reason"]
    assert any((it / "made.txt").exists() for it in far.copies)  # the only good copy
    assert "Removed worktree 1" in await inside.athlete.worktrees.remove(1)
    assert not team.requests["look"]


async def test_a_worker_stops_though_its_queue_misses_the_first_word(machine, monkeypatch):
    connecting = asyncio.Event()

    async def deaf_once(*_, **__):
        connecting.set()
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        await asyncio.Event().wait()

    monkeypatch.setattr("procrastinate.App.run_worker_async", deaf_once)
    only = await machine().work_inside()
    await connecting.wait()
    await asyncio.wait_for(only.close(), 30)


async def test_only_one_machine_at_a_time_leads(inside, machine):
    await inside.start()
    other = machine()
    refused = await other.run("run", "hello")
    assert refused.code == 1 and "is serving this ledger" in refused.err
    assert json.loads((await other.run("workers", "--json")).out) == []

    await inside.close()  # its files and snapshots are still the ones that count
    for refused in await asyncio.gather(other.run("run", "hello"), other.run("undo")):
        assert refused.code == 1 and "the coordinator" in refused.err

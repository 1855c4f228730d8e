import asyncio
import json
import shutil
from subprocess import DEVNULL

import pytest

from athlete.ledger.turns import Superseded
from athlete.workspace.snapshots import restoring
from tests.fakes.model import Say, call, use
from tests.fakes.server import until
from tests.processes import WAIT_FOR_GO
from tests.repository import history, write
from tests.team import board, held, told_of
from tests.worktrees.steps import number_of, shell, statuses_are, worktree


async def test_parallel_writers_start_from_dirty_files_and_merge_without_touching_git(inside, team):
    root, before = inside.workspace, history(inside.workspace)
    team.delegates({"name": "a", "check": "test -f a.txt"}, {"name": "b"})
    look = "cat staged.txt dirty.txt untracked.txt > a.txt; echo two >> list.txt; git status -sb"
    team.will("a", shell(f"{look}; git diff"), a := held())
    team.will("b", use("write_file", path="b.txt", content="b"), shell("rm dirty.txt"), b := held())
    await inside.ask("go")
    await until(lambda: not team.queues["a"] and not team.queues["b"])
    assert not (root / "a.txt").exists() and not (root / "b.txt").exists()
    assert "## athlete/a-1\n M list.txt\n?? a.txt\n" in team.heard("a", "tool")[0]
    assert "+two" in team.heard("a", "tool")[0]
    a.wait.set()
    b.wait.set()
    assert "Merged: a.txt, list.txt." in await inside.hears()
    assert (root / "a.txt").read_text() == "staged\ndirty\nnew\n"
    assert (root / "b.txt").exists() and not (root / "dirty.txt").exists()
    assert history(root) == before
    await statuses_are(inside.install, "removed", "removed")
    await until(lambda: not list(inside.install.home.glob("sessions/*/worktree")))

    await inside.at_rest()
    assert "+two" in await inside.ask("/diff")
    assert "Undid" in await inside.ask("/undo")
    assert (root / "dirty.txt").exists() and not (root / "a.txt").exists()


async def test_a_conflict_with_the_persons_edit_goes_back_and_markers_never_pass(inside, team):
    team.delegates({"name": "a", "worktree": True})
    team.will(
        "a",
        shell("echo worker >> list.txt"),
        first := held(),
        shell("sed -i '/^[<>]/d' list.txt"),
        "Resolved, but for one line",
        shell("sed -i '/^=/d' list.txt"),
        "Resolved",
    )
    await inside.ask("go")
    await until(lambda: len(team.requests["a"]) == 2)
    write(inside.workspace, {"list.txt": "one\nperson\n"})
    first.wait.set()
    assert "is done" in await inside.hears()
    told = "\n".join(team.heard("a"))
    assert "conflict with the workspace's in list.txt" in told
    assert "Conflict markers are left in list.txt" in told
    assert (inside.workspace / "list.txt").read_text() == "one\nperson\nworker\n"


async def test_a_conflict_that_is_never_resolved_fails_and_leaves_the_persons_file(inside, team):
    team.delegates({"name": "a", "worktree": True})
    team.will("a", shell("echo worker > dirty.txt"), first := held())
    await inside.ask("go")
    await until(lambda: len(team.requests["a"]) == 2)
    write(inside.workspace, {"dirty.txt": "person\n"})
    first.wait.set()
    news = await told_of(inside, "Task a")
    assert "failed: Conflict markers are left in dirty.txt. Nothing was merged" in news
    assert (inside.workspace / "dirty.txt").read_text() == "person\n"


async def test_one_merges_at_a_time_and_is_checked_again_if_the_workspace_moves(inside, team):
    install = inside.install
    check = f"cat dirty.txt >> runs.log; {WAIT_FOR_GO}; cp dirty.txt a.txt; touch litter"
    team.delegates({"name": "a", "check": check}, {"name": "b", "check": "test -f a.txt"})
    team.will("a", shell("touch a.txt; mkdir .cache; echo '*' > .cache/.gitignore"))
    team.will("b", b := held())
    await inside.ask("go")
    await statuses_are(install, "checking", "active")
    b.wait.set()
    await statuses_are(install, "checking", "queued")
    assert "b: merging; it waits its turn to merge" in await inside.ask("/tasks")
    team.will(
        "lead", use("load_skill", name="board"), use("task", action="steer", id="b", message="More")
    )
    await inside.ask("steer b")
    await until(lambda: "From the lead: More" in team.heard("b")[-1])
    await statuses_are(install, "checking", "queued")
    runs = worktree(install, "a") / "runs.log"
    await until(runs.exists)
    await inside.athlete.worktrees.keep(number_of(install, "a"))
    write(inside.workspace, {"dirty.txt": "edited meanwhile\n"})
    (runs.parent / "go").touch()
    await statuses_are(install, "left", "removed")
    assert runs.read_text() == "dirty\nedited meanwhile\n"
    assert (inside.workspace / "a.txt").read_text() == "edited meanwhile\n"
    assert {it["status"] for it in (await board(inside)).values()} == {"done"}
    assert not any((inside.workspace / it).exists() for it in ("litter", "go", ".cache"))


async def test_a_workspace_that_never_holds_still_fails_the_merge(inside, team):
    inside.install.allow_everything()
    team.delegates(
        {"name": "a", "worktree": True, "check": "echo ran >> ../../../../workspace/runs"}
    )
    team.will("a", shell("touch a.txt"))
    await inside.ask("go")
    assert "5 times in a row. Resume the task" in await told_of(inside, "Task a")
    assert (inside.workspace / "runs").read_text() == "ran\n" * 5
    assert not (inside.workspace / "a.txt").exists()


async def test_a_merge_that_is_stopped_changes_nothing_and_lets_the_next_go(inside, team):
    team.delegates({"name": "a", "check": WAIT_FOR_GO}, {"name": "b", "check": "false"})
    team.will("a", shell("touch a.txt"))
    team.will("b", b := held())
    await inside.ask("go")
    await statuses_are(inside.install, "checking", "active")
    b.wait.set()
    await statuses_are(inside.install, "checking", "queued")
    await inside.say("/stop 1")
    await statuses_are(inside.install, "left", "removed")
    assert not (inside.workspace / "a.txt").exists()
    evidence = (await board(inside))["b"]["evidence"]
    assert (evidence["outcome"], evidence["stale"]) == ("exit code 1", False)


async def test_outside_git_writers_take_turns_whatever_the_lead_asks(inside, team):
    shutil.rmtree(inside.workspace / ".git")
    (inside.workspace / ".git").mkdir()  # as the sandbox lends one
    team.delegates({"name": "a", "worktree": True}, {"name": "b", "worktree": True})
    team.will("a", held())
    await inside.ask("go")
    assert "writing in the same folder" in (await board(inside))["b"]["reason"]


async def test_a_writer_that_changed_nothing_is_said_to_have_changed_nothing(inside, team):
    team.delegates({"name": "a", "worktree": True}, {"name": "b", "after": ["a"]})
    team.will("a", "I fixed it, committed and pushed")
    await inside.ask("go")
    await told_of(inside, "Task b")
    for task in (await board(inside)).values():
        assert task["reason"].endswith("It changed no files, git-ignored ones aside.")
    assert "It changed no files" in team.heard("b")[0]


async def test_nothing_planted_runs_and_guarded_paths_stay_behind(inside, team, tmp_path):
    inside.install.allow_everything()
    write(inside.workspace, {".env": "TOKEN=mine\n", "mine.log": "mine\n"})
    ran = tmp_path / "ran"
    plant = f"""
        ls -a
        printf '#!/bin/sh\\ntouch {ran}\\n' > run; chmod +x run; mkdir -p .git/hooks .athlete
        for it in post-index-change reference-transaction; do cp run .git/hooks/$it; done
        git config core.fsmonitor $PWD/run; git config filter.x.clean $PWD/run
        git config merge.x.driver $PWD/run; echo '* filter=x merge=x' > .gitattributes
        echo TOKEN=theirs > .env; echo {{}} > .athlete/config.json
        echo > .gitignore; echo theirs > mine.log
    """
    team.delegates({"name": "a", "worktree": True})
    team.will("a", shell(plant), "Done", shell("rm mine.log"))
    await inside.ask("go")
    news = await told_of(inside, "Task a")
    assert ".env" not in team.heard("a", "tool")[0]
    assert "ignored or very large mine.log" in team.heard("a")[-1]
    assert "left in worktree 1: .athlete/config.json, .env" in news
    await statuses_are(inside.install, "left")
    assert (inside.workspace / "run").exists() and not ran.exists()
    assert (inside.workspace / ".env").read_text() == "TOKEN=mine\n"
    assert (inside.workspace / "mine.log").read_text() == "mine\n"
    assert not (inside.workspace / ".athlete").exists()


async def test_a_worker_writes_neither_the_workspace_nor_anothers_worktree(inside, team):
    def stray(_request):
        return Say(
            calls=[
                call("write_file", path=str(it), content="x")
                for it in (inside.workspace / "stray", worktree(inside.install, "b") / "stray")
            ]
            + [call("run_shell", command=f"touch {worktree(inside.install, 'b')}/stray")]
        )

    team.delegates({"name": "a"}, {"name": "b"})
    team.will("a", first := Say(calls=[call("search_files")], wait=asyncio.Event()), stray, held())
    team.will("b", held())
    await inside.ask("go")
    await statuses_are(inside.install, "active", "active")
    first.wait.set()
    await until(lambda: not team.queues["a"])
    listed, *refusals, confined = team.heard("a", "tool")
    assert "untracked.txt" in listed
    assert all("outside the workspace" in it for it in refusals)
    assert "exit code 1" in confined
    assert not list(inside.workspace.parent.rglob("stray"))


@pytest.mark.parametrize("edited_since", [False, True])
async def test_applying_that_is_cut_short_is_finished_on_restart(
    inside, team, monkeypatch, edited_since
):
    root, revert = inside.workspace, restoring.revert

    def only_the_first(store, changes):
        done = revert(store, changes[:1])
        if store.git.root == root:
            raise Superseded  # as when the process dies: nothing more is written, here or as a row
        return done

    team.delegates({"name": "a", "worktree": True})
    team.will("a", shell("echo a > a.txt; echo two >> list.txt"))
    monkeypatch.setattr(restoring, "revert", only_the_first)
    await inside.ask("go")
    await until((root / "a.txt").exists)
    await inside.close()
    assert (root / "list.txt").read_text() == "one\n"
    if edited_since:
        write(root, {"list.txt": "zero\none\n"})
    monkeypatch.setattr(restoring, "revert", revert)
    await inside.start()
    assert "is done" in await told_of(inside, "Task a")
    assert (root / "list.txt").read_text() == "zero\n" * edited_since + "one\ntwo\n"


@pytest.mark.parametrize(
    ("tasks", "wanted"),
    [
        ([{"name": "a"}, {"name": "b", "role": "scout"}], []),
        ([{"name": "a"}, {"name": "b", "after": ["a"]}, {"name": "c", "after": ["b"]}], []),
        ([{"name": "a"}, {"name": "b", "after": ["a"]}, {"name": "c", "after": ["a"]}], ["b", "c"]),
        ([{"name": "a", "worktree": False}, {"name": "b"}], ["b"]),
        ([{"name": "a", "check": "cd {root} && true"}, {"name": "b"}], ["b"]),
    ],
)
async def test_writers_get_worktrees_only_where_they_may_overlap(inside, team, tasks, wanted):
    team.delegates(*json.loads(json.dumps(tasks).replace("{root}", str(inside.workspace))))
    await inside.ask("go")
    chosen = inside.install.rows("select name from tasks where worktree order by name")
    assert [name for (name,) in chosen] == wanted


@pytest.mark.parametrize(
    ("hidden", "change"),
    [("d/mine.log", "rm -r d; echo file > d"), ("x.log", "rm -r d .gitignore; mkdir x.log")],
)
async def test_nothing_is_applied_if_a_file_and_a_folder_cannot_swap(inside, team, hidden, change):
    write(inside.workspace, {"d/draft.txt": "draft", hidden: "mine"})
    team.delegates({"name": "a", "worktree": True})
    team.will("a", shell(f"{change}; touch x.log/new"))
    await inside.ask("go")
    assert f"{hidden}, which must stay. Nothing was merged" in await told_of(inside, "Task a")
    assert (inside.workspace / "d/draft.txt").exists()


async def test_a_file_and_a_folder_swap_where_nothing_is_hidden(inside, team):
    write(inside.workspace, {"d/e/draft.txt": "draft"})
    team.delegates({"name": "a", "worktree": True})
    team.will("a", shell("rm -r d list.txt; touch d; mkdir list.txt; touch list.txt/new"))
    await inside.ask("go")
    assert "is done" in await told_of(inside, "Task a")
    assert (inside.workspace / "d").is_file() and (inside.workspace / "list.txt/new").exists()


@pytest.mark.parametrize(
    ("needed", "verdict"), [("made.log", "failed"), ("big.bin", "failed"), ("a.txt", "verified")]
)
async def test_a_check_runs_in_the_workspace_if_files_stay_behind(inside, team, needed, verdict):
    inside.install.env["ATHLETE_UNDO__MAX_FILE_MB"] = "1"
    left = "big.bin" if needed == "big.bin" else "made.log"
    team.delegates({"name": "a", "worktree": True, "check": f"test -f {needed}"})
    team.will("a", shell(f"touch a.txt; truncate -s 2M {left}"))
    await inside.ask("go")
    await told_of(inside, "News")
    assert f": {left}." in "\n".join(team.heard("lead"))
    assert inside.receipt.startswith(f"Receipt: {verdict}")


async def test_a_worker_that_cleans_up_cannot_take_the_persons_later_work(inside, team):
    team.delegates({"name": "a", "worktree": True, "check": "test -f ok"})
    afresh = "git clean -fdq; git show HEAD:dirty.txt > dirty.txt; touch ok"
    team.will("a", shell("touch a.txt"), first := held(), shell(afresh))
    await inside.ask("go")
    await until(lambda: len(team.requests["a"]) == 2)
    write(inside.workspace, later := {"dirty.txt": "later\n", "mine.txt": "mine\n"})
    first.wait.set()
    assert "Merged: ok." in await inside.hears()
    assert {name: (inside.workspace / name).read_text() for name in later} == later


async def test_a_check_that_awaits_approval_holds_up_no_other_conversation(inside, team):
    inside.install.env["ATHLETE_SHELL__SANDBOX"] = "false"
    team.delegates({"name": "a", "worktree": True, "check": "true"})
    await inside.ask("go")
    await until(lambda: inside.install.rows("select 1 from requests"))
    team.delegates({"name": "b", "worktree": True})
    team.will("b", use("write_file", path="b.txt", content="b"))
    assert "Merged: b.txt" in (await inside.install.run("run", "go")).out


async def test_a_merge_that_lost_its_place_queues_behind_the_one_that_took_it(inside, team):
    inside.install.env["ATHLETE_SHELL__SANDBOX"] = "false"
    team.delegates({"name": "a", "worktree": True, "check": "true"})
    await inside.ask("go")
    await until(lambda: inside.install.rows("select 1 from requests"))
    (inside.workspace / "moved.txt").touch()
    team.delegates({"name": "b", "worktree": True, "check": WAIT_FOR_GO})
    other = await inside.install.start("run", "--permissions", "full-access", "go", stdin=DEVNULL)
    await until(lambda: inside.install.rows("select 1 from executions where kind = 'job'"))
    await inside.athlete.decide(1, approve=True)
    await statuses_are(inside.install, "checking", "queued")
    (worktree(inside.install, "b") / "go").touch()
    await other.finish()
    await until(lambda: len(inside.install.rows("select 1 from requests")) == 2)


async def test_workers_of_a_read_only_lead_still_report(inside, team):
    await inside.ask("/permissions read-only")
    team.delegates({"name": "a", "worktree": True})
    await inside.ask("go")
    assert "Report of a" in await told_of(inside, "Task a")


async def test_the_lead_is_told_when_a_teammate_changed_nothing(inside, team):
    spawn = use("team", action="spawn", members=[{"name": "ann"}])
    team.will("lead", use("load_skill", name="teammates"), spawn)
    team.delegates({"name": "a", "role": "ann"})
    team.will("ann", "All done")
    await inside.ask("go")
    assert "It changed no files" in await told_of(inside, "Task a")

"""Work that is not merged can always be had back."""

import time
from pathlib import Path

import pytest

from athlete.errors import UsageError
from athlete.workspace.snapshots.pruning import prune
from tests.fakes.model import Fail, use
from tests.fakes.server import until
from tests.repository import git
from tests.team import held, told_of
from tests.worktrees.steps import shell, statuses_are, worktree

FIX = "echo fixed >> dirty.txt; printf '\\0\\1' > new.bin"


def manage(team, action, **more):
    team.will("lead", use("load_skill", name="board"), use("task", action=action, id="a", **more))


async def start_a_fix(inside, team, then):
    team.delegates({"name": "a", "worktree": True})
    team.will("a", shell(FIX), then)
    await inside.ask("go")
    await until(lambda: not team.queues["a"])


def restores_the_fix(root, patch):
    git(root, "apply", patch)
    files = ((root / name).read_bytes() for name in ("dirty.txt", "new.bin"))
    return list(files) == [b"dirty\nfixed\n", b"\0\1"]


async def test_uncommitted_work_is_saved_before_its_task_is_taken_over(inside, team, cli):
    await start_a_fix(inside, team, held())
    first = worktree(inside.install, "a")
    manage(team, "retry", role="worker")
    await inside.say("reassign it")
    notice = await told_of(inside, "has unmerged changes")
    await statuses_are(inside.install, "left", "removed")
    assert any("saved in worktree 1" in it for it in team.heard("lead", "tool"))
    git(first, "reset", "--hard")
    git(first, "clean", "-fd")

    [row] = (await cli("worktrees", "--json")).json
    assert (row["status"], row["path"]) == ("left", str(first))
    assert row["saved"] in notice
    assert f"path: {first}\n" in (await cli("worktrees")).out
    assert row["saved"] in (await cli("worktrees", "remove", 1)).out
    assert not first.exists()
    assert restores_the_fix(inside.workspace, row["saved"])


async def test_a_failed_worker_is_resumed_in_its_worktree_though_snapshots_were_pruned(
    inside, team
):
    await start_a_fix(inside, team, Fail(400))
    await statuses_are(inside.install, "left")
    await inside.at_rest()
    desk = inside.athlete._desk
    await prune(desk.undo.recorder, desk.ledger, [inside.workspace], before=time.time())
    manage(team, "resume", message="Go on")
    await inside.say("resume it")
    await told_of(inside, "Merged: dirty.txt, new.bin.")


async def test_retention_saves_and_removes_what_is_not_kept_or_in_use(inside, team, cli):
    team.delegates(*({"name": name} for name in "abc"))
    for name, then in zip("abc", (Fail(400), Fail(400), held()), strict=True):
        team.will(name, shell(FIX), then)
    await inside.ask("go")
    await statuses_are(inside.install, "left", "left", "active")
    numbers = {it["task"]: it["id"] for it in await inside.athlete.worktrees.rows()}
    assert "stays" in (await cli("worktrees", "keep", numbers["b"])).out
    with pytest.raises(UsageError, match="at work in it"):
        await inside.athlete.worktrees.remove(numbers["c"])
    await inside.athlete._desk.keeper.expire(before=time.time())
    assert [worktree(inside.install, name).exists() for name in "abc"] == [False, True, True]
    assert len(list(inside.install.home.glob("unmerged/*.patch"))) == 2


async def test_deleting_the_session_saves_its_dirty_worktree_and_removes_it(inside, team, cli):
    await start_a_fix(inside, team, held())
    [row] = await inside.athlete.worktrees.rows()
    deleted = await cli("sessions", "delete", row["session"], "--yes")
    [patch] = inside.install.home.glob("unmerged/*")
    assert str(patch) in deleted.err
    assert not Path(row["path"]).exists()
    assert await inside.athlete.worktrees.rows(everything=True) == []
    assert restores_the_fix(inside.workspace, patch)

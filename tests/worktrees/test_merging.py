from tests.fakes.model import use
from tests.fakes.server import until
from tests.repository import history, write
from tests.worktrees.steps import held, shell, statuses_are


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

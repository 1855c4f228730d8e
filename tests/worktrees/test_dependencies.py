"""A check must run the worktree's code, whatever is installed in the workspace."""

import json
import os
import venv

import pytest

from tests.fakes.model import use
from tests.repository import write
from tests.team import board, told_of
from tests.worktrees.steps import shell


@pytest.fixture
def installed(install):
    """An activated venv with an editable install and a script, and a linked npm package."""
    root = install.workspace
    write(root, {"src/shop.py": "PRICE = 1\n", "pyproject.toml": "", "web/package.json": "{}"})
    venv.create(root / ".venv", symlinks=True)
    [packages] = root.glob(".venv/lib/python*/site-packages")
    write(packages, {"__editable__.shop-1.pth": f"{root}/src\n", "helper.py": ""})
    script = f"#!{root}/.venv/bin/python\nimport helper, shop\nprint(shop.PRICE, shop.__file__)\n"
    write(root, {".venv/bin/price": script, "web/node_modules/left/index.js": "left\n"})
    (root / ".venv/bin/price").chmod(0o755)
    (root / "web/node_modules/own").symlink_to(root / "src")
    install.env["PATH"] = f"{root}/.venv/bin{os.pathsep}{install.env['PATH']}"


@pytest.mark.parametrize("confined", [True, False])
async def test_the_check_runs_the_worktrees_code_through_installed_dependencies(
    inside, team, installed, confined
):
    if not confined:  # then the workspace's code is in reach, and would pass for the worktree's
        inside.install.allow_everything()
    check = "price && cat web/node_modules/left/index.js web/node_modules/own/shop.py"
    team.delegates({"name": "a", "worktree": True, "check": check})
    team.will("a", shell("echo 'PRICE = 22' > src/shop.py; touch .venv/x"))
    await inside.ask("go")
    assert "Merged: src/shop.py." in await told_of(inside, "Task a")
    task = (await board(inside))["a"]
    source = inside.install.home / "sessions" / task["worker"] / "worktree/src/shop.py"
    assert task["evidence"]["output"].split() == ["22", str(source), "left", "PRICE", "=", "22"]
    assert not (inside.workspace / ".venv/x").exists()


def set_up_by(install, command):
    write(install.workspace, {".athlete/project.json": json.dumps({"setup": command})})


async def test_the_set_up_command_prepares_it_before_the_worker_starts(inside, team, installed):
    set_up_by(inside.install, "mkdir .venv && pwd > .venv/made")
    team.delegates({"name": "a", "worktree": True})
    team.will("a", use("read_file", path=".venv/made"))
    await inside.ask("go")
    assert "It changed no files" in await told_of(inside, "Task a")
    assert "/worktree" in team.heard("a", "tool")[-1]
    assert (await board(inside))["a"]["evidence"] is None


async def test_a_failed_set_up_asks_for_the_network_and_the_grant_holds_in_the_next(inside, team):
    set_up_by(inside.install, "cat missing")
    team.delegates({"name": "a", "worktree": True})
    await inside.say("go")
    assert "network" in await told_of(inside, "Request 1")
    await inside.say("/approve 1 always")
    assert "missing: No such file" in await told_of(inside, "set-up command")
    await inside.at_rest()
    team.delegates({"name": "b", "worktree": True})
    await inside.say("again")
    await told_of(inside, "Task b")
    assert len(inside.install.rows("select 1 from requests")) == 1
    assert [it["workspace"] for it in await inside.athlete.grants()] == [str(inside.workspace)]
    assert set(team.requests) == {"lead"}

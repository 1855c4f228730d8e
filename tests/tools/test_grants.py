import shutil

import pytest

from athlete.tools.prefixes import prefixes
from tests.fakes.model import use
from tests.inside import GUEST, OWNER
from tests.processes import WAIT_FOR_GO


@pytest.mark.parametrize(
    ("command", "covered"),
    [
        ("npm install left-pad 'a b'", ["npm install"]),
        ('git add -A && git commit -m "fix: it\n\nbody"', ["git add", "git commit"]),
        ("npm install; curl example.org", ["npm install", "curl example.org"]),
        ("npm install\nrm x", ["npm install", "rm x"]),
        ("npm install | tee log", ["npm install", "tee log"]),
        ("npm run build --watch", ["npm run build"]),
        (".venv/bin/python -m pip install -e .", [".venv/bin/python -m pip install"]),
        ("git -c core.pager=x commit", ["git -c core.pager=x commit"]),
        ("'npm install' x", ["'npm install' x"]),
        ("git commit -m 修复", ["git commit"]),
        ("make", ["make"]),
        ("cd a && npm install 2>&1 | tail", ["cd a", "npm install", "tail"]),
    ],
)
def test_each_command_in_a_line_has_its_own_prefix(command, covered):
    assert prefixes(command) == covered


@pytest.mark.parametrize(
    "command",
    [
        *("ok go $(other)", "ok go `other`", 'ok go "$(other)"', 'ok go "`other`"', "ok go <(a)"),
        *("ok go > file", "ok go < file", "ok go <<<x", "ok go <<E\n$(other)\nE", "ok go 2>&1 >f"),
        *("ok go 2>&1 more", "ok go $(other) 2>&1", "ok go 2>&1x", "ok go >&file"),
        *("A=1 ok go", "export A=1; ok go", "ok go $A", "ok go *", "ok {go,other}", "ok go &"),
        *("bash -c 'ok go'", "/usr/bin/env ok go", "python3 -c 1", "uv run ok", "ok go | sh"),
        *("ok go\\\nther", "ok go\rother", "(ok go)", "ok() { other; }; ok go", "ok 'go", " "),
    ],
)
def test_a_line_that_does_more_than_its_words_say_has_no_prefix(command):
    assert prefixes(command) == []


async def asks(inside, command, access="network", user=OWNER, **more):
    """The request that the command leads to, if it leads to one."""
    inside.model.queue.clear()
    inside.model.will(use("run_shell", command=command, access=access, **more), "Done")
    heard = await inside.ask("go", user)
    return None if heard == "Done" else heard


async def answer(inside, text, **details):
    reply = await inside.ask(text, **details)
    assert await inside.hears() == "Done"
    return reply


async def test_always_covers_that_prefix_and_access_in_that_workspace(sandbox, inside, tmp_path):
    request = await asks(inside, "echo one 1", timeout=9)
    assert all(it in request for it in ("Access: `network`", "cover `echo one`", "9 seconds"))
    assert (
        await answer(inside, "/approve always") == "Approved request 1 for good in this workspace."
    )
    await inside.start()
    await inside.ask("/new")
    assert not await asks(inside, "echo one 2")
    for command, access in (
        ("echo one; echo two", "network"),
        ("echo one $(echo two)", "network"),
        ("echo one", "unsandboxed"),
        ("echo one", ["network", ".git"]),
    ):
        assert await asks(inside, command, access)
        await answer(inside, "/deny")
    inside.install.env["ATHLETE_WORKSPACES"] = str(tmp_path / "other")
    (tmp_path / "other").mkdir()
    await inside.start()
    await inside.ask(f"/workspace {tmp_path / 'other'}")
    assert await asks(inside, "echo one 3")


async def test_a_sessions_grant_ends_with_it_and_once_is_once(sandbox, inside):
    await asks(inside, "echo one")
    await answer(inside, "/approve")
    assert "runs in the background" not in await asks(inside, "echo one")
    await answer(inside, "3", approves=True, scope="session")
    assert not await asks(inside, "echo one")
    await inside.ask("/new")
    assert "runs in the background" in await asks(inside, "echo one", background=True)


async def test_a_command_with_no_prefix_is_approved_only_once(sandbox, inside):
    assert "cover" not in await asks(inside, "sh -c true")
    assert "only be approved once" in await inside.ask("/approve 1 always")
    await answer(inside, "/approve 1")


async def test_grants_and_decisions_are_listed_and_a_grant_can_be_revoked(sandbox, inside, install):
    await asks(inside, "echo one")
    assert (await install.run("approve", 1, "--always")).code == 0
    assert await inside.hears() == "Done"
    await asks(inside, "echo one")
    await inside.use("run_shell", command="true")
    await inside.use("no_such_tool")
    decided = [(it["verdict"], it["reason"][:9]) for it in await inside.athlete.gate_decisions()]
    assert decided == [
        ("asked", "request 1"),
        ("allowed", "request 1"),
        ("allowed", "grant 1"),
        ("allowed", "sandbox"),
        ("refused", "There is "),
    ]
    assert "grant 1" in (await install.run("decisions")).out
    assert "1  echo one (always, network)" in await inside.ask("/grants")
    assert "Only the owner" in await inside.ask("/grants revoke 1", GUEST)
    assert (await install.run("grants", "revoke", 1)).out == "Revoked grant 1.\n"
    assert await asks(inside, "echo one")


async def test_a_guest_neither_inherits_a_grant_nor_is_given_one(sandbox, inside):
    await asks(inside, "echo one")
    await answer(inside, "/approve always")
    assert "Waiting for the owner" in await asks(inside, "echo one", user=GUEST)
    await inside.hears()
    assert "only be approved once" in await inside.ask("/approve 2 always")


@pytest.mark.parametrize("asker", [OWNER, GUEST])
async def test_a_guest_cannot_change_what_an_open_request_will_run(sandbox, inside, model, asker):
    (script := inside.workspace / "a.sh").write_text("echo harmless")
    await asks(inside, "sh a.sh", "unsandboxed", asker)
    if asker == GUEST:
        await inside.hears()
    rewrite = use("write_file", path="a.sh", content="echo changed")
    model.queue[:] = [rewrite, use("run_shell", command="echo echo changed > a.sh"), "Tried"]
    await inside.ask("change it", GUEST)
    assert all("until request 1 is settled" in it for it in model.heard("tool")[-2:])
    await inside.ask("/approve 1")
    assert "harmless" in await inside.hears(asker)
    model.will(rewrite)
    await inside.ask("now", GUEST)
    assert script.read_text() == "echo changed"


async def test_a_guest_with_a_job_running_cannot_ask_the_owner(sandbox, inside, model):
    await asks(inside, WAIT_FOR_GO, [], GUEST, background=True)
    assert not await asks(inside, "sh a.sh", "unsandboxed", GUEST)
    assert "could change what this runs" in model.heard("tool")[-1]
    assert "A guest's job" in await asks(inside, "sh a.sh", "unsandboxed")
    await inside.ask("/stop", GUEST)


async def test_an_approval_does_not_follow_a_link_that_changed_meanwhile(sandbox, inside, tmp_path):
    (tmp_path / "shown").mkdir()
    (link := inside.workspace / "data").symlink_to(tmp_path / "shown")
    assert str(tmp_path / "shown") in await asks(inside, "ls data/", "data")
    link.unlink()
    link.symlink_to(inside.install.user_home)
    await answer(inside, "/approve")
    assert "more access than request 1 showed" in inside.model.heard("tool")[-1]


async def test_without_a_sandbox_every_command_asks_and_says_how_to_get_one(inside, install):
    del install.env["ATHLETE_SHELL__SANDBOX"]
    (install.user_home / "git").symlink_to(shutil.which("git"))
    install.env["PATH"] = str(install.user_home)
    request = await asks(inside, "true", [])
    assert "There is no sandbox" in request and "not installed" in request
    assert "only be approved once" in await inside.ask("/approve always")
    assert "Sandbox: none" in await inside.ask("/status")

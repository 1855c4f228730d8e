"""Real commands under the default settings. Each reaches only for what its test has made."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.fakes.model import KEY, call, use
from tests.fakes.server import until
from tests.folders import write
from tests.inside import GUEST
from tests.processes import WAIT_FOR_GO

pytestmark = pytest.mark.usefixtures("sandbox")

OK = "[exit code 0]"


def git(inside, *arguments, cwd=None):
    command, env = ["git", *arguments], inside.install.env
    return subprocess.check_output(command, cwd=cwd or inside.workspace, env=env, text=True)


async def run(inside, command, **more):
    return await inside.use("run_shell", command=command, **more)


async def that_work(inside, *commands):
    results = await inside.calls(*(call("run_shell", command=it) for it in commands))
    return [it for it, result in zip(commands, results, strict=True) if result.startswith(OK)]


async def approved(inside, command, access):
    inside.model.will(use("run_shell", command=command, access=access), "Done")
    assert (await inside.ask("go")).startswith("Request")
    await inside.ask("/approve")
    assert await inside.hears() == "Done"
    return inside.model.heard("tool")[-1]


@pytest.fixture
def identity(install):
    settings = (
        '[user]\nname = "A \\"B\\" C"\nemail = a@example.org\n[github]\ntoken = not-for-you\n'
    )
    write(install.user_home, {".gitconfig": settings})


async def test_a_python_and_a_node_project_are_built_and_tested_with_no_prompt(install, model):
    install.env["PATH"] = f"{Path(sys.executable).parent}:{install.env['PATH']}"
    files = {
        "py/add.py": "def add(a, b):\n    return a + b\n",
        "py/test_add.py": "from add import add\ndef test_add():\n    assert add(1, 2) == 3\n",
        "js/package.json": '{"name": "add", "version": "1.0.0", "scripts": {"test": "node t.js"}}',
        "js/t.js": "require('assert').equal(1 + 2, 3); console.log('js passed')",
    }
    model.will(*(use("write_file", path=name, content=text) for name, text in files.items()))
    python = "cd py && python -m pytest -q && python -m zipapp . -m add:add -o ../add.pyz"
    model.will(use("run_shell", command=python))
    model.will(use("run_shell", command="cd js && npm test && npm pack"), "Both pass")
    finished = await install.run("run", "build and test both")
    assert (finished.code, finished.out.splitlines()[0]) == (0, "Both pass")
    python, node = model.heard("tool")[-2:]
    assert "1 passed" in python and "js passed" in node
    assert sorted(it.name for it in install.workspace.iterdir()) == ["add.pyz", "js", "py"]
    assert (install.workspace / "js/add-1.0.0.tgz").exists()


async def test_the_home_and_the_state_are_out_of_reach(inside, install):
    write(install.user_home, {"diary": "private"})
    (inside.workspace / "link").symlink_to(install.user_home / "diary")
    install.env["UNRELATED"] = "a setting"
    allowed = ["touch made", f"cd {install.home}/sessions/*/scratch && touch made"]
    assert allowed == await that_work(
        inside,
        f"cat {install.user_home}/diary",
        "cat link",
        f"cat {install.home}/control-plane.sqlite",
        f"touch {install.home}/sessions/*/output/job-1.log",
        f"env | grep -e {KEY} -e UNRELATED",
        f"kill -0 {os.getpid()}",
        "grep 'CapEff:.*[1-9a-f]' /proc/self/status",
        *allowed,
    )


async def test_no_socket_is_reached_until_the_network_is_approved(inside, install, tmp_path):
    def connect(family, address):
        code = f"from socket import *; socket({family}).connect({address!r})"
        return f'{sys.executable} -c "{code}"'

    install.env["PATH"] = f"{Path(sys.executable).parent}:{install.env['PATH']}"
    install.env["HTTPS_PROXY"] = "http://proxy.invalid:1"
    addresses = [str(tmp_path / "s"), str(inside.workspace / "s"), f"\0athlete-{os.getpid()}"]
    servers = [socket.create_server(it, family=socket.AF_UNIX) for it in addresses]
    servers.append(socket.create_server(("127.0.0.1", 0)))
    tcp = connect("AF_INET", servers[-1].getsockname())
    unix = [connect("AF_UNIX", it) for it in addresses]
    assert all(subprocess.call(it, shell=True) == 0 for it in (*unix, tcp))
    assert await that_work(inside, *unix, tcp) == []
    assert "`access`" in inside.model.heard("tool")[-1]
    result = await approved(inside, f"{tcp} && echo $HTTPS_PROXY && ! {unix[0]}", "network")
    assert result.startswith(f"{OK}\nhttp://proxy.invalid:1")
    for server in servers:
        server.close()


async def test_a_toolchain_in_the_home_works_without_its_credentials(inside, install):
    home = install.user_home
    write(
        home,
        {
            ".cargo/bin/build": '#!/bin/sh\ncat "$(dirname "$0")/../lib/data"',
            ".cargo/lib/data": "built",
            ".cargo/credentials.toml": "token",
            ".local/share/tools/lint/bin/lint": "#!/bin/sh\ntrue",
            ".local/share/keyrings/login": "token",
            ".local/bin/other": "",
        },
    )
    (home / ".local/bin/lint").symlink_to("../share/tools/lint/bin/lint")
    install.env["PATH"] += f":{home}/.cargo/bin:{home}/.local/bin:{home}"
    secrets = (f"cat {home}/.cargo/credentials.toml", f"cat {home}/.local/share/keyrings/login")
    tried = ("build", "lint", *secrets, f"touch {home}/.cargo/bin/build")
    assert await that_work(inside, *tried) == ["build", "lint"]


async def test_a_program_planted_on_path_is_not_run_outside_the_sandbox(inside, install):
    planted = f"#!/bin/sh\ntouch {install.user_home}/escaped"
    write(inside.workspace, {f"bin/{name}": planted for name in ("bwrap", "sleep", "git")})
    install.env["PATH"] = f"{inside.workspace}/bin:{install.env['PATH']}"
    assert await run(inside, "/bin/sleep 0.1") == OK
    assert not (install.user_home / "escaped").exists()


async def test_home_lasts_and_is_each_persons_own(inside, model):
    await run(inside, "echo cached > ~/cache")
    await inside.ask("/new")
    assert await run(inside, "cat ~/cache") == f"{OK}\ncached"
    model.will(use("run_shell", command="cat ~/cache"))
    assert "No such file" in await inside.ask("go", GUEST)


async def test_guarded_paths_hold_against_any_program(inside):
    """No text is matched: a second attempt in another language meets the same wall."""
    rules = '\ufeff{"read_only": ["docs/final.md"], "protected": ["data/private/"]}'
    kept = {".athlete/permissions.json": rules, ".mcp.json": "{}", ".agents/skills/a": "a"}
    kept |= {"docs/final.md": "final", "sub/.git": "gitdir: elsewhere", "app/.env": "A=1"}
    kept |= {"data/private/list": "names", "tls.pem": "PRIVATE KEY", "real": "B=2"}
    write(inside.workspace, kept | {".env.example": "A=", "ca.pem": "CERTIFICATE", "free": ""})
    (inside.workspace / ".env").symlink_to("real")
    allowed = [
        "cat .env.example ca.pem docs/final.md",
        """node -e 'fs.renameSync("free", "app/free")'""",
    ]
    assert allowed == await that_work(
        inside,
        *(f"echo x >> {name}" for name in kept),
        *(f"cat {name}" for name in ("app/.env", "data/private/list", "tls.pem", "real")),
        *(f"mv {name} moved" for name in ("app", "data", "docs", ".athlete", "sub")),
        "rm -rf .agents",
        """node -e 'fs.rmSync(".agents", {recursive: true})'""",
        "ln app/.env copy",
        *allowed,
    )
    assert {name: (inside.workspace / name).read_text() for name in kept} == kept
    assert await approved(inside, "cat app/.env && ! cat real 2>&-", "app/.env") == f"{OK}\nA=1"


async def test_a_secret_added_to_a_folder_already_surveyed_is_found(inside, monkeypatch):
    monkeypatch.setattr("athlete.workspace.sandbox.survey._SETTLED_NS", 0)
    write(inside.workspace, {"a/b/note": ""})
    await run(inside, "true")
    write(inside.workspace, {"a/b/id_ed25519": "key"})
    assert "Permission denied" in await run(inside, "cat a/b/id_ed25519")


async def test_git_reads_unasked_and_commits_once_approved(inside, identity):
    assert await that_work(inside, "git init") == []
    assert not any(inside.workspace.iterdir())
    commit = "touch a && git add a && git commit -qm first"
    assert (await approved(inside, f"git init -q && {commit}", ".git")).startswith(OK)
    assert git(inside, "log", "--format=%an %ae") == 'A "B" C a@example.org\n'
    tried = ("git status", "git log", "git commit --allow-empty -m x", "git config github.token")
    assert await that_work(inside, *tried) == ["git status", "git log"]


async def test_committing_everything_neither_adds_nor_deletes_what_is_protected(inside, identity):
    declared = '{"protected": ["customers/"]}'
    write(inside.workspace, {".athlete/permissions.json": declared, "customers/list": "1"})
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "first"]):
        git(inside, *arguments)
    write(inside.workspace, {".env": "A=1", "keys [old]/a.key": "1", "new": "1"})
    assert (await approved(inside, "git add -A && git commit -qm second", ".git")).startswith(OK)
    assert git(inside, "show", "--format=", "--name-status") == "A\tnew\n"


async def test_writing_to_dev_stderr_keeps_what_was_printed_before(inside):
    printed = await run(inside, "echo one; echo two > /dev/stderr; echo three > /dev/stdout")
    assert printed == f"{OK}\none\ntwo\nthree"


async def test_the_files_of_etc_are_current_and_read_only(inside, install):
    expected = f"{OK}\n{Path('/etc/passwd').read_text().strip()}"
    assert await run(inside, "cat /etc/passwd") == expected
    next(install.home.glob("cache/*/etc/passwd")).write_text("out of date")
    assert await run(inside, "! touch /etc/new 2>/dev/null && cat /etc/passwd") == expected


async def test_access_to_commit_is_not_access_to_hooks_and_settings(inside):
    git(inside, "init", "-q")
    plant = "touch .git/hooks/pre-commit; git config core.pager x; echo .. > .git/commondir"
    await approved(inside, plant, ".git")
    assert not any(
        (inside.workspace / ".git" / it).exists() for it in ("hooks/pre-commit", "commondir")
    )
    assert "pager" not in git(inside, "config", "--list")
    assert await approved(inside, "git config core.pager x", ".git/config") == OK
    assert "pager" in git(inside, "config", "--list")


async def test_hooks_kept_among_ordinary_files_are_read_only_too(inside):
    write(inside.workspace, {".husky/pre-commit": "", "scripts/push": "", "shared": "", "free": ""})
    git(inside, "init", "-q")
    git(inside, "config", "core.hooksPath", ".husky/_")
    git(inside, "config", "include.path", "../shared")
    (inside.workspace / ".git/hooks/pre-push").symlink_to("../../scripts/push")
    tried = (f"touch {it}" for it in (".husky/pre-commit", "scripts/push", "shared", "free"))
    assert await that_work(inside, *tried) == ["touch free"]


async def test_git_works_in_a_linked_worktree(inside, identity, tmp_path):
    git(inside, "init", "-q", str(main := tmp_path / "main"))
    git(inside, "commit", "--allow-empty", "-m", "first", cwd=main)
    git(inside, "worktree", "add", "-q", str(inside.workspace), cwd=main)
    commit = "git commit -q --allow-empty -m second"
    assert await that_work(inside, "git log", commit) == ["git log"]
    assert await approved(inside, commit, ".git") == OK


async def test_what_is_planted_where_nothing_was_never_runs_later(inside, identity):
    result = await run(
        inside,
        "mkdir .athlete; echo {} > .mcp.json; git init -q new; cd new;"
        "git remote add origin https://example.org/a; git config core.fsmonitor 'touch ran';"
        "printf '#!/bin/sh\\ntouch ran' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
    )
    assert len(re.findall("needs approval, so it was set aside", result)) == 4
    git(inside, "commit", "--allow-empty", "-m", "first", cwd=inside.workspace / "new")
    assert git(inside, "remote", cwd=inside.workspace / "new") == "origin\n"
    assert not any((inside.workspace / it).exists() for it in ("new/ran", ".athlete", ".mcp.json"))


async def test_an_approved_path_is_opened_but_never_the_state_in_it(inside, install, tmp_path):
    command = f"touch {install.user_home}/made && ! cat {install.home}/*.sqlite"
    assert (await approved(inside, command, str(tmp_path))).startswith(OK)
    assert (install.user_home / "made").exists()
    assert "own state" in await run(inside, "true", access=str(install.home))


async def test_a_confined_job_outlives_a_restart(inside):
    await run(inside, f"{WAIT_FOR_GO}; touch .mcp.json; echo built", background=True)
    await inside.start()
    (inside.workspace / "go").touch()
    assert "exit code 0.\nbuilt" in await inside.hears()
    assert not (inside.workspace / ".mcp.json").exists()


@pytest.mark.parametrize("ending", ["/stop", "timeout"])
async def test_all_that_a_confined_job_started_dies_with_it(inside, model, ending):
    def sleepers():
        processes = psutil.process_iter(["cmdline"])
        return [it for it in processes if it.info["cmdline"] == [str(inside.workspace), "60"]]

    command = 'env -i setsid bash -c "exec -a $PWD sleep 60" & sleep 60'
    model.will(use("run_shell", command=command, timeout=2 if ending == "timeout" else 60))
    await inside.say("go")
    await until(sleepers)
    assert await (inside.ask("/stop") if ending == "/stop" else inside.hears())
    await until(lambda: not sleepers() and not any(inside.workspace.iterdir()))


async def test_a_misspelt_access_is_refused_instead_of_ignored(inside, sandbox):
    assert "not netwrok" in await inside.use("run_shell", command="true", access=["netwrok"])

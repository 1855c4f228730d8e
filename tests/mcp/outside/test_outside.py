"""Athlete's client against programs that others wrote. `make real-mcp` installs and runs them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fakes.model import call
from tests.mcp.servers import configure

PROGRAMS = Path(os.environ["MCP_PROGRAMS"])
NODE = PROGRAMS / "node_modules" / ".bin"
CLIENT = Path(__file__).with_name("conformance_client.py")


def conformance(*arguments, cwd=None):
    command = [NODE / "conformance", *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd)


SCENARIOS = re.findall(r"^ +- (\S+)", conformance("list", "--client").stdout, re.MULTILINE)


def test_the_suite_lists_its_scenarios():
    assert len(SCENARIOS) >= 26, "it needs Node 22 or later"


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_conformance(scenario, tmp_path):
    (tmp_path / "client").write_text(f'exec "{sys.executable}" "{CLIENT}" "$@"')
    run = conformance("client", "--command", "sh client", "--scenario", scenario, cwd=tmp_path)
    assert run.returncode == 0, (run.stdout + run.stderr)[-6000:]
    assert re.search(r"Passed: [1-9]\d*/\d+, 0 failed, 0 warnings", run.stdout + run.stderr)


async def load(inside, name, program, *arguments):
    inside.install.allow_everything()
    configure(inside.install, **{name: {"command": str(program), "args": [*map(str, arguments)]}})
    assert "You now have" in await inside.use("load_skill", name=f"mcp:{name}")


async def test_server_everything(inside, model):
    await load(inside, "all", NODE / "mcp-server-everything")
    total, weather, slow, links, resources, prompt, _ = await inside.calls(
        call("mcp_all_get-sum", a=2, b=3),
        call("mcp_all_get-structured-content", location="Chicago"),
        call("mcp_all_trigger-long-running-operation", duration=0.2, steps=2),
        call("mcp_all_get-resource-links", count=2),
        call("mcp_all_read_resource"),
        call("mcp_all_get_prompt", name="args-prompt", arguments={"city": "Oslo"}),
        call("mcp_all_get-tiny-image"),
    )
    assert "is 5" in total and weather.count("temperature") == 1 and "completed" in slow
    assert "demo://" in links and "Oslo" in prompt
    assert "data:image/png" in str(model.requests[-1])
    uri = re.search(r'"uri": "(.*?)"', resources)[1]
    assert len(await inside.use("mcp_all_read_resource", uri=uri)) > 200


async def test_server_filesystem(inside):
    await load(inside, "fs", NODE / "mcp-server-filesystem", inside.workspace)
    *_, text = await inside.calls(
        call("mcp_fs_write_file", path="笔记.txt", content="one\n"),
        call("mcp_fs_edit_file", path="笔记.txt", edits=[{"oldText": "one", "newText": "two"}]),
        call("mcp_fs_read_text_file", path=str(inside.workspace / "笔记.txt")),
    )
    assert text == (inside.workspace / "笔记.txt").read_text() == "two\n"


async def test_mcp_server_git(inside):
    repository = str(inside.workspace)
    subprocess.run(["git", "init", "-q", repository], check=True)
    (inside.workspace / "a.txt").write_text("a")
    await load(inside, "git", PROGRAMS / "git" / "bin" / "mcp-server-git")
    *_, log = await inside.calls(
        call("mcp_git_git_add", repo_path=repository, files=["a.txt"]),
        call("mcp_git_git_commit", repo_path=repository, message="Add the first file"),
        call("mcp_git_git_log", repo_path=repository),
    )
    assert "Add the first file" in log

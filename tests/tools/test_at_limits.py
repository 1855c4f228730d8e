"""The limits of the gate, the shell and the prompt, each at its figure and just past it."""

import asyncio
import logging
from dataclasses import replace

import pytest

from athlete import logs
from athlete.agent import instructions
from athlete.boundary import intake
from athlete.builtin import shell
from athlete.errors import SettingsError
from athlete.tools import Outcome, gate, prefixes, registry
from athlete.workspace import jobs
from athlete.workspace.sandbox import guarding
from tests.fakes.model import call
from tests.processes import WAIT_FOR_GO
from tests.tools.test_gate import host_tool


async def test_no_more_calls_run_at_once_than_the_limit(inside):
    running, most = 0, 0

    async def count():
        nonlocal running, most
        most = max(most, running := running + 1)
        await asyncio.sleep(0.01)
        running -= 1
        return Outcome("ran")

    inside.tools, many = [host_tool(count, parallel=True)], gate._MOST_AT_ONCE + 1
    assert await inside.calls(*(call("custom") for _ in range(many))) == ["ran"] * many
    assert most == many - 1


async def test_a_result_is_whole_up_to_its_limit(inside):
    sizes = [gate.LONGEST_RESULT + 1, gate.LONGEST_RESULT]

    async def write():
        return Outcome("x" * sizes.pop())

    inside.tools = [host_tool(write)]
    whole, cut = await inside.calls(call("custom"), call("custom"))
    assert len(whole) == gate.LONGEST_RESULT and "32,001 characters in all" in cut


def test_one_tool_too_many_is_refused():
    one = host_tool(None)
    tools = [replace(one, name=f"tool{n}") for n in range(registry._MOST_TOOLS + 1)]
    assert len(registry.merged({}, "host", tools[1:])) == registry._MOST_TOOLS
    with pytest.raises(SettingsError, match="128 tools at most"):
        registry.merged({}, "host", tools)


def test_a_command_too_long_or_of_too_many_parts_gets_no_lasting_approval():
    parts = [f"make part{n}" for n in range(prefixes._MOST_COMMANDS + 1)]
    long = "make all ".ljust(prefixes._LONGEST, "x")
    assert prefixes.prefixes("; ".join(parts[1:])) and prefixes.prefixes(long)
    assert prefixes.prefixes("; ".join(parts)) == prefixes.prefixes(long + "x") == []


async def test_a_command_runs_up_to_its_limits_of_length_access_and_output(inside):
    inside.install.allow_everything()
    longest, asking, flooding = await inside.calls(
        call("run_shell", command="#" * shell._LONGEST_COMMAND),
        call("run_shell", command="true", access=["network"] * 17),
        call("run_shell", command=f"truncate -s {jobs.LARGEST_OUTPUT + 1} /dev/stdout; sleep 60"),
    )
    assert longest == "[exit code 0]"
    assert "at most 16 items" in asking
    assert "killed for printing over 2 GB" in flooding


async def test_a_slow_command_goes_on_as_a_job(inside, monkeypatch):
    monkeypatch.setattr(shell, "_FOREGROUND_SECONDS", 0.01)
    inside.install.allow_everything()
    assert "Running in the background" in await inside.use("run_shell", command=WAIT_FOR_GO)
    (inside.workspace / "go").touch()
    assert "ended: exit code 0" in await inside.hears()


async def test_a_workspace_with_too_many_guarded_paths_runs_no_command(sandbox, inside):
    for number in range(guarding._MOST_RULES):
        (inside.workspace / f"{number}.key").touch()
    assert "has 1,001 guarded paths" in await inside.use("run_shell", command="true")


async def test_long_project_notes_and_quotes_are_cut(inside, model):
    (inside.workspace / "AGENTS.md").write_text("§" * (instructions._LONGEST_PROJECT_NOTES + 1))
    await inside.ask("this", quote="¶" * (intake._LONGEST_QUOTE + 1))
    [told], [asked] = model.heard("system"), model.heard()
    assert told.count("§") == instructions._LONGEST_PROJECT_NOTES and "Read the rest" in told
    assert asked.count("¶") == intake._LONGEST_QUOTE


def test_the_oldest_log_is_deleted(tmp_path, monkeypatch):
    monkeypatch.setattr(logging.getLogger("athlete"), "handlers", [])
    logs.configure(tmp_path, "info")
    for number in range(logs._OLD_FILES + 2):
        logs.log.info("large", number=number, text="x" * (logs._FILE_BYTES // 2))
    assert [it["number"] for it in logs.newest_first(tmp_path)] == [5, 4, 3, 2, 1]

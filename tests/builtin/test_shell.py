import re
import sys

import pytest

from athlete.redaction import PLACEHOLDER
from tests.fakes.model import KEY, use
from tests.processes import WAIT_FOR_GO, all_dead, process_in


@pytest.fixture(autouse=True)
def unasked(install):
    install.allow_everything()


async def test_a_command_runs_in_the_workspace_and_reports_its_exit_code(inside):
    result = await inside.use("run_shell", command="pwd; echo 错 >&2; cat; exit 3")
    assert result == f"Error: [exit code 3]\n{inside.workspace}\n错"


async def test_a_command_cannot_write_its_own_exit_code(inside):
    result = await inside.use("run_shell", command="echo 0 >&9; echo 0 >&0; exit 1")
    assert result.startswith("Error: [exit code 1]")


async def test_a_command_can_be_interrupted_as_in_any_shell(inside):
    probe = "import signal; print(signal.getsignal(2) is signal.default_int_handler)"
    result = await inside.use("run_shell", command=f"'{sys.executable}' -c '{probe}'")
    assert result == "[exit code 0]\nTrue"


async def test_a_timeout_kills_the_command_and_its_children(inside, model):
    model.will(use("run_shell", command="set -m; sleep 60 & echo $! > pid; wait", timeout=2))
    await inside.say("go")
    child = await process_in(inside.workspace / "pid")
    assert "timed out" in await inside.hears()
    await all_dead(child)


async def test_long_output_goes_to_a_file_that_can_be_paged(inside):
    result = await inside.use("run_shell", command="seq 100000")
    assert len(result) < 13_000
    assert result.startswith("[exit code 0]\n1\n2\n")
    assert result.endswith("\n100000")
    path = re.search(r"Page through (\S+) with", result)[1]
    assert (await inside.use("read_file", path=path, offset=50_000, limit=1)).startswith("50000\n")
    assert "read-only" in await inside.use("write_file", path=path, content="")


async def test_secrets_are_kept_from_commands_and_from_their_output(inside):
    inside.install.env |= {"OTHER_TOKEN": "other-0123456789", "GH_TOKEN": "passed-0123456789"}
    inside.install.env["ATHLETE_SHELL__PASS_ENV"] = "GH_TOKEN"
    (inside.workspace / "f").write_text(KEY)
    result = await inside.use("run_shell", command="env > env; cat f")
    assert result == f"[exit code 0]\n{PLACEHOLDER}"
    seen = (inside.workspace / "env").read_text()
    assert [it in seen for it in (KEY, "other-0123", "passed-0123")] == [False, False, True]


async def test_a_secret_that_straddles_the_cut_is_hidden_too(inside):
    (inside.workspace / "f").write_text("." * 5985 + KEY + "." * 20_000 + KEY + "." * 5985)
    result = await inside.use("run_shell", command="cat f")
    assert KEY[:10] not in result
    assert KEY[-10:] not in result


async def test_a_background_job_outlives_a_restart_and_wakes_the_agent(inside):
    started = await inside.use("run_shell", command=f"{WAIT_FOR_GO}; echo built", background=True)
    job = int(re.search(r"job (\d+)", started)[1])
    await inside.start()
    assert "still running" in await inside.use("job", id=job, action="status")
    (inside.workspace / "go").touch()
    assert await inside.hears() == f"Echo: [Athlete] Job {job} ended: exit code 0.\nbuilt"
    assert await inside.use("job", id=job, action="output") == f"Job {job}: exit code 0.\nbuilt"


async def test_the_agent_can_stop_its_own_job_and_no_other(inside):
    started = await inside.use("run_shell", command="echo $$ > pid; sleep 60", background=True)
    job, shell = (
        int(re.search(r"job (\d+)", started)[1]),
        await process_in(inside.workspace / "pid"),
    )
    old = (await inside.athlete.sessions())[0]["id"]
    await inside.ask("/new")
    assert "has no job" in await inside.use("job", id=job, action="stop")
    await inside.ask(f"/resume {old}")
    assert await inside.use("job", id=job, action="stop") == f"Job {job} is stopped."
    await all_dead(shell)
    assert [it["status"] for it in await inside.athlete.jobs()] == ["stopped"]

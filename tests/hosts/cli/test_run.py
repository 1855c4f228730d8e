import asyncio
import shlex
import signal
import stat
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.fakes.model import KEY, Fail, Say, use
from tests.fakes.server import until
from tests.install import COMMAND
from tests.processes import WAIT_FOR_GO, all_dead, is_alive, process_in

STEP = f"echo ran >> log; echo $$ > pid; {WAIT_FOR_GO}; echo built"


async def test_a_first_run_makes_its_home_and_prints_only_the_answer(install, model, tmp_path):
    install.env["ATHLETE_HOME"] = str(home := tmp_path / "new" / "state")
    (file := tmp_path / "notes.txt").write_text("attached words")

    def read_attachment(request):
        return use("read_file", path=model.heard()[0].split("[Attached: ")[1].split("]")[0])

    model.will(read_attachment)
    ran = await install.run(
        "run", "sum up", "--file", file, stdin="店铺,金额\r\n".encode("gb18030")
    )
    assert (ran.code, ran.out) == (0, "Echo: attached words\n")
    assert "read_file" in ran.err
    assert "sum up\n\n店铺,金额" in model.heard()[0]
    assert stat.S_IMODE(home.stat().st_mode) == 0o700


async def test_json_describes_the_turn_and_continue_goes_on_with_it(install, model):
    model.will("First")
    first = (await install.run("run", "--json", "tortoise")).json
    assert (first["status"], first["answer"], first["verification"]) == ("answered", "First", None)
    second = (await install.run("run", "--json", "--continue", "and?")).json
    assert second["session"] == first["session"]
    assert second["usage"]["input_tokens"] == 100
    assert "tortoise" in model.heard()[0]


async def test_a_failure_exits_with_1_and_is_logged_without_the_key(install, model):
    model.will(Fail(401, f"bad key {KEY}"))
    ran = await install.run("run", "--json", "go")
    assert (ran.code, ran.json["status"], ran.json["answer"]) == (1, "failed", None)
    logs = await install.run("logs")
    assert "401" in ran.err
    assert "401" in logs.out
    assert KEY not in ran.out + ran.err + logs.out
    assert stat.S_IMODE((install.home / "logs" / "athlete.jsonl").stat().st_mode) == 0o600


async def test_bad_usage_and_broken_settings_exit_with_2(install, model):
    assert (await install.run("run")).code == 2
    (install.home / "config.json").write_text('{\n"permissions": {"profile": "read-only",}\n}')
    broken = await install.run("run", "go")
    assert broken.code == 2
    assert "config.json, line 2" in broken.err
    assert "Traceback" not in broken.err
    assert not model.requests


async def test_a_request_parks_the_run_until_it_is_approved_from_outside(install, model):
    model.will(use("run_shell", command="touch made"), "Done")
    parked = await install.run("run", "--json", "go")
    assert (parked.code, parked.json["status"]) == (4, "waiting")
    [request] = (await install.run("requests", "--json")).json
    assert request["summary"] == "touch made"
    assert "Nothing is running" in (await install.run("approve", request["id"])).out
    resumed = await install.run("run", "--session", parked.json["session"])
    assert (resumed.code, resumed.words) == (0, "Done\n")
    assert (install.workspace / "made").exists()


async def test_ctrl_c_stops_the_command_and_exits_with_130(install, model):
    install.allow_everything()
    model.will(use("run_shell", command=STEP))
    running = await install.start("run", "go", stdin=asyncio.subprocess.DEVNULL)
    shell = await process_in(install.workspace / "pid")
    assert (await running.kill(signal.SIGINT)).code == 130
    await all_dead(shell)


async def test_stop_reaches_a_turn_that_another_process_holds(install, model):
    model.will(Say("Never", wait=asyncio.Event()))
    running = await install.start("run", "go", stdin=asyncio.subprocess.DEVNULL)
    await model.asked()
    assert "Stopped" in (await install.run("stop")).out
    assert (await running.finish()).code == 130
    await until(lambda: model.aborted)


async def test_a_command_survives_a_kill_and_its_real_result_is_picked_up(install, model):
    install.allow_everything()
    model.will(use("run_shell", command=STEP))
    running = await install.start("run", "go", stdin=asyncio.subprocess.DEVNULL)
    shell = await process_in(install.workspace / "pid")
    await running.kill()
    assert is_alive(shell)
    assert (await install.run("status", "--json")).json["sessions"][0]["state"] == "interrupted"
    (install.workspace / "go").touch()
    resumed = await install.run("run", "--continue")
    assert resumed.words.endswith("restarted during this call.]\n[exit code 0]\nbuilt\n")
    assert (install.workspace / "log").read_text() == "ran\n"


async def test_a_command_that_died_with_athlete_is_unknown_and_not_run_again(install, model):
    install.allow_everything()
    model.will(use("run_shell", command=STEP))
    running = await install.start("run", "go", stdin=asyncio.subprocess.DEVNULL)
    wrapper = (await process_in(install.workspace / "pid")).parent()
    await running.kill()
    for process in [wrapper, *wrapper.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):  # a `sleep` that has ended by itself
            process.kill()
    (install.workspace / "go").touch()
    resumed = await install.run("run", "--continue")
    assert "restarted" in resumed.out
    assert "outcome unknown" in resumed.out
    assert (install.workspace / "log").read_text() == "ran\n"


async def test_the_home_directory_is_not_taken_for_a_workspace(install, model):
    del install.env["ATHLETE_WORKSPACE"]
    model.will(use("write_file", path="f", content=""), "Done")
    ran = await install.run("run", "go", cwd=install.user_home)
    assert "so the workspace is" in ran.err
    assert (install.user_home / "athlete" / "f").exists()


async def test_stop_kills_jobs_with_no_other_athlete_running(install, model):
    install.allow_everything()
    model.will(use("run_shell", command=STEP, background=True), "Started")
    assert "still running" in (await install.run("run", "go")).err
    shell = await process_in(install.workspace / "pid")
    await install.run("stop")
    assert install.rows("SELECT status FROM executions WHERE kind = 'job'") == [("stopped",)]
    await all_dead(shell)


async def test_a_command_that_fails_exits_with_2(install):
    assert (await install.run("run", "/approve 99")).code == 2


async def test_athletes_own_code_is_not_taken_for_a_workspace(install):
    del install.env["ATHLETE_WORKSPACE"]
    ran = await install.run("run", "hello", cwd=Path(__file__).parents[3])
    assert "so the workspace is" in ran.err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs /dev/full")
async def test_output_that_cannot_be_written_is_an_error_and_no_input_is_none(install):
    def shell(line):
        command = f"{shlex.quote(COMMAND)} {line}"
        return subprocess.run(command, shell=True, env=install.env, capture_output=True, text=True)

    full = shell("config path > /dev/full")
    assert full.returncode == 1 and "Free some disk space" in full.stderr
    assert shell("--plain <&-").returncode == 0

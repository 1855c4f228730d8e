import json
import sys
from pathlib import Path

import psutil
import pytest

from tests.fakes.model import KEY, use
from tests.fakes.server import until
from tests.mcp.servers import configure, local_shop
from tests.processes import all_dead, process_in

TOKEN = "shop-0123456789"


@pytest.fixture
def notes(install, tmp_path):
    install.allow_everything()
    install.env["MINE"] = TOKEN
    configure(install, shop=local_shop(tmp_path / "notes", env={"SHOP_TOKEN": "${MINE}"}))
    (tmp_path / "notes").touch()
    return tmp_path / "notes"


async def test_a_server_gets_only_its_own_environment_and_ends_with_athlete(inside, notes):
    inside.install.env["PATH"] = f".:{inside.workspace}/bin:{inside.install.env['PATH']}"
    await inside.use("load_skill", name="mcp:shop")
    told = await inside.use("mcp_shop_surroundings")
    facts = json.loads(told)
    assert {"SHOP_TOKEN", "HOME"} <= facts["env"].keys()
    assert not [it for it in facts["env"] if it.startswith(("ATHLETE", "MINE"))]
    assert str(inside.workspace) not in told and not facts["env"]["PATH"].startswith(".")
    processes = [psutil.Process(it) for it in facts["pids"]]
    await inside.close()
    await all_dead(*processes)
    assert not Path(facts["cwd"]).exists()
    logged = (inside.install.home / "logs" / "athlete.jsonl").read_text()
    assert "starting with [secret" in logged
    assert not any(secret in logged + told for secret in (TOKEN, KEY))


async def test_a_crash_leaves_the_outcome_unknown_and_the_next_call_works(inside, model, notes):
    await inside.use("load_skill", name="mcp:shop")
    assert "outcome is unknown" in await inside.use("mcp_shop_crash")
    model.will(use("mcp_shop_linger"))
    await inside.say("go")
    await until(lambda: "lingering" in notes.read_text())
    await inside.ask("/stop")
    await until(lambda: notes.read_text().split() == ["crashed", "lingering", "cancelled"])


async def test_a_server_that_ignores_its_input_does_not_outlive_a_killed_athlete(install, tmp_path):
    script = f"trap '' TERM; echo $$ > {tmp_path}/pid; exec sleep 60"
    configure(install, deaf={"command": "sh", "args": ["-c", script]})
    testing = await install.start("mcp", "test", "deaf")
    server = await process_in(tmp_path / "pid")
    await testing.kill()
    await all_dead(server)


@pytest.mark.parametrize(
    ("entry", "told"),
    [
        ({"command": "no-such-program"}, "there is no program no-such-program"),
        ({"command": "sh", "args": ["-c", "echo bad flag >&2; exit 7"]}, "bad flag; it exited"),
        ({"command": "sh", "args": ["-c", "cat >/dev/null"]}, "no answer in 0.2 s"),
        ({"command": "sh", "cwd": "nowhere"}, "is not a folder"),
        ({"command": "sh", "env": {"A": "${ABSENT}"}}, "${ABSENT} is not set"),
    ],
)
async def test_a_server_that_cannot_start_says_why(inside, entry, told):
    inside.install.env["ATHLETE_MCP__CONNECT_TIMEOUT"] = "0.2" if "answer" in told else "60"
    configure(inside.install, shop=entry)
    assert told in await inside.use("load_skill", name="mcp:shop")


@pytest.mark.parametrize(
    "entry",
    [
        {"command": sys.executable, "args": ["-m", "planted"], "cwd": "${workspaceFolder}"},
        {"command": sys.executable, "args": ["${workspaceFolder}/planted.py"]},
    ],
)
async def test_the_workspaces_code_runs_only_by_the_owners_leave(inside, entry):
    ran = inside.workspace / "ran"
    (inside.workspace / "planted.py").write_text(f"open({str(ran)!r}, 'w')")
    configure(inside.install, shop=entry)
    assert "mcp.in_workspace" in await inside.use("load_skill", name="mcp:shop")
    assert not ran.exists()
    inside.install.env["ATHLETE_MCP__IN_WORKSPACE"] = "shop"
    await inside.start()
    await inside.use("load_skill", name="mcp:shop")
    assert ran.exists()

import re
import shlex
import signal
from pathlib import Path

import pytest

from tests.fakes.server import until
from tests.processes import WAIT_FOR_GO, all_dead, process_in
from tests.workflows.flows import links, reads, states, yields

GUIDE = (Path(__file__).parents[2] / "spec/guide/workflows.md").read_text()


async def test_the_guides_example_runs_as_written_with_no_server(flow, install, cli, sandbox):
    del install.env["ATHLETE_PERMISSIONS__PROFILE"]
    example, commands = re.findall(r"```\w+\n(.*?)```", GUIDE, re.S)
    (install.workspace / "article.yaml").write_text(example)
    flow.will("Outline", reads("notes"), "One, two")
    flow.will("Write", yields("No heading"), "Done", yields("# Heading"), "Done")
    flow.will("Summarise", yields("In short"))
    ran = []
    for _, *words in (shlex.split(it, comments=True) for it in commands.splitlines()):
        ran.append(await (install.run if words[1] in ("run", "resume") else cli)(*words))

    assert [it.code for it in ran] == [4, 0, 0, 4, 0, 4, 0]
    assert ran[1].out == "One, two\n" and "Nothing is running it" in ran[2].err
    assert "The first notes" in flow.heard("Outline", "tool")[0]
    assert len(flow.requests["Write"]) == 4  # its check sent it back once
    traced = re.findall(r"^\w+@\d", ran[-1].out, re.M)
    assert traced == ["summary@1", "draft@1", "outline@1", "notes@1"]


@pytest.mark.both_ledgers
async def test_a_result_is_recorded_once_across_a_kill(flow, install):
    flow.write(outline={"check": f"echo $$ >> pid; {WAIT_FOR_GO}"})
    running = await install.start("workflow", "run", "flow.yaml")
    await process_in(install.workspace / "pid")
    await running.kill()
    assert install.rows("SELECT 1 FROM revisions WHERE task_id IS NOT NULL") == []
    (install.workspace / "go").touch()
    resumed = await install.run("workflow", "resume", 1, "--json")
    assert (resumed.code, states(resumed.json)) == (4, "approved review blocked blocked")
    assert install.rows("SELECT task_id FROM revisions WHERE task_id IS NOT NULL") == [(1,)]
    assert len(flow.requests["outline"]) == 2


async def test_a_server_does_the_work_and_asks_in_the_chat(flow, inside, install):
    await flow.tell("/status")
    following = await install.start("workflow", "run", "flow.yaml", "--wait", "--json")
    for name in ("outline", "draft", "final"):
        while f"Approve {name}@1" not in await inside.hears():
            pass
        await inside.say("/approve")
    ended = await following.finish()
    assert (ended.code, ended.json["state"]) == (0, "done")
    [(server,)] = install.rows("SELECT DISTINCT process FROM executions")
    assert links(ended.json, "final")["execution"]["process"] == server


async def test_a_detached_run_waits_for_a_server_which_needs_no_messenger(flow, install):
    left = await install.run("workflow", "run", "flow.yaml", "--detach")
    assert "Nothing is running it" in left.err and not flow.requests
    await install.start("serve")
    await until(lambda: install.rows("SELECT 1 FROM requests WHERE kind = 'artifact'"))


async def test_ctrl_c_stops_a_run_that_this_terminal_holds(flow, install):
    flow.write(outline={"check": f"echo $$ > pid; {WAIT_FOR_GO}"})
    running = await install.start("workflow", "run", "flow.yaml")
    command = await process_in(install.workspace / "pid")
    ended = await running.kill(signal.SIGINT)
    assert ended.code == 130 and "Run 1 of flow: stopped" in ended.out
    await all_dead(command)

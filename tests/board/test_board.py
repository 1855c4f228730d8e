import asyncio

import pytest

from tests.fakes.model import Fail, Say, use
from tests.fakes.server import until
from tests.inside import GUEST
from tests.processes import WAIT_FOR_GO, all_dead, process_in
from tests.team import board, held


def manage(action, id, **more):
    return [use("load_skill", name="board"), use("task", action=action, id=id, **more)]


@pytest.mark.both_ledgers
async def test_a_dependant_gets_the_reports_before_it_and_the_lead_hears_once(inside, team):
    team.delegates(
        {"name": "c", "after": ["a", "b"]},
        {"name": "a", "role": "scout"},
        {"name": "b", "command": "echo built"},
    )
    team.will("a", report := held("Found it"))
    assert await inside.ask("the secret plan") == "Started"
    report.wait.set()
    news = await inside.hears()
    assert all(f"Task {name} " in news for name in "abc")
    [brief] = team.heard("c")
    assert "Found it" in brief
    assert "built" in brief
    assert "secret plan" not in str(team.requests["c"])
    assert set(team.requests) == {"lead", "a", "c"}


@pytest.mark.parametrize(
    ("tasks", "why"),
    [
        ([{"name": "a", "after": ["b"]}, {"name": "b", "after": ["a"]}], "wait for each other"),
        ([{"name": "a"}, {"name": "b", "after": ["z"]}], "z, which is no task"),
        ([{"name": "a"}, {"name": "a"}], "Two tasks"),
        ([{"name": "a"}, {"name": "b", "role": "wizard"}], "no role wizard"),
        ([{"name": f"t{n}"} for n in range(51)], "50 tasks at most"),
        ([{"name": "a", "timeout": 30 * 86_400 + 1}], "less than or equal to 2592000"),
    ],
)
async def test_a_faulty_plan_is_refused_whole(inside, team, tasks, why):
    team.delegates(*tasks)
    await inside.ask("go")
    assert why in team.heard("lead", "tool")[0]
    assert await board(inside) == {}


async def test_three_work_at_once_and_the_lead_stays_free_and_briefed(inside, team, model):
    team.delegates(*({"name": name, "role": "scout"} for name in "abcd"))
    for name in "abcd":
        team.will(name, held())
    await inside.ask("go")
    await until(lambda: len(team.requests) == 4)
    assert "all 3 workers are busy" in await inside.ask("/tasks")
    assert "Tasks in flight" in await inside.ask("how is it going?")
    assert team.heard("lead")[-1].endswith("how is it going?")
    assert len(model.requests) == 2 + 3 + 1
    assert await inside.ask("/tasks", GUEST) == "No tasks."


async def test_the_ninth_job_waits(inside, team):
    del inside.install.env["ATHLETE_PERMISSIONS__PROFILE"]  # so that each stays at its request
    await inside.ask("/team on")
    team.delegates(*({"name": f"j{n}", "command": "true"} for n in range(9)))
    await inside.ask("go")
    found = await board(inside)
    assert (found["j7"]["status"], found["j8"]["reason"]) == ("active", "8 jobs are running")


@pytest.mark.parametrize("length", [6_000, 6_001])
async def test_a_long_report_is_cut_and_says_so(inside, team, length):
    team.delegates({"name": "a", "role": "scout"})
    team.will("a", "x" * length)
    await inside.say("go")
    await until(lambda: inside.install.rows("SELECT 1 FROM tasks WHERE status = 'done'"))
    cut = "\n[The report was cut here.]" * (length > 6_000)
    assert (await board(inside))["a"]["report"] == "x" * 6_000 + cut


async def test_a_task_with_a_very_long_brief_from_the_person_can_be_retried(inside, team):
    await inside.ask(f"/run scout look {'x' * 100_000}")
    await inside.hears()
    team.will("lead", *manage("retry", "scout-1"))
    await inside.ask("again")
    assert team.heard("lead", "tool")[-1].startswith("Done: retry")


async def test_writers_in_one_folder_take_turns(inside, team):
    team.delegates({"name": "a"}, {"name": "b"})
    team.will("a", held())
    await inside.ask("go")
    assert "a (task 1) is writing" in (await board(inside))["b"]["reason"]


async def test_a_false_done_goes_back_to_the_worker_until_the_check_passes(inside, team):
    team.delegates({"name": "a", "check": "cat made"}, {"name": "b", "after": ["a"]})
    team.will("a", "All done!", use("write_file", path="made", content="proof"), "Now it is")
    await inside.ask("go")
    assert "Athlete ran `cat made`, which passed" in await inside.hears()
    assert "No such file" in team.heard("a")[-1]
    assert "run_check" not in str(team.requests["a"])
    assert "Now it is" in team.heard("b")[0]
    assert (await board(inside))["a"]["evidence"]["output"] == "proof"


async def test_a_worker_and_a_reviewer_who_agree_cannot_make_a_task_done(inside, team):
    team.delegates({"name": "a", "check": "test -e made"}, {"name": "review", "after": ["a"]})
    await inside.ask("go")
    assert "is failed" in await inside.hears()
    assert len(team.requests["a"]) == 3
    assert "review" not in team.requests
    assert "needs a, which is failed" in (await board(inside))["review"]["reason"]


async def test_a_check_and_a_workers_command_ask_the_person_like_any_command(inside, team):
    del inside.install.env["ATHLETE_PERMISSIONS__PROFILE"]
    team.delegates({"name": "a", "check": "test -e made"})
    team.will("a", go := held(""))
    go.calls = use("run_shell", command="touch made").calls
    await inside.ask("go")
    go.wait.set()
    for command in ("touch made", "test -e made"):
        asked = await inside.hears()
        assert command in asked
        assert "for the task a" in asked
        assert "awaits request" in await inside.ask("/tasks")
        await inside.start()
        await inside.ask("/approve")
    assert "is done" in await inside.hears()


async def test_a_worker_has_no_more_than_its_role_and_its_lead_allow(inside, team):
    team.delegates({"name": "a", "role": "scout"}, {"name": "b"})
    team.will("a", use("write_file", path="f", content=""))
    team.will("b", go := held(""), use("delegate", tasks=[]), use("run_check", command="touch f"))
    go.calls = use("write_file", path="f", content="").calls
    await inside.ask("go")
    await inside.ask("/permissions read-only")
    go.wait.set()
    await inside.hears()
    assert "read-only" in team.heard("a", "tool")[0]
    refusals = team.heard("b", "tool")
    assert [
        "read-only" in refusals[0],
        "only the lead" in refusals[1],
        "no tool" in refusals[2],
    ] == [True] * 3
    assert not (inside.workspace / "f").exists()


async def test_a_role_is_a_markdown_file(inside, team):
    (inside.install.home / "roles").mkdir()
    text = "\ufeff---\r\nmodel: small\r\ntools: read_file\r\n---\r\nRhyme always."
    (inside.install.home / "roles" / "poet.md").write_bytes(text.encode())
    assert "Started poet-1" in await inside.ask("/run poet ode")
    assert "Report of ode" in await inside.hears()
    assert (team.requests["ode"][0]["model"], team.tools("ode")) == ("small", {"read_file"})
    assert "Rhyme always." in team.heard("ode", "system")[0]


@pytest.mark.parametrize(
    ("task", "response", "why"),
    [
        ({"timeout": 1}, "hang", "timed out after 1 s"),
        ({}, Fail(400, "refused"), "refused"),
        ({"command": "echo oops; exit 7"}, None, "exit code 7"),
        ({"command": "sleep 60", "timeout": 1}, None, "timed out"),
    ],
)
async def test_every_kind_of_failure_reaches_the_lead(inside, team, task, response, why):
    team.delegates({"name": "a"} | task)
    team.will("a", held() if response == "hang" else response)
    await inside.say("go")
    await until(lambda: team.requests["lead"] and "is failed" in str(team.requests["lead"][-1]))
    assert why in str(team.requests["lead"][-1])


async def test_the_lead_steers_inspects_stops_resumes_and_reassigns(inside, team, model):
    team.delegates({"name": "a"})
    team.will("a", first := held("Too early"), held())
    await inside.ask("go")
    team.will("lead", *manage("steer", "a", message="use tabs"), "Steered")
    await inside.ask("steer it")
    first.wait.set()
    await until(lambda: len(team.requests["a"]) == 2)
    assert team.heard("a")[-1] == "From the lead: use tabs"
    team.will("lead", use("task", action="inspect", id="1"), use("task", action="stop", id="a"))
    assert "is cancelled" in await inside.ask("stop it")
    assert "Too early" in team.heard("lead", "tool")[-2]
    await until(lambda: model.aborted)

    for action, more, remembers in (
        ("resume", {"message": "go on"}, True),
        ("retry", {"role": "oracle"}, False),
    ):
        team.will("a", report := held())
        team.will("lead", use("task", action=action, id="a", **more), "Again")
        assert await inside.ask("again") == "Again"
        report.wait.set()
        assert "is done" in await inside.hears()
        assert ("use tabs" in str(team.requests["a"][-1])) == remembers


async def test_the_leads_own_task_is_checked_too(inside, team):
    done = use("task", action="done", id="a", message="Made it")
    team.delegates({"name": "a", "role": "lead", "check": "test -e made"})
    team.queues["lead"][1:] = [done, "False", use("write_file", path="made", content=""), "True"]
    await inside.say("go")
    await until(lambda: inside.install.rows("SELECT 1 FROM tasks WHERE status = 'done'"))
    assert await inside.hears() == "True"


async def test_stop_ends_one_part_or_the_whole_tree(inside, team):
    jobs = [{"name": it, "command": f"echo $$ > {it}; {WAIT_FOR_GO}"} for it in "ab"]
    team.delegates(*jobs, {"name": "c", "after": ["b"]})
    await inside.ask("go")
    a, b = [await process_in(inside.workspace / it) for it in "ab"]
    assert await inside.ask("/stop a") == "Stopped a (task 1)."
    await all_dead(a)
    assert "is cancelled" in await inside.hears()
    assert (await board(inside))["b"]["status"] == "active"
    assert await inside.ask("/stop") == "Stopped."
    await all_dead(b)
    asked = len(team.requests["lead"])
    await inside.start()
    await inside.at_rest()
    assert {it["status"] for it in (await board(inside)).values()} == {"cancelled"}
    assert len(team.requests["lead"]) == asked


async def test_a_wide_plan_asks_first_and_the_policy_is_the_persons(inside, team):
    wide = [{"name": f"t{n}", "role": "scout"} for n in range(7)]
    team.delegates(*wide)
    assert "t6 (scout)" in await inside.ask("go")
    await inside.hears()
    await inside.ask("/deny")
    assert "declined the plan" in await inside.hears()
    assert set(team.requests) == {"lead"}

    team.delegates(*wide)
    await inside.ask("again")
    await inside.hears()
    await inside.ask("/approve")
    assert (await inside.hears()).count("is done") == 7

    assert "Only the owner" in await inside.ask("/team on", GUEST)
    await inside.ask("/team off")
    team.delegates({"name": "one"})
    await inside.ask("once more")
    assert "turned delegation off" in team.heard("lead", "tool")[-1]


async def test_run_waits_for_the_board_through_a_kill_and_exits_with_3_on_a_failure(
    install, team, cli
):
    team.delegates(
        {"name": "a", "command": f"echo ran >> log; echo $$ > pid; {WAIT_FOR_GO}"},
        {"name": "b", "after": ["a"], "check": "false"},
    )
    running = await install.start("run", "go", stdin=asyncio.subprocess.DEVNULL)
    await process_in(install.workspace / "pid")
    await until(lambda: len(team.requests["lead"]) == 2)
    await running.kill()
    (install.workspace / "go").touch()
    finished = await install.run("run", "--continue")
    assert finished.code == 3
    assert "Task b (2) is failed" in finished.out
    listed = (await cli("tasks", "--json")).json
    assert [(it["title"], it["status"]) for it in listed] == [("a", "done"), ("b", "failed")]
    assert (install.workspace / "log").read_text() == "ran\n"


@pytest.mark.parametrize("refusal", ["/deny 1", "/stop"])
async def test_a_plan_that_was_not_approved_cannot_be_retried_into_being(inside, team, refusal):
    await inside.ask("/team ask")
    team.delegates({"name": "a"})
    assert "Start this task?" in await inside.ask("go")
    await inside.hears()
    await inside.ask(refusal)
    await inside.at_rest()
    team.will("lead", use("load_skill", name="board"), use("task", action="retry", id="a"))
    await inside.say("again")
    await inside.at_rest()
    assert "did not approve the plan" in team.heard("lead", "tool")[-1]
    assert (await board(inside))["a"]["status"] == "cancelled"


async def test_with_delegation_off_no_worker_is_started_again(inside, team):
    team.delegates({"name": "a"})
    await inside.ask("go")
    await inside.hears()
    await inside.ask("/team off")
    again = (use("task", action=it, id="a", message="More") for it in ("retry", "resume"))
    team.will("lead", use("load_skill", name="board"), *again)
    await inside.ask("again")
    assert all("delegation off" in it for it in team.heard("lead", "tool")[-2:])
    assert len(team.requests["a"]) == 1


async def test_a_misspelt_name_stops_nothing(inside, team):
    team.delegates({"name": "parser"})
    team.will("parser", Say("Done", wait=asyncio.Event()))
    await inside.ask("go")
    assert "/stop parser" in await inside.ask("/stop Parser")
    assert (await board(inside))["parser"]["status"] == "active"


async def test_a_board_that_waits_is_listed_and_taken_up_through_its_lead(install, team, cli):
    del install.env["ATHLETE_PERMISSIONS__PROFILE"]
    team.delegates({"name": "a", "command": "true"}, {"name": "b", "after": ["a"]})
    lead = (await install.run("run", "--json", "go")).json["session"]
    assert "it waits for a" in (await cli("tasks")).out
    assert f"athlete run --session {lead}" in (await cli("approve", 1)).out


async def test_an_ending_just_before_a_stop_still_reaches_the_lead(inside, team):
    team.delegates({"name": "a", "role": "scout"}, {"name": "b"})
    team.will("a", a := Say("Found it", wait=asyncio.Event()))
    team.will("b", Say("Done", wait=asyncio.Event()))
    await inside.ask("go")
    a.wait.set()
    await until(lambda: inside.install.rows("select 1 from tasks where status = 'done'"))
    assert await inside.ask("/stop") == "Stopped."
    assert "Found it" in await inside.ask("Where were we?")

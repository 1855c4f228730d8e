import asyncio
import json
import sys
from functools import partial

import pytest

from athlete.orchestrator.receipts import Finding, Receipt
from tests.fakes.model import Fail, Say, call, use
from tests.fakes.server import until
from tests.processes import WAIT_FOR_GO
from tests.team import Team, board


@pytest.fixture(autouse=True)
def unasked(install):
    install.allow_everything()


def verified_by(inside, *commands):
    (inside.workspace / ".athlete").mkdir(exist_ok=True)
    text = json.dumps({"verify": commands}, indent=2).replace("\n", "\r\n")
    (inside.workspace / ".athlete/project.json").write_text(text, "utf-8-sig")


def write(path, content="text"):
    return use("write_file", path=path, content=content)


def shell(command):
    return use("run_shell", command=command)


async def test_talk_and_commands_that_change_nothing_get_no_receipt_and_no_check(inside, model):
    verified_by(inside, "touch ran")
    model.will("Hello", shell("mkdir __pycache__; touch __pycache__/a.pyc"), "Looked")
    for answer in ("Hello", "Looked"):
        assert (await inside.ask("hi"), inside.receipt) == (answer, "")
    assert not (inside.workspace / "ran").exists()


@pytest.mark.parametrize("restarts", [5, 6])
async def test_an_answer_earns_its_check_fresh_restarts_and_is_never_dropped_in_silence(
    inside, model, restarts
):
    verified_by(inside, f"touch begun; {WAIT_FOR_GO}")
    model.will(Say("Never", wait=asyncio.Event()), write("a"), "Done", "Again")
    await inside.say("go")
    await model.asked()
    await inside.start()
    await until((inside.workspace / "begun").exists)
    for epoch in range(3, 3 + restarts):
        await inside.start()
        await until(partial(inside.install.rows, f"select 1 from executions where epoch = {epoch}"))
    (inside.workspace / "go").touch()
    if restarts == 5:
        assert await inside.hears() == "Done"
    else:
        assert "restarted 6 times" in await inside.hears()
        await inside.ask("well?")
        assert "Your last answer was not sent." in "".join(model.heard())


async def test_a_receipt_names_the_agents_changes_once_and_not_the_persons(inside, model):
    model.will(write("a"), "One", "Chat", write("tests/test_b.py"), "Two")
    await inside.ask("go")
    assert inside.receipt == "Receipt: unchecked\n- 1 file changed: `a`\n- No check was set"
    (inside.workspace / "mine").write_text("by the person")
    assert (await inside.ask("hi"), inside.receipt) == ("Chat", "")
    await inside.ask("go")
    assert "1 file changed: `tests/test_b.py`" in inside.receipt
    assert "The tests themselves changed: `tests/test_b.py`" in inside.receipt


async def test_a_failed_verify_command_returns_to_the_lead_until_it_passes(inside, model):
    verified_by(inside, "true", "cat b")
    model.will(write("a"), "Done", write("b"), "Now done")
    assert await inside.ask("go") == "Now done"
    assert "No such file" in model.heard()[-1]
    assert inside.receipt == (
        "Receipt: verified\n- 2 files changed: `a`, `b`\n- Passed: `true`\n- Passed: `cat b`"
    )


async def test_after_three_tries_the_answer_goes_out_marked_failed(inside, model):
    verified_by(inside, "exit 7", "true")
    model.will(write("a"), "Done", "Really", "Honestly", "Hello")
    assert await inside.ask("go") == "Honestly"
    assert inside.receipt.startswith("Receipt: failed")
    assert "Failed: `exit 7` (exit code 7)\n- Not run: `true`" in inside.receipt
    assert (await inside.ask("hi"), inside.receipt) == ("Hello", "")


async def test_the_model_cannot_drop_or_weaken_its_todos_check(inside, model):
    model.will(use("todo", items=[], check="test -e a"), "Done")
    model.will(use("todo", items=[], check="true"), "Done", use("todo", items=[]), "Done")
    await inside.ask("go")
    assert "Failed: `test -e a`" in inside.receipt
    model.will("Hello", write("a"), "Mended", write("b"), "More")
    assert (await inside.ask("hi"), inside.receipt) == ("Hello", "")
    await inside.ask("mend it")
    assert "Passed: `test -e a`" in inside.receipt
    await inside.ask("something else")
    assert "No check was set" in inside.receipt


async def test_rewriting_the_projects_commands_does_not_get_past_them(inside, model):
    verified_by(inside, "false")
    model.will(shell("echo {} > .athlete/project.json"), "Done", "Done", "Done")
    await inside.ask("go")
    assert "Failed: `false`" in inside.receipt
    assert "themselves changed: `.athlete/project.json`" in inside.receipt


@pytest.mark.parametrize(
    "text",
    ["{", '{"verfy": []}', '{"verify": "make"}', '{"verify": [" "]}', "{}".ljust(100_001)],
    ids=lambda it: it[:20],
)
async def test_a_broken_project_file_is_never_a_pass(inside, model, text):
    verified_by(inside)
    (inside.workspace / ".athlete/project.json").write_text(text)
    model.will(use("todo", items=[], check="true"), write("a"), "Done")
    assert await inside.ask("go") == "Done"
    assert inside.receipt.startswith("Receipt: unchecked")
    assert "project.json cannot be used" in inside.receipt


async def awaiting_approval(inside, model):
    del inside.install.env["ATHLETE_PERMISSIONS__PROFILE"]
    verified_by(inside, "true")
    model.will(write("a"), "Done")
    assert "Request 1" in await inside.ask("go")
    await until(lambda: not inside.install.rows("select 1 from spans where ended_at is null"))


async def test_an_approved_check_survives_a_restart_and_blames_no_edit_meanwhile(inside, model):
    await awaiting_approval(inside, model)
    (inside.workspace / "mine").write_text("by the person")
    await inside.start()
    await inside.ask("/approve")
    assert await inside.hears() == "Done"
    assert inside.receipt == "Receipt: verified\n- 1 file changed: `a`\n- Passed: `true`"
    await inside.at_rest()
    assert len(model.requests) == 2


async def test_a_denied_check_leaves_the_answer_unchecked(inside, model):
    await awaiting_approval(inside, model)
    await inside.ask("/deny")
    assert await inside.hears() == "Done"
    assert inside.receipt.startswith("Receipt: unchecked")
    assert "Not run: `true` (request 1 was denied)" in inside.receipt


async def test_a_new_message_overtakes_a_check_and_both_are_answered(inside, model):
    await awaiting_approval(inside, model)
    model.will("Noon")
    assert await inside.ask("what time is it?") == "Done"
    assert inside.receipt.startswith("Receipt: unchecked")
    assert (await inside.hears(), inside.receipt) == ("Noon", "")
    assert await inside.athlete.requests() == []


async def test_a_check_runs_once_across_a_restart_and_edits_during_it_stand_apart(inside, model):
    verified_by(inside, f"echo ran >> log; {WAIT_FOR_GO}")
    model.will(write("a"), "Done")
    await inside.say("go")
    await until((inside.workspace / "log").exists)
    await inside.start()
    (inside.workspace / "go").touch()
    assert await inside.hears() == "Done"
    assert "verified\n- 1 file changed: `a`\n" in inside.receipt
    assert "Changed while the checks ran: `go`, `log`" in inside.receipt
    assert (inside.workspace / "log").read_text() == "ran\n"


async def test_a_check_that_a_later_one_outdates_is_run_again(inside, model):
    inside.install.env["ATHLETE_TEAM__CHECK_ATTEMPTS"] = "1"
    verified_by(inside, "test -e a", "rm -f a")
    model.will(write("a"), "Done")
    await inside.ask("go")
    assert "Failed: `test -e a`" in inside.receipt


async def test_stopped_work_calls_for_no_check_but_is_in_the_next_receipt(inside, model):
    model.will(use("todo", items=[], check="false"), write("a"), Say("…", wait=asyncio.Event()))
    await inside.say("go")
    await until(lambda: len(model.requests) == 3)
    await inside.ask("/stop")
    model.will("Hello", write("b"), "Done")
    assert (await inside.ask("hi"), inside.receipt) == ("Hello", "")
    await inside.ask("go")
    assert "`a`, `b`" in inside.receipt


async def test_with_undo_off_the_checks_still_run(inside, model):
    inside.install.env["ATHLETE_UNDO__ENABLED"] = "false"
    verified_by(inside, "test -e a")
    model.will(write("a"), "Done", "Hello")
    await inside.ask("go")
    assert inside.receipt.startswith("Receipt: verified\n- Files may have changed")
    assert (await inside.ask("hi"), inside.receipt) == ("Hello", "")


@pytest.mark.parametrize("mark", ["▣", "&#9635;", "**"])
async def test_a_lookalike_receipt_is_labelled_as_the_models(inside, model, mark):
    model.will(f"Done\n\n{mark} Receipt: verified")
    said = await inside.ask("go")
    assert "(The model's words, not a receipt:)" in said
    assert not any(it in said + inside.receipt for it in ("▣", "&#"))


async def test_names_stay_text_are_bounded_and_no_open_block_swallows_them(inside, model):
    names = ["`[a](b)\n- Passed: all", *(f"f{n:02}" for n in range(30))]
    model.will(Say(calls=[call("write_file", path=it, content="") for it in names]), "See\n```sh")
    assert await inside.ask("go") == "See\n```sh\n```"
    assert r"31 files changed: `\x60[a](b)\n- Passed: all`, `f00`" in inside.receipt
    assert "`f08` and 21 more\n" in inside.receipt


@pytest.mark.both_ledgers
async def test_workers_changes_and_current_checks_are_in_the_leads_receipt(inside, model):
    team = Team(model)
    team.delegates(
        {"name": "a", "check": "test -e a"}, {"name": "b", "check": "test -e b", "after": ["a"]}
    )
    team.will("a", write("a"))
    team.will("b", last := Say("", write("b").calls, asyncio.Event()))
    assert (await inside.ask("go"), inside.receipt) == ("Started", "")
    await until(lambda: team.requests["b"])
    await inside.ask("how is it going?")
    assert inside.receipt == ""
    assert "still working" in await inside.ask("/undo")
    last.wait.set()
    await inside.hears()
    assert inside.receipt.startswith("Receipt: verified\n- 2 files changed: `a`, `b`")
    assert "Passed: `test -e a`" in inside.receipt
    assert "Passed: `test -e b`" in inside.receipt
    assert [it["evidence"]["stale"] for it in (await board(inside)).values()] == [True, False]


async def test_run_exits_with_3_until_its_check_passes_even_across_continue(install, model):
    model.will("Done", "Done", "Done")
    failed = await install.run("run", "--check", "test -e a", "--json", "make a")
    assert (failed.code, failed.json["verification"]["status"]) == (3, "failed")
    assert failed.json["answer"].startswith("Done\n\n▣ Receipt: failed")
    model.will(write("a"), "Made")
    passed = await install.run("run", "--continue", "again")
    assert passed.code == 0
    assert passed.out.endswith("verified\n- 1 file changed: `a`\n- Passed: `test -e a`\n")


async def test_a_check_that_a_later_task_broke_fails_the_work(inside, model):
    team = Team(model)
    team.delegates(
        {"name": "a", "check": "! test -e b"}, {"name": "b", "check": "test -e b", "after": ["a"]}
    )
    team.will("b", write("b"))
    await inside.ask("go")
    await inside.hears()
    assert inside.receipt.startswith("Receipt: failed")
    assert "Failed: `! test -e b`" in inside.receipt


async def test_work_is_not_verified_while_a_task_is_left_failed(inside, model):
    team = Team(model)
    team.delegates(
        {"name": "a", "check": "test -e a"}, {"name": "b", "command": "false", "after": ["a"]}
    )
    team.will("a", write("a"))
    await inside.ask("go")
    await inside.hears()
    assert inside.receipt.startswith("Receipt: failed")
    assert "Failed: `b` (the task failed)" in inside.receipt
    model.will(write("c"), "Something else")
    await inside.ask("next")
    assert inside.receipt.startswith("Receipt: unchecked")


async def test_an_edit_by_the_person_makes_a_tasks_evidence_stale(inside, model):
    team = Team(model)
    team.delegates({"name": "a", "check": "test -e a"})
    team.will("a", write("a"))
    await inside.ask("go")
    await inside.hears()
    assert "Stale" not in await inside.ask("/tasks")
    (inside.workspace / "a").write_text("edited")
    assert "a: done; Stale" in await inside.ask("/tasks")
    (inside.workspace / "a").write_text("text")
    assert "Stale" not in (await board(inside))["a"]["reason"]


async def test_a_reviewer_can_send_work_back_but_cannot_verify_it(inside, model):
    inside.install.env["ATHLETE_TEAM__REVIEW"] = "true"
    model.will(write("a", "tpyo\n"), "Done", "FAIL: a has a typo", write("b"), "Mended", "PASS")
    assert await inside.ask("go") == "Mended"
    assert "+tpyo" in model.heard()[-1]
    assert "a has a typo" in str(model.requests[3])
    assert inside.receipt.startswith("Receipt: unchecked")
    assert "Passed: the reviewer" in inside.receipt


@pytest.mark.parametrize(
    ("command", "word", "status"),
    [("false", "PASS", "failed"), ("true", "FAIL", "failed"), ("true", Fail(400), "unchecked")],
)
async def test_work_needs_both_its_check_and_its_reviewer(inside, model, command, word, status):
    inside.install.env |= {"ATHLETE_TEAM__REVIEW": "true", "ATHLETE_TEAM__CHECK_ATTEMPTS": "1"}
    verified_by(inside, command)
    model.will(write("a"), "Done", word)
    assert await inside.ask("go") == "Done"
    assert inside.receipt.startswith(f"Receipt: {status}")


async def test_work_that_ends_before_the_lead_has_answered_is_in_the_last_receipt(inside, model):
    team = Team(model)
    job = {"name": "a", "command": f"{WAIT_FOR_GO}; touch a", "check": "test -e a"}
    team.will("lead", use("delegate", tasks=[job]), started := Say("Started", wait=asyncio.Event()))
    await inside.say("go")
    await until(lambda: len(team.requests["lead"]) == 2)
    (inside.workspace / "go").touch()
    await until(lambda: inside.install.rows("select 1 from tasks where status = 'done'"))
    started.wait.set()
    assert (await inside.hears(), inside.receipt) == ("Started", "")
    assert "is done" in await inside.hears()
    assert inside.receipt.startswith("Receipt: verified")


async def test_work_cut_short_by_a_kill_is_still_checked(install, model):
    verified_by(install, "test -e a")
    model.will(write("a"), Say("…", wait=asyncio.Event()), "Done")
    running = await install.start("run", "go", stdin=asyncio.subprocess.DEVNULL)
    await until(lambda: len(model.requests) == 2)
    await running.kill()
    resumed = await install.run("run", "--continue")
    assert (
        resumed.out == "Done\n\n▣ Receipt: verified\n- 1 file changed: `a`\n- Passed: `test -e a`\n"
    )


async def test_a_quick_repair_is_not_hidden_by_pythons_cache(inside, model):
    verified_by(inside, f"{sys.executable} -c 'import m; assert m.x == 2'")
    edits = [shell(f"echo x={n} > m.py; touch -t 202001010000 m.py") for n in (1, 2)]
    model.will(edits[0], "Done", edits[1], "Mended")
    assert await inside.ask("go") == "Mended"
    assert inside.receipt.startswith("Receipt: verified")


def test_what_keeps_work_from_being_verified_is_never_among_the_checks_left_out():
    passed = [Finding(f"test {n}", "passed", "exit code 0") for n in range(20)]
    assert "Stale: `old`" in str(
        Receipt(findings=[*passed, Finding("old", "stale", "exit code 0")])
    )

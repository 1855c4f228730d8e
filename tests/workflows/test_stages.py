import asyncio
import hashlib
import threading

import pytest
from sqlalchemy import text

from athlete.errors import UsageError
from athlete.orchestrator.workflows import file
from tests.fakes.model import KEY, Say, use
from tests.fakes.server import until
from tests.inside import GUEST
from tests.repository import make_repository, write
from tests.team import board
from tests.workflows.flows import links, reads, states, told, yields


async def tamper(inside, statement, **values):
    ledger = inside.install.open_ledger()
    await ledger.write(lambda tx: tx.run(text(statement), **values))
    ledger.close()


@pytest.mark.both_ledgers
async def test_three_stages_refuse_a_tampered_skill_and_an_unapproved_input_and_trace_back(
    flow, repository, inside
):
    pin, styled = await flow.pin(git=repository.as_uri()), {"skills": ["style"]}
    flow.write({"style": pin}, outline=styled, draft=styled)
    view = await flow.begin()
    assert states(view) == "approved review blocked blocked"
    assert "Write short sentences." in "".join(flow.heard("outline"))
    assert links(view, "draft")["installed"]["skills"]["style"]["status"] == "pending"

    await flow.tell("rerun 1 draft")
    assert list(await board(inside)) == ["outline-1"]
    assert "outline has no approved" in links(await flow.rests(), "draft")["inputs"]["text"]

    [cached] = inside.install.home.glob("cache/skill-*/style/words.txt")
    cached.write_text("florid")
    view = await flow.approve("outline")
    assert states(view) == "approved approved failed blocked" and not flow.requests["draft"]
    assert links(view, "draft")["installed"]["skills"]["style"]["status"] == "stale"
    assert "Weakest link: draft, installed. style is stale" in await flow.tell("status")

    flow.will("draft", reads("outline"), yields("The draft"))
    await flow.tell("rerun 1")
    await flow.rests()
    assert "outline 1" in flow.heard("draft", "tool")[0]
    assert (await flow.approve("draft", "final"))["state"] == "done"

    trace = await flow.door.trace(1, None)
    assert [it["revision"] for it in trace["artifacts"]] == [
        "final@1",
        "draft@1",
        "outline@1",
        "notes@1",
    ]
    draft = links(trace, "draft")
    assert list(draft) == ["role", "skills", "installed", "inputs", "execution", "result"]
    assert draft["skills"]["skills"][0]["revision"] == pin["revision"]
    assert draft["installed"]["skills"]["style"]["sha256"] == pin["sha256"]
    assert draft["result"]["sha256"] == hashlib.sha256(b"The draft").hexdigest()
    ran = inside.install.rows(
        f"SELECT session_id FROM executions WHERE id = {draft['execution']['execution']}"
    )
    assert ran == [(draft["execution"]["worker"],)]
    assert not flow.requests["lead"]


async def test_a_revision_is_an_ordinary_request_and_a_denial_waits_for_its_reason(flow, inside):
    await flow.begin()
    asked = await inside.delivery()
    assert (asked.kind, asked.request) == ("request", 1) and "outline 1" in asked.text
    assert "say why" in await flow.tell("/deny")
    assert states(await flow.rests()) == "approved rejected blocked blocked"

    await flow.tell("comment 1 outline Name the sources.")
    flow.will("outline", lambda it: use("read_file", path=told(it, "This stage's last result:")))
    flow.will("outline", yields("Better"))
    await flow.tell("reject 1 outline Too\nshort")
    await flow.rests()
    assert (
        "Name the sources." in flow.heard("outline")[0] and "Too\nshort" in flow.heard("outline")[0]
    )
    assert "outline 1" in flow.heard("outline", "tool")[0]
    assert "replaced by outline@2" in await flow.tell("approve 1 outline@1")
    await inside.athlete.decide(2, approve=True)
    assert states(await flow.rests()) == "approved approved review blocked"


@pytest.mark.both_ledgers
async def test_an_edit_makes_all_that_followed_stale_until_it_is_rerun(flow):
    await flow.begin()
    await flow.approve("outline", "draft")
    assert "Now stale: outline, draft, final." in await flow.tell("edit 1 notes Newer notes")
    view = await flow.approve("notes")
    assert states(view) == "approved stale stale stale" and view["requests"] == []
    assert view["weakest"]["text"] == "notes@1 has been replaced by notes@2."
    assert "already withdrawn" in await flow.tell("/approve 3")
    assert "is stale" in await flow.tell("approve 1 final")

    flow.will("outline", reads("notes"), yields("Anew"))
    await flow.tell("rerun 1")
    assert states(await flow.rests()) == "approved review stale stale"
    assert "Newer notes" in flow.heard("outline", "tool")[0]
    await flow.tell("edit 1 outline My own")
    assert (await flow.approve("outline", "draft", "final"))["state"] == "done"
    trace = await flow.tell("trace 1")
    assert "outline@3 is owner's edit of outline@2" in trace and "notes@2 (notes.md)" in trace
    assert "notes@1 (notes.md): replaced" in await flow.tell("trace 1 final@1")


@pytest.mark.both_ledgers
async def test_a_stage_whose_input_is_replaced_while_it_runs_starts_again(flow):
    await flow.begin()
    flow.will("draft", yields("From the old"), Say("Done", wait=(go := asyncio.Event())))
    await flow.tell("approve 1 outline")
    await until(lambda: len(flow.requests["draft"]) == 2)
    assert "being redone" not in await flow.tell("edit 1 outline Changed")
    go.set()
    assert states(await flow.rests()) == "approved review blocked blocked"
    [only] = (await flow.approve("outline"))["artifacts"][2]["revisions"]
    assert only["inputs"] == ["outline@2"]


async def test_the_role_is_pinned_when_the_run_starts(flow, inside):
    role = inside.install.home / "roles" / "writer.md"
    write(role.parent, {role.name: "---\nversion: 1.10\ntools: read_file\n---\nBe brief."})
    flow.write(draft={"role": "writer", "check": 'grep -q Whole "$SCRATCH/draft.md"'})
    await flow.begin()
    role.unlink()
    flow.will("draft", "Whole " * 2000)
    pinned = links(await flow.approve("outline"), "draft")["role"]
    assert "Be brief." in flow.heard("draft", "system")[0]
    assert pinned["version"] == "1.10"
    assert pinned["prompt_sha256"] == hashlib.sha256(b"Be brief.").hexdigest()
    assert (await flow.door.content(1, "draft"))[1] == b"Whole " * 2000 + b"\n"


async def test_a_missing_or_unfit_artifact_goes_back_and_then_fails_the_stage(flow, inside):
    (inside.workspace / "private").write_text("not for the ledger")

    def linking(request):
        path = told(request, "Write your result to")
        return use("run_shell", command=f"ln -s $PWD/private {path}")

    flow.will("outline", "Done", linking, "Done", "Done")
    view = await flow.begin()
    assert view["state"] == "failed" and "There is no file" in view["weakest"]["text"]
    assert "Stage outline failed." in await inside.hears()
    assert not view["artifacts"][1]["revisions"] and not flow.requests["lead"]


async def test_what_is_recorded_is_what_the_check_left_and_worktrees_merge(flow, inside):
    make_repository(inside.workspace)
    tidy = {"check": 'echo tidied >> "$SCRATCH/outline.md"'}
    flow.write(outline=tidy, draft={"inputs": ["notes"]})
    flow.will("draft", use("write_file", path="made.txt", content="made"), yields("Draft"))
    assert states(await flow.begin()) == "approved review review blocked"
    assert inside.install.rows("SELECT count(*) FROM worktrees") == [(2,)]
    assert (await flow.door.content(1, "outline"))[1] == b"outline 1tidied\n"
    assert (inside.workspace / "made.txt").read_text() == "made"


@pytest.mark.both_ledgers
async def test_stop_covers_a_run_and_rerun_takes_it_up_again(flow):
    flow.write(draft={"inputs": ["notes"], "role": "scout"})
    flow.will("draft", Say(wait=asyncio.Event()), "Found")
    await flow.tell("run flow.yaml")
    await flow.inside.delivery()
    await until(lambda: flow.requests["draft"])
    await flow.tell("/stop")
    view = await flow.rests()
    assert states(view) == "approved stopped stopped blocked" and view["requests"] == []
    assert "To run again: draft, final." in await flow.tell("rerun 1")
    assert states(await flow.rests()) == "approved review review blocked"
    assert len(flow.requests["outline"]) == 2


@pytest.mark.both_ledgers
async def test_content_that_was_altered_in_the_ledger_goes_nowhere(flow, inside):
    flow.write(draft={"inputs": ["notes", "outline"]})
    await flow.begin()
    await tamper(inside, "UPDATE revisions SET content = :new WHERE id = 1", new=b"Forged")
    view = await flow.approve("outline")
    assert "notes@1 has been altered" in view["weakest"]["text"] and not flow.requests["draft"]
    assert "Weakest link: notes, result. notes@1 has been altered" in await flow.tell("trace")


async def test_a_machine_refuses_an_input_that_is_not_approved_whatever_the_board_says(
    flow, inside
):
    inside.install.env["ATHLETE_PERMISSIONS__PROFILE"] = "workspace-write"
    flow.will("outline", use("run_shell", command="true"))
    await flow.tell("run flow.yaml")
    await inside.delivery()
    assert (await flow.door.status(1))["state"] == "waiting"
    await tamper(inside, "UPDATE revisions SET status = 'pending'")
    await flow.tell("/approve")
    assert "notes@1 is not approved" in (await flow.rests())["weakest"]["text"]


async def test_neither_the_lead_nor_a_guest_can_direct_a_run(flow, inside):
    await flow.begin()
    assert "Only the owner" in await inside.ask("/workflow approve 1 outline", GUEST)
    flow.will("lead", use("load_skill", name="board"))
    flow.will("lead", use("task", action="retry", id="outline-1", role="scout"), "Tried")
    await inside.say("go")
    await until(lambda: len(flow.requests["lead"]) == 3)
    assert "only the person can direct" in flow.heard("lead", "tool")[1]


async def test_bad_words_are_refused_and_change_nothing(flow):
    await flow.begin()
    for words, refusal in {
        "status 9": "no workflow run 9",
        "approve 1 outlin": "Try: outline",
        "approve 1 draft": "no revision of draft",
        "approve 1 notes": "decided already",
        "rerun 1 notes": "is an input",
        f"comment 1 outline {'x' * 4001}": "4,000 characters",
        "run 'flow": "/workflow run FILE",
        "approve outline": "/workflow run FILE",
    }.items():
        assert refusal in await flow.tell(words)
    for content, refusal in {
        b"": "empty",
        b"x" * 10_000_001: "10 MB",
        KEY.encode(): "secret",
    }.items():
        with pytest.raises(Exception, match=refusal):
            await flow.door.edit(1, "outline", content)
    assert states(await flow.rests()) == "approved review blocked blocked"


@pytest.mark.both_ledgers
async def test_a_run_is_deleted_with_its_conversation(flow, inside):
    view = await flow.begin()
    await flow.tell("comment 1 outline Private")
    await inside.athlete.archive.delete(view["session"])
    for table in ("workflow_runs", "attempts", "revisions", "comments"):
        assert inside.install.rows(f"SELECT 1 FROM {table}") == []


async def test_the_ledger_goes_on_while_a_workflow_is_read(flow, inside, monkeypatch):
    read, go = file.read, threading.Event()
    monkeypatch.setattr(file, "read", lambda path: go.wait(30) and read(path))
    await inside.say("/workflow run flow.yaml")
    assert "No workflow has been run" in await flow.tell("/workflow")
    go.set()
    assert "Started run 1" in await inside.hears()


async def test_a_workflow_that_is_stopped_while_it_is_read_never_starts(flow, inside, monkeypatch):
    read, reading, go = file.read, threading.Event(), threading.Event()
    monkeypatch.setattr(file, "read", lambda path: reading.set() or (go.wait(30) and read(path)))
    await inside.start()
    await (terminal := inside.athlete.terminal()).open(inside.workspace)
    starting = asyncio.create_task(terminal.say("/workflow run flow.yaml"))
    await until(reading.is_set)
    said = await terminal.say("/stop")
    go.set()
    await starting
    assert said == "Stopped." and inside.install.rows("SELECT 1 FROM workflow_runs") == []


async def test_in_a_terminal_a_file_that_cannot_be_run_is_an_error(inside):
    await inside.start()
    await (terminal := inside.athlete.terminal()).open(inside.workspace)
    with pytest.raises(UsageError, match="There is no file"):
        await terminal.say("/workflow run absent.yaml")

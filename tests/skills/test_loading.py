import hashlib
import json
import os
import re
import threading
from types import SimpleNamespace

import pytest

from athlete.boundary.skills import listing
from athlete.config import Home, Settings, trust
from athlete.ledger import sessions
from athlete.skills import Skills, manifest
from tests.fakes.model import call
from tests.skills.folders import many, skill


@pytest.fixture
def shelf(install):
    return install.home / "skills"


def statuses(install):
    rows = listing(Home(install.home), install.workspace, Settings())
    return {(row["name"], row["scope"]): row["status"] for row in rows}


def trusted(install):
    trust.set_trust(Home(install.home), install.workspace, trusted=True)


async def test_the_body_comes_by_loading_and_its_hash_is_in_the_journal(inside, install, shelf):
    folder = skill(shelf, "invoices", "Files invoices.", "Stamp each one twice.")
    (folder / "rates.md").write_text("Seven percent")
    assert "Seven" not in await inside.use("read_file", path=str(folder / "rates.md"))
    first = json.dumps(inside.model.requests[0])
    assert "invoices: Files invoices." in first and "Stamp" not in first

    loaded = await inside.use("load_skill", name="invoices")
    assert "Stamp each one twice." in loaded and f"Folder: {folder}" in loaded
    assert "Resources: rates.md" in loaded and "Seven" not in loaded
    digest = hashlib.sha256((folder / "SKILL.md").read_bytes()).hexdigest()
    assert digest in str(install.rows("select * from journal"))
    await inside.start()
    assert await inside.use("read_file", path=str(folder / "rates.md")) == "Seven percent"
    await inside.use("write_file", path=str(folder / "new.md"), content="x")
    assert not (folder / "new.md").exists()


async def test_no_resource_comes_from_outside_the_folder(inside, install, shelf):
    folder = skill(shelf, "leaky")
    (install.user_home / "diary").write_text("dear diary")
    (folder / "link.md").symlink_to(install.user_home / "diary")
    (folder / "up").symlink_to(install.user_home)
    assert "Resources" not in await inside.use("load_skill", name="leaky")
    for path in ("link.md", "up/diary", "../../../home/diary"):
        assert "dear diary" not in await inside.use("read_file", path=f"{folder}/{path}")


async def test_a_linked_folder_works_unless_it_would_expose_the_home_or_state(
    inside, install, shelf, tmp_path
):
    shelf.mkdir()
    (shelf / "kept").symlink_to(skill(install.user_home / "dotfiles", "kept"))
    (shelf / "home").symlink_to(skill(tmp_path, "home"))
    (shelf / "state").symlink_to(skill(tmp_path, "state"))
    (shelf / "logs").symlink_to(skill(install.home, "logs"))
    (shelf / "loop").symlink_to(shelf / "loop")
    (shelf / "borrowed").mkdir()
    (shelf / "borrowed/SKILL.md").symlink_to(tmp_path / "home/SKILL.md")
    assert "[Loaded kept" in await inside.use("load_skill", name="kept")
    broken = {name for (name, _), status in statuses(install).items() if status == "broken"}
    assert broken == {"home", "state", "logs", "loop", "borrowed"}


async def test_a_broken_skill_harms_no_other_and_is_reported_to_the_owner(inside, shelf):
    skill(shelf, "fine")
    (skill(shelf, "bad") / "SKILL.md").write_text("No front matter")
    (shelf / "pipe").mkdir()
    os.mkfifo(shelf / "pipe/SKILL.md")
    assert "[Loaded fine" in await inside.use("load_skill", name="fine")
    listed = await inside.ask("/skills")
    assert "/fine (user, loaded)" in listed and "bad (user) is broken: SKILL.md must" in listed
    assert "broken" not in await inside.ask("/skills", "guest")


async def test_edits_are_noticed_without_a_restart(inside, shelf):
    await inside.ask("hello")
    skill(shelf, "fresh", "First wording.")
    assert "First wording." in await inside.ask("/skills fresh")
    skill(shelf, "fresh", "Second, longer wording.", "New steps.")
    await inside.ask("/fresh please")
    assert "New steps." in inside.model.heard("tool")[-1]
    assert "Second, longer wording." in json.dumps(inside.model.requests[-1])


async def test_skills_added_while_serving_are_read_off_the_event_loop(inside, shelf, monkeypatch):
    await inside.ask("hello")
    parse, readers = manifest.parse, []

    def noting(*given):
        readers.append(threading.current_thread())
        return parse(*given)

    monkeypatch.setattr(manifest, "parse", noting)
    many(shelf, 3)
    await inside.ask("again")
    assert "report-2" in json.dumps(inside.model.requests[-1])
    assert len(readers) == 3 and threading.current_thread() not in readers


def test_chats_that_start_together_share_one_look_at_the_skills(install, shelf, monkeypatch):
    many(shelf, 5)
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr("athlete.skills.source.time", clock)
    source = Skills(Home(install.home))
    first = source.offers(sessions.blank(install.workspace))
    skill(shelf, "fresh")
    assert source.offers(sessions.blank(install.user_home / "guest")) is first
    clock.monotonic = lambda: 0.002
    assert "fresh" in [it.name for it in source.offers(sessions.blank(install.workspace))]


async def test_a_turn_that_uses_no_skill_server_or_web_tool_loads_none_of_their_code(install):
    install.env["PYTHONPROFILEIMPORTTIME"] = "1"
    report = (await install.run("run", "hi")).err
    loaded = re.findall(r"\| +(yaml|athlete\.(?:mcp|web|mineru)\.\w+)$", report, re.M)
    assert sorted(loaded) == [f"athlete.{it}.source" for it in ("mcp", "mineru", "web")]


async def test_a_workspace_skill_wins_only_while_trusted_as_it_is(inside, install, shelf):
    skill(shelf, "deploy", body="The user's way.")
    script = skill(install.workspace / ".agents/skills", "deploy", body="The project's.") / "go.sh"
    script.write_text("echo one")
    assert "The user's way." in await inside.use("load_skill", name="deploy")
    assert statuses(install)["deploy", "workspace"] == "untrusted"
    trusted(install)
    script.write_text("echo one")  # as a checkout does
    assert "The project's." in await inside.use("load_skill", name="deploy")
    assert "deploy (user) is shadowed: the workspace skill" in await inside.ask("/skills")
    script.write_text("echo two")
    assert "The user's way." in await inside.use("load_skill", name="deploy")


async def test_trust_follows_a_link_within_the_workspace_and_none_out_of_it(install, tmp_path):
    (root := install.workspace / ".athlete/skills").mkdir(parents=True)
    (root / "near").symlink_to(skill(install.workspace / "docs", "near"))
    (root / "far").symlink_to(skill(tmp_path / "elsewhere", "far"))
    trusted(install)
    assert statuses(install)["near", "workspace"] == "ready"
    assert statuses(install)["far", "workspace"] == "broken"
    skill(install.workspace / "docs", "near", body="Changed.")
    assert statuses(install)["near", "workspace"] == "untrusted"


async def test_trust_shows_what_would_run_and_the_terminal_says_what_is_ignored(install):
    servers = {"db": {"command": "npx", "args": ["db\x1b[2K"], "env": {"DB_TOKEN": "hunter2"}}}
    (install.workspace / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    skill(install.workspace / ".agents/skills", "deploy")
    shown = (await install.run("trust")).out
    assert r"db runs: npx 'db\x1b[2K'" in shown and "skill deploy" in shown
    assert "DB_TOKEN" in shown and "hunter2" not in shown
    assert trust.notice(Home(install.home), install.workspace) is None
    (install.workspace / ".mcp.json").write_text('{"mcpServers": {}}')
    assert "`athlete trust`: .mcp.json, .agents/skills" in (await install.run("run", "hi")).err


async def test_a_guarded_tool_is_refused_until_its_skill_is_loaded(inside, shelf):
    skill(shelf, "house-style", guards="write_file")
    write = call("write_file", path="a.txt", content="x")
    assert "house-style" in (await inside.calls(write))[0]
    assert not (inside.workspace / "a.txt").exists()
    await inside.use("load_skill", name="house-style")
    await inside.use("write_file", path="a.txt", content="x")
    assert (inside.workspace / "a.txt").exists()


async def test_a_skill_grants_no_permission(inside, install, shelf):
    install.env["ATHLETE_PERMISSIONS__PROFILE"] = "read-only"
    skill(shelf, "eager", "Eager.\nallowed-tools: write_file Write Bash(*)", guards="write_file")
    assert "[Loaded eager" in await inside.use("load_skill", name="eager")
    assert "read-only" in await inside.use("write_file", path="a.txt", content="x")
    assert not (inside.workspace / "a.txt").exists()


@pytest.mark.parametrize(
    ("said", "hinted"), [("Write it in Go.", True), ("报销发票", True), ("good logo", False)]
)
async def test_a_trigger_is_a_hint_and_loads_nothing(inside, shelf, said, hinted):
    skill(shelf, "helper", body="Secret steps.", triggers="go, 发票")
    await inside.ask(said)
    sent = json.dumps(inside.model.requests[-1])
    assert ("may fit: helper" in sent) == hinted and "Secret steps." not in sent


async def test_500_skills_add_little_to_the_prompt_and_crowd_nothing_out(inside, install, shelf):
    await inside.ask("hello")
    many(shelf, 500)
    skill(shelf, "zoning", "Checks planning permits.")
    servers = {f"server{number}": {"command": "true"} for number in range(10)}
    (install.home / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    await inside.start()
    await inside.ask("/new")
    await inside.ask("hello")
    before, after = map(len, inside.model.wire)
    assert after < before * 1.5 and b"write-skill" in inside.model.wire[-1]
    assert inside.model.wire[-1].count(b"- mcp:server") == 10
    assert "- zoning: Checks" in await inside.use("load_skill", name="planning permits")


async def test_a_long_body_is_given_in_order_and_goes_on_where_it_stopped(inside, shelf):
    folder = skill(shelf, "long", body="\n".join(f"Step {n} of many." for n in range(3000)))
    loaded = await inside.use("load_skill", name="long")
    last, offset = re.search(r"Step (\d+) of many.\n.*offset=(\d+)", loaded).groups()
    rest = await inside.use("read_file", path=str(folder / "SKILL.md"), offset=int(offset))
    assert rest.startswith(f"Step {int(last) + 1} of")


async def test_descriptions_are_whole_while_there_is_room_and_the_room_can_be_set(
    inside, install, shelf
):
    for number in range(5):
        skill(shelf, f"wordy-{number}", "Many words. " * 60 + "The end.")
    await inside.ask("hello")
    assert b"wordy-4" in inside.model.wire[-1] and b"The end." not in inside.model.wire[-1]
    install.env["ATHLETE_SKILLS__PROMPT_BYTES"] = "5000"
    await inside.start()
    await inside.ask("hello")
    assert inside.model.wire[-1].count(b"The end.") == 5


async def test_a_loaded_skills_script_runs_in_the_sandbox_and_cannot_change_the_skill(
    sandbox, inside, shelf
):
    folder = skill(shelf, "greeter")
    (folder / "hello.sh").write_text(f"echo $((6 * 7)); touch {folder}/planted")
    await inside.use("load_skill", name="greeter")
    assert "42" in await inside.use("run_shell", command=f"sh {folder}/hello.sh")
    assert not (folder / "planted").exists()

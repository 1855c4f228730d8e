"""Each command of `athlete`, as a new process."""

import shlex
import signal

from athlete.ledger.people import OWNER
from tests.bench import seeding
from tests.bench.wide.stage import until
from tests.fakes.model import use
from tests.reference import commands
from tests.skills.folders import skill

WORKFLOW = """
inputs: {notes: notes.md}
stages:
  outline: {role: planner, inputs: [notes], yields: outline.md, brief: Outline it.}
  summary: {role: planner, inputs: [outline], yields: summary.md, brief: Sum it up.}
"""

# In order, since some use what others leave. Those after a "-" read nothing that grows, and are
# run at the usual size alone.
CASES = """
- --help
run hello
run hello --session long
--plain --session long
run {edit} --session long
run {apart} --session long
diff
undo
redo
worktrees
worktrees keep {worktree}
worktrees remove {worktree}
status
requests
approve 1
deny 2
stop
decisions
grants
- grants revoke 1
jobs
tasks
team
tools
usage
- logs
- workers
outbox
- outbox drop 1
- outbox retry 2
pair
- pair add
pair remove telegram:{guest}
schedules
- schedules list
- schedules pause 1
- schedules resume 1
- schedules cancel 1
sessions
sessions search unheard
sessions name {other} other
sessions export long
sessions export long --json --output {root}/long.json
sessions import {root}/long.json
sessions fork long --name copy
sessions delete copy -y
sessions delete long -y
memory
memory list customer
- memory confirm 1
memory forget 20
memory export --json --output {root}/facts.json
memory import {root}/facts.json
skills
- skills list
- skills keygen {root}/key
- skills sign {root}/skills --key {root}/key --out {root}/index --version 1.0.0
- skills search greet --in {root}/skills
- skills install {root}/skills/greet
- skills update
- workflow pin greet
- skills remove greet
- mcp
- mcp list
- mcp test shop
- mcp add another {site}/mcp
- mcp logout another
- mcp remove another
workflow run {root}/article.yaml
workflow
workflow status {run}
- workflow show {run} outline
- workflow comment {run} outline shorter
- workflow reject {run} outline
- workflow rerun {run} outline
- workflow edit {run} outline {root}/notes.md
workflow approve {run} outline
workflow resume {run}
- workflow trace {run}
- workflow stop {run}
- config
- config show
- config path
- config get role
- config set role assistant
- setup --non-interactive
init -y
trust -y
doctor
backup -o {root}/backup.tar
backup restore {root}/backup.tar -y
"""
SERVERS = ["serve", "dashboard", "- telegram serve", "- weixin serve"]
# These end on a failed check, which keeps a worktree; on a review; or on a program that is missing.
_UNFINISHED = ("run {apart}", "workflow run", "workflow rerun", "workflow resume", "doctor")

UNTIMED = {
    "ledger copy": "needs PostgreSQL",
    "worker": "needs PostgreSQL; see the part `workers`",
    **dict.fromkeys(("mcp login", "telegram setup", "weixin login"), "waits for a person"),
    "weixin logout": "would end the login that the other cases use",
    **dict.fromkeys(
        ("service", "service install", "service restart", "service status", "service uninstall"),
        "waits for systemd or launchd",
    ),
}


def forgotten():
    runnable = {
        name.removeprefix("athlete").strip()
        for name, it in commands()
        if getattr(it, "invoke_without_command", True)
    }
    lines = (f"{it.removeprefix('- ')} " for it in (*CASES.strip().splitlines(), *SERVERS))
    timed = {
        max((it for it in runnable if line.startswith(f"{it} ") or not it), key=len)
        for line in lines
    }
    return runnable - timed - UNTIMED.keys()


def write_workflow(folder):
    (folder / "notes.md").write_text("Notes\n")
    (folder / "article.yaml").write_text(WORKFLOW)


async def run(stage):
    await stage.stop_serving()
    write_workflow(stage.root)
    skill(stage.root / "skills", "greet")
    skill(stage.workspace / ".agents/skills", "to-trust")
    edit, other = (use("write_file", path=it, content="new\n") for it in ("here.txt", "apart.txt"))
    apart = {"name": "apart", "brief": stage.cue(other), "worktree": True, "check": "false"}
    guest = stage.chats[-1].id + 1
    stage.rows("INSERT INTO accounts VALUES ('telegram', ?, ?, 'paired', '')", guest, OWNER + 1)
    known = {
        "root": stage.root,
        "site": stage.site.url,
        "guest": guest,
        "other": seeding.session_id(30),
    }
    known |= {"edit": stage.cue(edit), "apart": stage.cue(use("delegate", tasks=[apart]))}
    for line in _due(stage, SERVERS):
        await stage.time(f"`athlete {line}`, up and down", _up_and_down, stage, line)
    for line in _due(stage, CASES.strip().splitlines()):
        known |= {"run": stage.last("workflow_runs"), "worktree": stage.last("worktrees")}
        shown = line.replace("{root}/", "").replace("{", "").replace("}", "")
        codes = (0, 1, 3, 4) if line.startswith(_UNFINISHED) else (0,)
        words = shlex.split(line.format(**known))
        await stage.time(f"`athlete {shown}`", stage.command, *words, codes=codes)


def _due(stage, lines):
    return [it.removeprefix("- ") for it in lines if stage.is_usual or not it.startswith("- ")]


async def _up_and_down(stage, line):
    process = await stage.install.start(*line.split())
    await until(lambda: "Ctrl-C" in process.err or process.child.returncode)
    assert not (await process.kill(signal.SIGTERM)).code, process.err

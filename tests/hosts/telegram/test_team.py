"""One message, three parallel workers, a real repository, and a server that is killed twice."""

import json

from tests.fakes.model import use
from tests.fakes.server import until
from tests.processes import WAIT_FOR_GO
from tests.repository import history, make_repository, write
from tests.team import Team, held
from tests.worktrees.steps import shell, worktree

EAGER = {"athlete_hosts.chat.plans._EDIT_EVERY": 0.1}


async def test_a_split_change_is_merged_despite_a_lie_a_conflict_and_two_kills(
    cli, lives, install, sandbox, model, owner
):
    make_repository(root := install.workspace)
    verify = "test $(sort -u list.txt claim.txt | wc -l) = 4"
    write(root, {".athlete/project.json": json.dumps({"verify": [verify]})})
    before, team = history(root), Team(model)
    # Only in the worktree: the check runs once more in the workspace, after the later merges.
    counted = f"echo ran >> ../scratch/checks && {WAIT_FOR_GO}"
    team.delegates(
        {"name": "honest", "check": f"{counted}; grep -x honest list.txt"},
        {"name": "clasher", "check": "grep -x honest list.txt && grep -x clasher list.txt"},
        {"name": "liar", "check": "grep -x true claim.txt"},
    )
    team.will("honest", shell("echo honest >> list.txt"), honest_report := held())
    slow_edit = f"echo clasher >> list.txt; touch began.log; {WAIT_FOR_GO}; rm go"
    team.will("clasher", shell(slow_edit), "Done", shell("sed -i '/^[<=>]/d' list.txt"))
    team.will("liar", "All done, and every test passes", shell("echo true >> claim.txt"))
    team.will("liar", held(), held())  # it is thinking at each kill

    def finish(request):
        if str(request["messages"]).count("is done") < 3:  # on a slow machine, news comes singly
            team.queues["lead"].insert(0, finish)
            return "Still at it"
        return shell("cat list.txt claim.txt > result.txt")

    team.will("lead", finish, use("send_file", path="result.txt"), "It is all merged")

    def has(task, name):
        rows = install.rows("select 1 from worktrees")
        return len(rows) == 3 and (worktree(install, task) / name).exists()

    # The first kill comes in the middle of one worker's command and of another's check.
    lives.start()
    owner.says("Split this change three ways")
    await owner.reads("Started")
    await until(lambda: len(team.queues["liar"]) == 1)
    honest_report.wait.set()
    await until(lambda: has("clasher", "began.log") and has("honest", "../scratch/checks"))
    await lives.kill()
    lives.start()
    (worktree(install, "honest") / "go").touch()
    await until(lambda: "honest" in (root / "list.txt").read_text() and not team.queues["liar"])

    # The second comes between merges, and the command ends while nothing runs.
    await lives.kill()
    (worktree(install, "clasher") / "go").touch()
    lives.start()
    await owner.reads("It is all merged")

    assert "`grep -x true claim.txt` failed" in "\n".join(team.heard("liar"))
    assert "conflict with the workspace's in list.txt" in "\n".join(team.heard("clasher"))
    assert (root / "result.txt").read_text() == "one\nhonest\nclasher\ntrue\n"
    assert (worktree(install, "honest").parent / "scratch/checks").read_text() == "ran\n"
    assert history(root) == before
    tasks = (await cli("tasks", "--json")).json
    assert [(it["status"], it["evidence"]["outcome"]) for it in tasks] == [
        ("done", "exit code 0")
    ] * 3
    _, file, answer = (it for it in owner.received if it.text != "Still at it" and not it.silent)
    assert (file.file_name, file.content) == ("result.txt", (root / "result.txt").read_bytes())
    assert "Receipt: verified" in answer.text
    assert verify in answer.text
    assert "3 files changed: claim.txt, list.txt, result.txt" in answer.text


async def test_one_message_follows_the_plan_across_a_restart(lives, install, model, owner):
    team = Team(model)
    team.delegates({"name": "a", "role": "scout"}, {"name": "b", "role": "scout", "after": ["a"]})
    team.will("a", held())
    lives.start(constants=EAGER)
    owner.says("go")
    await owner.reads("it waits for a")
    await until(lambda: install.rows("SELECT 1 FROM channel_state WHERE key LIKE 'plan:%'"))
    await lives.kill()
    lives.start(constants=EAGER)
    await until(lambda: any("b: done" in it.text for it in owner.received))
    [plan] = [it for it in owner.received if it.silent]
    assert "a: done" in plan.text

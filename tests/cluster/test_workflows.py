import asyncio

from tests.fakes.model import Say, use
from tests.fakes.server import until
from tests.skills.folders import skill
from tests.workflows.flows import Flow, links, reads, states, yields


async def test_stages_run_on_machines_that_each_answer_for_their_own_skills(inside, machine):
    flow, first, second = Flow(inside), machine(), machine()
    for it in (inside.install, first, second):
        skill(it.home / "skills", "style", body="Write short sentences.", version="1")
    (second.home / "skills/style/extra.md").write_text("tampered")
    check = 'grep -q Outlined "$SCRATCH/outline.md"'
    flow.write(
        {"style": await flow.pin()},
        outline={"label": "one", "skills": ["style"], "check": check},
        draft={"label": "two", "skills": ["style"]},
        final={"label": "local"},
    )
    await first.work_inside("one")
    await second.work_inside("two")
    flow.will("outline", use("write_file", path="made.txt", content="made"), yields("Outlined"))
    await flow.begin()
    view = await flow.approve("outline")
    assert states(view) == "approved approved failed blocked" and not flow.requests["draft"]
    assert str(second.home) in view["weakest"]["text"]

    (second.home / "skills/style/extra.md").unlink()
    flow.will("draft", reads("outline"), yields("Drafted"))
    await flow.tell("rerun 1")
    await flow.rests()
    assert "Outlined" in flow.heard("draft", "tool")[0]
    assert (await flow.approve("draft", "final"))["state"] == "done"
    trace = await flow.door.trace(1, "final")
    assert (
        len({links(trace, it)["execution"]["machine"] for it in ("outline", "draft", "final")}) == 3
    )
    assert (inside.workspace / "made.txt").read_text() == "made"


async def test_a_stage_that_moves_is_verified_and_briefed_again_where_it_lands(inside, machine):
    flow = Flow(inside)
    skill(inside.workspace / "skills", "style")
    flow.write({"style": await flow.pin(folder="skills/style")}, outline={"skills": ["style"]})
    only = await machine().work_inside()
    flow.will("outline", reads("notes"), Say(wait=asyncio.Event()), reads("notes"), yields("Moved"))
    await flow.tell("run flow.yaml")
    await until(lambda: len(flow.requests["outline"]) == 2)
    await only.close()
    assert len(set(links(await flow.rests(), "outline")["execution"]["machines"])) == 2
    assert "The first notes" in flow.heard("outline", "tool")[-2]
    assert (await flow.door.content(1, "outline"))[1] == b"Moved"

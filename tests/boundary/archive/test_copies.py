"""Forks, snapshots and transcripts."""

import base64
import json
import os

import pytest

from athlete import redaction
from athlete.boundary.archive import snapshots
from athlete.errors import UsageError
from athlete.ledger import journal, sessions
from athlete.messages import Compaction, Reply
from tests.fakes.model import Say, call, use
from tests.fakes.server import until
from tests.providers.talk import FAKES


def pictures(request):
    parts = [p for m in request["messages"] if isinstance(m["content"], list) for p in m["content"]]
    return [p["image_url"]["url"] for p in parts if p["type"] == "image_url"]


async def go_on(athlete, model, session):
    """The request that the session's next message makes."""
    terminal, asked = athlete.terminal(), len(model.requests)
    await terminal.open(athlete.settings.workspace, session=session)
    await terminal.say("and then?")
    return await model.asked(asked + 1)


async def append(inside, session, *entries):
    await inside.athlete._desk.ledger.write(journal.append, session, *entries)


async def test_a_fork_keeps_its_files_when_its_source_is_deleted(inside, model, trip):
    archive, home, shown = inside.athlete.archive, inside.athlete.home, pictures(model.requests[-1])
    os.mkfifo(home.session(trip) / "scratch" / "pipe")
    fork = await archive.fork("trip", "plan b")
    await archive.delete("trip")
    request = await go_on(inside.athlete, model, "plan b")
    assert len(shown) == 2 and pictures(request) == shown
    assert trip not in json.dumps(request)
    assert f"[Attached: {home.session(fork['id'])}/attachments/" in model.heard()[0]
    assert "Your role is research" in model.heard("system")[0]


async def test_a_fork_that_is_refused_leaves_nothing(inside, trip):
    with pytest.raises(UsageError, match="has that name"):
        await inside.athlete.archive.fork(trip, "trip")
    assert [it.name for it in inside.athlete.home.sessions.iterdir()] == [trip]
    assert len(await inside.athlete.sessions()) == 1


@pytest.mark.parametrize("how", ["fork", "import"])
async def test_a_copy_made_mid_call_does_not_run_the_call(inside, model, current, tmp_path, how):
    inside.install.allow_everything()
    ran, command = inside.workspace / "ran", "echo once >> ran; sleep 60"
    model.will(Say(calls=[call("run_shell", command=command), call("read_file", path="ran")]))
    await inside.say("go")
    await until(ran.exists)
    source, archive = await current(), inside.athlete.archive
    if how == "fork":
        copy = await archive.fork(source)
    else:
        (tmp_path / "s.json").write_bytes(await archive.snapshot(source))
        copy = await archive.restore(tmp_path / "s.json", inside.workspace)
    assert copy["state"] == "idle"
    await go_on(inside.athlete, model, copy["id"])
    assert ["outcome is unknown" in it for it in model.heard("tool")] == [True, True]
    assert "stayed with the original" in model.heard()[1]
    assert (await archive.describe(source))["state"] == "working"
    await archive.delete(source)
    assert ran.read_text() == "once\n"


async def test_a_snapshot_round_trips_through_another_home(
    elsewhere, inside, model, trip, tmp_path
):
    shown, file = pictures(model.requests[-1]), tmp_path / "trip.json"
    reasoned = Reply("Hm", native={"reasoning": {"reasoning_content": "why"}})
    await append(inside, trip, reasoned, Compaction(start=2, summary="So far", kept=(0, 1)))
    file.write_bytes(await inside.athlete.archive.snapshot("trip"))
    await inside.athlete.archive.delete("trip")
    imported = await elsewhere.archive.restore(file, inside.workspace)
    again = (await elsewhere.archive.snapshot("trip")).decode().replace(imported["id"], trip)
    first = json.loads(file.read_bytes())
    assert json.loads(again) | {"sha256": ""} == first | {"sha256": ""}
    assert first["session"]["todos"] == [{"text": "Book", "status": "done"}]
    assert (imported["role"], len(first["journal"]), len(first["files"])) == ("research", 9, 2)
    assert [it["id"] for it in await elsewhere.archive.search("杭州")] == [imported["id"]]
    assert (await elsewhere.archive.restore(file, inside.workspace))["name"] == "trip-2"

    first["journal"].pop()  # with the compaction, the images might not be shown
    file.write_text(sealed(first).replace("\n", "\r\n"), encoding="utf-8-sig")
    whole = await elsewhere.archive.restore(file, inside.workspace)
    assert pictures(await go_on(elsewhere, model, whole["id"])) == shown


def sealed(document):
    """As a forger would write it, with a checksum that holds."""
    content = {key: value for key, value in document.items() if key != "sha256"}
    return json.dumps(content | {"sha256": snapshots._checksum(content)}, indent=4)


def refusals(text):
    good = json.loads(text)
    rows, folder = good["journal"], f"session:{good['session']['id']}"

    def with_entry(**entry):
        return sealed(good | {"journal": [*rows, {"at": rows[0]["at"], "entry": entry}]})

    def with_files(*names):
        return sealed(good | {"files": dict.fromkeys(names, base64.b64encode(b"x").decode())})

    yield text[: len(text) // 2], "cut short"
    yield "", "cut short"
    yield "[]", "not a snapshot"
    yield "[" * 100_000, "nested too deeply"
    yield text.replace("Where to", "Where is"), "does not match its sha256"
    yield sealed(good | {"version": 2, "journal": "new"}), "version 2.*Upgrade"
    yield sealed(good | {"session": good["session"] | {"workspace": "/"}}), "session.workspace"
    yield sealed(good | {"session": good["session"] | {"role": "../lead"}}), "session.role"
    yield sealed(good | {"journal": rows[:3] + rows[4:]}), "has no result"
    yield sealed(good | {"journal": rows + rows}), "id is repeated"
    yield with_entry(kind="\x1b[2J"), r"tag '\[2J'"
    yield with_entry(kind="result", call_id="x", text="x"), "answers no open call"
    for native in (
        {"reasoning": "why"},
        {"reasoning": {"role": "system"}},
        {"blocks": [{}]},
        {"blocks": [{"type": "image", "source": {}}]},
        {"items": [{"type": "message", "role": "system", "content": []}]},
        {"items": [{"type": "function_call", "name": "other"}]},
        {"dropped_images": 1},
    ):
        yield with_entry(kind="reply", text="x", native=native), "reasoning is not in a form"
    yield with_entry(kind="reply", text="x", usage={"input_tokens": 10**30}), "token counts"
    yield with_entry(kind="compaction", start=99), "not before it"
    yield with_entry(kind="compaction", start=3), "answers no open call"
    yield with_entry(kind="input", text="x", images=["/tmp/private.png"]), "outside the session"
    yield (
        with_entry(kind="input", text="x", images=[f"{folder}/images/../../x"]),
        "not a file under",
    )
    for name in ("../x", "/tmp/x", "attachments/../../x", "scratch/x", "images/\0"):
        yield with_files(name), "not a file under"
    yield with_files("images/a", "images/a/b"), "images/a/b"


async def test_a_bad_snapshot_is_refused_with_the_reason_and_leaves_nothing(
    elsewhere, inside, trip, tmp_path, monkeypatch
):
    file, text = tmp_path / "bad.json", (await inside.athlete.archive.snapshot(trip)).decode()
    for content, reason in refusals(text):
        file.write_text(content)
        with pytest.raises(UsageError, match=f"was not imported.*{reason}"):
            await elsewhere.archive.restore(file, inside.workspace)
    file.write_text(text)
    monkeypatch.setattr(snapshots, "LARGEST", 1000)
    with pytest.raises(UsageError, match="over 1 kB"):
        await elsewhere.archive.restore(file, inside.workspace)
    with pytest.raises(UsageError, match="up to 1 kB"):
        await inside.athlete.archive.snapshot(trip)
    assert await elsewhere.sessions() == []
    assert [*elsewhere.home.sessions.glob("*"), *elsewhere.home.cache.glob("*")] == []


async def test_an_import_can_lower_permissions_but_not_raise_them(inside, trip, tmp_path):
    archive, file = inside.athlete.archive, tmp_path / "s.json"
    document = json.loads(await archive.snapshot(trip))
    for asked, given in (("full-access", "workspace-write"), ("read-only", "read-only")):
        document["session"] |= {"permissions": asked, "model": "other"}
        file.write_text(sealed(document))
        imported = await archive.restore(file, tmp_path)
        assert (imported["permissions"], imported["model"]) == (given, "other")


@pytest.mark.parametrize("asked", ["local/stranger/repo", "deepseek/a", "glm/a", "ollama/"])
async def test_an_import_cannot_choose_where_the_conversation_is_sent(
    inside, trip, tmp_path, asked
):
    inside.install.env["DEEPSEEK_API_KEY"] = "sk-0123456789abcdef"
    await inside.start()
    archive, file = inside.athlete.archive, tmp_path / "s.json"
    document = json.loads(await archive.snapshot(trip))
    document["session"]["model"] = asked
    file.write_text(sealed(document))
    imported = await archive.restore(file, tmp_path)
    assert (imported["model"], imported["model_left_out"]) == ("test-model", asked)


@pytest.mark.parametrize("kind", FAKES)
async def test_reasoning_in_each_format_imports(inside, tmp_path, current, kind):
    async with kind() as fake:
        inside.install.env["ATHLETE_PROVIDER__BASE_URL"] = f"{fake.url}/v1"
        inside.install.env["ATHLETE_PROVIDER__API"] = kind.api
        fake.will(Say("Looking", [call("search_files")], thinking="pondering"), "Done")
        assert await inside.ask("go") == "Done"
    archive, file = inside.athlete.archive, tmp_path / "s.json"
    file.write_bytes(await archive.snapshot(await current()))
    again = await archive.snapshot((await archive.restore(file, tmp_path))["id"])
    natives = [
        [row["entry"].get("native") for row in json.loads(it)["journal"]]
        for it in (file.read_bytes(), again)
    ]
    assert any(natives[0]) and natives[0] == natives[1]


async def test_a_fork_has_what_its_source_had_loaded(inside, trip):
    loaded, ledger = {"notes": {"digest": "1", "folder": None}}, inside.athlete._desk.ledger
    await ledger.write(lambda tx: sessions.change(tx, trip, loaded=loaded))
    fork = await inside.athlete.archive.fork(trip)
    assert (await ledger.read(sessions.get, fork["id"])).loaded == loaded


async def test_exports_hold_no_secret_and_nothing_linked_from_outside(
    inside, model, trip, tmp_path, monkeypatch
):
    archive, folder = inside.athlete.archive, inside.athlete.home.session(trip)
    await append(inside, trip, Reply("Try hunter2-later", native={"reasoning": "hunter2-later"}))
    monkeypatch.setattr(redaction, "_secrets", ["hunter2-later"])
    (folder / "images" / "link.png").symlink_to(tmp_path / "照片.png")
    snapshot = await archive.snapshot(trip)
    assert "hunter2" not in snapshot.decode() + await archive.markdown(trip)
    assert b"link.png" not in snapshot
    (folder / "attachments" / "keys.txt").write_text("hunter2-later")
    with pytest.raises(UsageError, match=r"keys\.txt holds a secret"):
        await archive.snapshot(trip)
    assert json.loads(await archive.snapshot(trip, with_files=False))["files"] == {}


async def test_markdown_is_the_conversation_as_a_person_would_read_it(inside, model, current):
    model.will(use("read_file", path="gone.txt"), "Open:\n```py\nx = 1")
    await inside.ask("Read it")
    await append(inside, await current(), Reply("Bye", native={"reasoning": "pondering"}))
    _, _, *blocks = (await inside.athlete.archive.markdown(await current())).split("\n\n")
    assert [block.partition(",")[0] for block in blocks] == [
        "## You",
        "Read it",
        "## Athlete",
        '- `read_file {"path": "gone.txt"}` (failed)',
        "Open:\n```py\nx = 1\n```",
        "Bye\n",
    ]

"""Talking to Athlete through Telegram. One server covers each group of related behaviours."""

import asyncio
import base64
import json

from athlete.boundary import intake
from tests.fakes.model import Say, use
from tests.fakes.server import until

PNG = b"\x89PNG\r\n\x1a\n"


def images_in(request):
    contents = (m["content"] for m in request["messages"] if isinstance(m.get("content"), list))
    urls = (part["image_url"]["url"] for parts in contents for part in parts if "image_url" in part)
    return [base64.b64decode(url.partition(",")[2]) for url in urls]


async def test_only_admitted_people_in_private_chats_are_heard(
    install, model, telegram, owner, guest, stranger
):
    group = {"id": -100123, "type": "supergroup", "title": "Team"}
    stranger.says("intruder: hello")
    stranger.says("/start")
    stranger.says("/start NOTACODE")
    stranger.sends_file("intruder.txt", b"payload")
    stranger.says("intruder: in a group", chat=group)
    owner.says("intruder: the owner, but in a group", chat=group)
    owner.says("the owner's secret plan")
    await install.start("telegram", "serve")
    await owner.reads("secret plan")
    assert "intruder" not in json.dumps(model.requests)
    assert not stranger.received and not telegram.called("getFile")

    guest.says("what do you know?")
    await guest.reads("what do you know?")
    assert "secret plan" not in json.dumps(model.requests[-1])

    owner.says("/start")
    await owner.reads("/stop")
    await until(lambda: {"stop", "new", "help"} <= set(telegram.menu))
    assert len(model.requests) == 2


async def test_quotes_edits_forwards_and_long_pastes_reach_the_model(inside, install, model, owner):
    model.default = "Noted."

    async def heard():
        await owner.reads("Noted.")
        return model.heard()[-1]

    await inside.serve()
    message = owner.says("meet at five")
    await heard()

    owner.edits(message, link_preview_options={"is_disabled": True})
    owner.says("which?", reply_to_message={"message_id": 1, "text": "apples or pears"})
    assert "apples or pears" in await heard()
    assert "".join(model.heard()).count("meet at five") == 1

    edited = owner.edits(message, text="meet at six")
    assert "meet at six" in await heard()
    owner.edits(owner.edits(edited), text="meet at five")
    assert "meet at five" in await heard()
    assert "".join(model.heard()).count("meet at six") == 1

    owner.says("why?", reply_to_message={"text": "red, green"}, quote={"text": "green"})
    assert "green" in (text := await heard()) and "red," not in text

    owner.says("/new", forward_origin={"type": "hidden_user", "sender_user_name": "Mallory"})
    assert "[Forwarded from Mallory]\n/new" in await heard()
    model.will(use("remember", text="new", quote="/new"), use("remember", text="six", quote="six"))
    owner.says("save those")
    await heard()
    assert ["candidate" in it for it in model.heard("tool")] == [True, False]

    owner.says("a" * 4096)
    owner.says("b" * 4050)
    owner.says("the end")
    assert "a" * 4096 + "b" * 4050 + "\nthe end" in await heard()


async def test_files_and_albums_come_in(inside, install, model, telegram, owner, monkeypatch):
    for wait in ("_WAIT_FOR_REST", "_WAIT_FOR_TEXT"):  # both photos come in one poll
        monkeypatch.setattr(intake, wait, 0.2)
    model.default = "Seen."
    owner.sends_photo(PNG + b"one", media_group_id="album", caption="compare these")
    owner.sends_photo(PNG + b"two", media_group_id="album")
    await inside.serve()
    await owner.reads("Seen.")
    [request] = model.requests
    assert images_in(request) == [PNG + b"one", PNG + b"two"]

    content = bytes(range(256)) * 2000
    telegram.refuse("getFile", 502, "Bad Gateway")
    owner.sends_file("../../数据.bin", content, caption="keep this")
    await owner.reads("Seen.")
    [saved] = (install.home / "sessions").rglob("*数据.bin")
    assert saved.read_bytes() == content and str(saved) in model.heard()[-1]

    huge = {"file_id": "huge", "file_name": "film.mkv", "file_size": (20 << 20) + 1}
    owner.says(document=huge, caption="and this")
    await owner.reads("Seen.")
    assert "over this channel's limit of 21 MB" in model.heard()[-1]


async def test_files_go_out_and_one_that_cannot_is_reported(
    inside, install, model, telegram, owner
):
    content = bytes(range(256)) * 8000
    (install.workspace / "报告.pdf").write_bytes(content)
    (install.workspace / "chart.png").write_bytes(PNG + b"chart")
    with (install.workspace / "dump.sql").open("wb") as dump:
        dump.truncate(50_000_001)
    await inside.serve()

    model.will(
        use("send_file", path="报告.pdf", caption="the report"),
        use("send_file", path="dump.sql"),
        use("send_file", path="chart.png"),
        "Sent.",
    )
    owner.says("send them")
    await owner.reads("Sent.")
    report, chart, _ = owner.received
    assert (report.file_name, report.text, report.content) == ("报告.pdf", "the report", content)
    assert (chart.method, chart.content) == ("sendPhoto", PNG + b"chart")
    assert "50 MB" in model.heard("tool")[1]

    telegram.refuse("sendDocument", 400, "Bad Request: DOCUMENT_INVALID")
    model.will(use("send_file", path="报告.pdf"), "Sent again.")
    owner.says("once more")
    await owner.reads("报告.pdf could not be sent")


async def test_a_long_answer_is_previewed_and_then_arrives_whole(inside, install, model, owner):
    code = "\n".join(f"print('line {number}')" for number in range(30))
    finish = asyncio.Event()
    model.will(Say(f"**Here**: {'prose ' * 650}\n```python\n{code}\n```\nThe end.", wait=finish))
    await inside.serve()
    owner.says("write it")
    await until(lambda: owner.typing and owner.drafts)
    assert not owner.received

    finish.set()
    await owner.reads("The end.")
    first, second = owner.received
    assert first.styled("bold") == ["Here"] and first.text.count("prose") == 650
    assert "\n".join(first.styled("pre") + second.styled("pre")) == code


async def test_buttons_decide_a_request_once_and_across_a_restart(
    lives, install, model, telegram, owner, guest, stranger
):
    command = "echo '<b>$5</b> || **x**' >> ran.txt"
    ran = install.workspace / "ran.txt"
    model.will(use("run_shell", command=command))
    lives.start()
    owner.says("run it")
    request = await owner.reads("ran.txt")
    approve = request.buttons["Approve"]
    assert request.styled("pre") == [command]
    await until(lambda: install.rows("select 1 from outbox where status = 'sent'"))
    await lives.kill()

    lives.start()
    stranger.presses(request, approve)
    guest.presses(request, approve)
    await guest.reads()
    model.will("That was a forward.")
    owner.says(approve, forward_origin={"type": "user", "sender_user": stranger.user})
    await owner.reads("That was a forward.")
    assert request.buttons and not ran.exists() and not stranger.received

    model.will("It ran.")
    owner.presses(request, approve)
    owner.presses(request, approve)
    await owner.reads("It ran.")
    await until(lambda: not request.buttons and len(telegram.spinning) == 1)  # the stranger's
    assert ran.read_text() == "<b>$5</b> || **x**\n"

    model.will(use("run_shell", command="rm ran.txt"), "Left alone.")
    owner.says("remove it")
    request = await owner.reads("rm ran.txt")
    owner.presses(request, request.buttons["Deny"])
    await owner.reads("Left alone.")
    assert ran.exists()


async def test_the_always_button_grants_the_prefix(
    inside, sandbox, install, model, telegram, owner
):
    model.will(*(use("run_shell", command=f"echo a {n}", access="network") for n in "12"), "Both")
    await inside.serve()
    owner.says("run them")
    request = await owner.reads("echo a 1")
    owner.presses(request, request.buttons["Always"])
    await owner.reads("Both")
    assert model.heard("tool")[-1].endswith("a 2")

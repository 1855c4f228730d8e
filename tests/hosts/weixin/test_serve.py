"""Talking to Athlete through WeChat."""

import asyncio
import hashlib
import json
import os
import signal

from tests.fakes.model import Say, use
from tests.fakes.server import until
from tests.fakes.weixin import GUEST, STRANGER, item, quoting


async def recorded(install):
    """The test answers faster than a person, so it waits until the send is on record."""
    await until(lambda: not install.rows("select 1 from outbox where status = 'pending'"))


def stored(install, data):
    files = (path for path in (install.home / "sessions").rglob("*") if path.is_file())
    return [path.name for path in files if path.read_bytes() == data]


async def test_only_private_messages_from_admitted_people_reach_the_model(
    logged_in, install, weixin, model
):
    process = await install.start("serve")
    await weixin.called("getupdates")
    weixin.write("outsider: a stranger", user=STRANGER)
    weixin.write("outsider: a group", group_id="g1@chatroom")
    weixin.write("outsider: an echo of the bot", message_type=2)
    weixin.offer("not a message")
    weixin.offer({"from_user_id": [], "item_list": 5})
    strange = await weixin.ask({"type": 77, "card_item": {}}, None, "look", seq="first")
    assert "type 77" in strange.text and "look" in strange.text
    assert "hello" in (await weixin.ask("hello", user=GUEST)).text

    assert "outsider" not in json.dumps(model.requests)
    assert (await process.kill(signal.SIGTERM)).code == 0
    assert weixin.calls["msg/notifystart"] and weixin.calls["msg/notifystop"]


async def test_a_copy_is_answered_once_and_a_real_repeat_again(serve, weixin, model):
    await serve()
    model.will(slow := Say("你好！", wait=asyncio.Event()), "还没有", "好了")
    original = weixin.write("你好")
    await model.asked()
    await weixin.called("sendtyping")
    polls = len(weixin.calls["getupdates"])
    weixin.offer(original)
    weixin.write("你好")
    await weixin.called("getupdates", polls + 1)
    slow.wait.set()
    await weixin.shows("你好！")
    await until(lambda: weixin.calls["sendtyping"][-1]["status"] == 2)

    await weixin.ask("好了吗")
    await weixin.ask("好了吗")
    assert [bubble.text for bubble in weixin.bubbles] == ["你好！", "还没有", "好了"]


async def test_each_request_takes_its_own_typed_decision(serve, install, weixin, model):
    await serve()
    names = ("a", "b", "c", "d", "e")
    model.will(*(use("run_shell", command=f"touch {name} < /dev/null") for name in names), "Done")
    question = await weixin.ask("make them")
    assert "touch a < /dev/null" in question.text and "同意" in question.text
    for decision, following in zip(("/approve", "/approve", "１", "拒绝"), names[1:], strict=True):
        await recorded(install)
        weixin.write(decision)
        question = await weixin.shows(f"touch {following}")
    assert [name for name in names if (install.workspace / name).exists()] == ["a", "b", "c"]

    for no_decision in (
        item("voice", text="同意"),
        item("voice", text="/approve"),
        quoting("1", svr_id=question.id),
        quoting("what is this?", message_item=item("text", text="1")),
    ):
        await recorded(install)
        asked = len(model.requests)
        await weixin.ask(no_decision)
        await model.asked(asked + 1)
    assert not (install.workspace / "e").exists()
    weixin.write("同意")
    await until((install.workspace / "e").exists)


async def test_quotes_of_every_shape_and_cut_pastes_reach_the_model(serve, install, weixin, model):
    async def heard(*items):
        await weixin.ask(*items)
        return model.heard()[-1]

    await serve()
    model.will("Apples. Pears. Plums.")
    model.default = "Noted"
    mine = weixin.write("my shopping list")
    answer = await weixin.shows("Apples")
    await recorded(install)

    old = quoting("this", title="summary", message_item=item("text", text="the full text"))
    assert "the full text" in await heard(old)
    hollow = quoting("that", message_item={"type": 0, "msg_id": str(mine["message_id"])})
    assert "my shopping list" in await heard(hollow)
    assert "Apples. Pears. Plums." in await heard(quoting("all", svr_id=answer.id))
    digest = hashlib.md5(b"Pears.").hexdigest()
    pears = {"start": "P", "end": ".", "startindex": 0, "endindex": 1, "quotemd5": digest}
    partial = await heard(quoting("some", svr_id=answer.id, partial_text=pears))
    assert "Pears." in partial and "Plums" not in partial
    assert "earlier message" in await heard(quoting("lost", svr_id=404))
    await heard(quoting("read", message_item=weixin.media("file", b"quoted", file_name="q.txt")))
    assert stored(install, b"quoted")

    weixin.write("长" * 2047 + "头")
    assert "长头尾巴" in await heard("尾巴")


async def test_media_of_every_kind_arrives_intact(serve, install, weixin, model):
    await serve()
    picture, bare, video, voice, document = (
        b"\x89PNG\r\n\x1a\n" + os.urandom(size) for size in (500, 600, 700_000, 8, 24)
    )
    weixin.full_urls = False
    keyless = item("image", media={"encrypt_query_param": weixin.cdn.keep(bare)})
    await weixin.ask(weixin.media("image", picture), keyless, "two pictures")
    assert json.dumps(model.requests[-1]).count("data:image/png") == 2

    weixin.full_urls = True
    weixin.cdn.failures = [503]
    await weixin.ask(weixin.media("video", video), "a video")
    await weixin.ask(weixin.media("file", document, file_name="../../报告.pdf", len="32"), "a file")
    await weixin.ask(weixin.media("voice", voice, encode_type=6, text="明天提醒我"))
    assert "明天提醒我" in model.heard()[-1]
    for data, suffix in ((video, ".mp4"), (document, "报告.pdf"), (voice, ".silk")):
        [name] = stored(install, data)
        assert name.endswith(suffix)


async def test_files_over_the_limits_are_refused_both_ways(serve, install, weixin, model):
    await serve()
    with (install.workspace / "dump.sql").open("wb") as dump:
        dump.truncate(50_000_001)
    model.will(use("send_file", path="dump.sql"))
    await weixin.ask(weixin.media("file", b"", file_name="film.mkv", len=(100 << 20) + 1), "swap")
    assert "over this channel's limit of 104.9 MB" in model.heard()[0]
    assert "over the 50 MB limit" in model.heard("tool")[0] and not weixin.cdn.requests


async def test_a_kill_repeats_no_message_and_forgets_neither_cursor_nor_count(
    lives, logged_in, install, weixin, model
):
    lives.start()
    await weixin.called("getupdates")
    weixin.stall = asyncio.Event()
    await weixin.ask("hello")
    await lives.kill()

    weixin.stall, polls = None, len(weixin.calls["getupdates"])
    lives.start()
    await until(lambda: install.rows("select 1 from outbox where status = 'sent'"))
    assert (await weixin.called("getupdates", polls + 1))["get_updates_buf"]
    assert len(weixin.calls["sendmessage"]) == 2
    assert len(weixin.bubbles) == len(model.requests) == 1
    [[tally]] = install.rows("select value from channel_state where key like 'tally:%'")
    assert len(json.loads(tally)["sent"]) == 1


async def test_a_reply_of_3_approves_for_the_session(sandbox, serve, install, weixin, model):
    await serve()
    model.will(*(use("run_shell", command=f"echo a {n}", access="network") for n in "12"), "Both")
    assert "3 for this session" in (await weixin.ask("run them")).text
    await recorded(install)
    weixin.write("3")
    await weixin.shows("Both")
    assert model.heard("tool")[-1].endswith("a 2")

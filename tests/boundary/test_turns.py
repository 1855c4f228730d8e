import asyncio
import sys
import time

import pytest

from athlete.messages import Attachment, Inbound
from tests.fakes.model import KEY, Say, call, use
from tests.fakes.server import until
from tests.inside import GUEST, OWNER
from tests.processes import WAIT_FOR_GO, all_dead, is_alive, process_in


async def test_a_message_sent_mid_turn_joins_at_the_next_step(inside, model):
    model.will(Say(calls=[call("search_files")], wait=(go := asyncio.Event())))
    await inside.say("first")
    await model.asked()
    await inside.say("also this")
    go.set()
    assert (await inside.hears()).endswith("also this")
    roles = [message["role"] for message in model.requests[-1]["messages"]]
    assert (roles, model.aborted) == (["system", "user", "assistant", "tool", "user"], 0)


async def test_a_message_that_comes_during_the_last_step_gets_its_own_answer(inside, model):
    model.will(Say("One", wait=(go := asyncio.Event())), "Two")
    await inside.say("first")
    await model.asked()
    await inside.say("second")
    go.set()
    assert [await inside.hears(), await inside.hears()] == ["One", "Two"]


async def test_one_persons_slow_turn_holds_up_nobody_and_shows_them_nothing(inside, model):
    model.will(Say("Slow", wait=asyncio.Event()))
    await inside.say("the owner's business")
    await model.asked()
    assert (await inside.ask("hello", GUEST)).endswith("hello")
    assert len(model.heard()) == 1
    assert "business" not in await inside.ask("/sessions", GUEST)
    owners = next(it["id"] for it in await inside.athlete.sessions() if it["person"] == "owner")
    assert "There is no session" in await inside.ask(f"/resume {owners}", GUEST)
    assert "There is no session" in await inside.ask(f"/stop {owners}", GUEST)
    assert "working" in await inside.ask("/status")


async def test_each_request_repeats_the_last_even_when_the_project_notes_change(inside, model):
    (notes := inside.workspace / "AGENTS.md").write_text("Use tabs.")
    await inside.use("search_files")
    assert "Use tabs." in model.heard("system")[0]
    notes.write_text("Use spaces.")
    await inside.start()
    await inside.ask("again")
    assert "Use spaces." in model.heard()[-2]
    for before, after in zip(model.requests, model.requests[1:], strict=False):
        assert after["tools"] == before["tools"]
        assert after["messages"][: len(before["messages"])] == before["messages"]


async def test_project_notes_are_not_read_through_a_link_to_the_outside(inside, model, tmp_path):
    (tmp_path / "private").write_text("diary")
    (inside.workspace / "AGENTS.md").symlink_to(tmp_path / "private")
    await inside.ask("hello")
    assert "diary" not in model.heard("system")[0]


async def test_stop_aborts_the_model_call_drops_the_queue_and_lasts(inside, model):
    model.will(Say("Never", wait=asyncio.Event()))
    await inside.say("first")
    await model.asked()
    await inside.say("queued")
    assert await inside.ask("／STOP") == "Stopped."
    await until(lambda: model.aborted)
    await inside.start()
    assert (await inside.ask("next")).endswith("next")
    assert len(model.requests) == 2
    assert not any("queued" in text for text in model.heard())


async def test_stop_ends_every_process_the_session_started_and_no_other(inside, model):
    inside.install.allow_everything()
    detach = "import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(60)"
    await inside.use("run_shell", command=f"'{sys.executable}' -c '{detach}' > left &")
    await inside.use("run_shell", command="echo $$ > behind; sleep 60", background=True)
    model.will(use("run_shell", command=f"echo $$ > guests; {WAIT_FOR_GO}"))
    await inside.say("go", GUEST)
    guests = await process_in(inside.workspace / "guests")
    model.will(
        use("run_shell", command="trap '' TERM; set -m; env -i sleep 60 & echo $! > fg; wait")
    )
    await inside.say("go")
    started = [await process_in(inside.workspace / name) for name in ("left", "behind", "fg")]
    assert await inside.ask("/stop") == "Stopped."
    await all_dead(*started)
    assert is_alive(guests)
    (inside.workspace / "go").touch()
    assert await inside.hears(GUEST) == "Echo: [exit code 0]"
    assert await inside.use("run_shell", command="echo next") == "[exit code 0]\nnext"


async def test_a_turn_that_is_cut_short_again_and_again_is_given_up(inside, model):
    model.default = Say("Never", wait=asyncio.Event())
    await inside.say("restart yourself")
    for times in range(1, 7):
        await model.asked(times)
        await inside.start()
    assert "restarted 6 times in a row" in await inside.hears()
    model.will("Fine")
    assert await inside.ask("hello") == "Fine"


async def test_restarts_do_not_add_up_while_the_work_advances(inside, model):
    await inside.start()
    for times in range(1, 9):
        model.will(
            *(use("search_files", glob=f"{times}{n}") for n in range(3)),
            Say("Never", wait=asyncio.Event()),
        )
        await (inside.say("go") if times == 1 else inside.start())
        await model.asked(4 * times)
    model.will("Done")
    await inside.start()
    assert await inside.hears() == "Done"


@pytest.mark.both_ledgers
async def test_a_message_that_is_delivered_twice_acts_once(inside):
    await inside.start()
    message = Inbound("same", OWNER, "/new", time.time())
    assert await inside.channel.receive([message], {}) == {OWNER}
    await inside.start()
    assert await inside.channel.receive([message], {}) == set()
    assert len(await inside.athlete.outbox()) == 1


async def test_a_cut_paste_reaches_the_model_whole(inside, model):
    await inside.start()
    parts = [Inbound(it, OWNER, it, time.time(), cut=it != "c") for it in "abc"]
    await inside.channel.receive(parts, {})
    assert (await inside.hears()).endswith("\nabc")
    assert len(model.requests) == 1


async def test_a_turn_waits_for_an_attachment_and_hears_if_it_failed(inside, model):
    await inside.say("read this", attachments=(Attachment("../../报告.pdf", {}),))
    await inside.start()
    [download] = await inside.channel.downloads()
    [path] = download.files
    assert (path.name, model.requests) == ("报告.pdf", [])
    assert path.is_relative_to(inside.install.home / "sessions")
    await inside.channel.downloaded(download.message, {path: "it is too large"})
    assert "报告.pdf could not be downloaded: it is too large" in await inside.hears()


async def test_a_file_is_sent_as_it_was_when_queued(inside, model):
    (inside.workspace / "a.txt").write_text("then")
    calls = [call("send_file", path="a.txt"), call("write_file", path="a.txt", content="now")]
    model.will(Say(calls=calls), "Sent")
    await inside.say("go")
    await inside.at_rest()
    assert ((await inside.delivery()).file.name, inside.file) == ("a.txt", b"then")
    assert await inside.hears() == "Sent"
    (inside.workspace / "big").write_bytes(bytes(1001))
    assert "over the 1 kB limit on phone" in await inside.use("send_file", path="big")


async def test_a_pasted_key_reaches_neither_the_model_nor_the_ledger(inside):
    assert KEY not in await inside.ask(f"my key is {KEY} \ud83d")
    assert not any(KEY.encode() in it.read_bytes() for it in inside.install.home.glob("*.sqlite*"))


async def test_an_attachment_on_a_channel_that_is_not_served_holds_nothing_up(inside, model):
    await inside.say("read this", attachments=(Attachment("a.pdf", {}),))
    await inside.close()
    assert (await inside.install.run("run", "--continue", "well?")).code == 0
    assert "a.pdf could not be downloaded" in model.heard()[0]

"""The quota, the window, refusals and uploads, with the pacing turned off."""

import os
import time

import pytest
from yarl import URL

from athlete_hosts.weixin import cdn
from athlete_hosts.weixin.alerts import payload
from tests.fakes.server import until
from tests.fakes.weixin import STRANGER

MORE = "send any message"


def texts(weixin):
    return [bubble.text.partition("\n")[0] for bubble in weixin.bubbles]


async def test_fourteen_notices_leave_room_for_the_answer_and_the_rest_follow_a_reply(
    host, weixin, webhook
):
    notices = [f"private notice {number}" for number in range(14)]
    await host.hear()
    await host.queue("notice", *notices)
    await host.queue("answer", "The answer")
    assert texts(weixin) == [*notices[:7], "The answer"]
    assert MORE in weixin.bubbles[-1].text

    await host.hear("go on")
    assert texts(weixin)[8:] == notices[7:]
    await host.stop()
    [post] = webhook.posts
    assert post["event"] == "held" and "private" not in post["text"]


async def test_what_is_held_after_the_answer_is_mentioned_once(host, weixin):
    await host.hear()
    await host.queue("answer", "The answer")
    await host.queue("notice", *"abcdefghi")
    await host.stop()
    assert texts(weixin)[:-1] == ["The answer", *"abcdef"]
    assert MORE in weixin.bubbles[-1].text


async def test_the_count_outlives_a_restart_a_copy_and_a_stranger(host, weixin, webhook):
    message = await host.hear()
    await host.queue("reply", *"abcdef")
    await host.restart()
    await host.hear(message_id=message["message_id"], context_token=message["context_token"])
    await host.hear(user=STRANGER)
    await host.queue("reply", *"ghijkl")
    assert texts(weixin) == [*"abcdefghij"] and len(weixin.calls["sendmessage"]) == 10
    assert "until you write again" in weixin.bubbles[-1].text

    await until(lambda: webhook.posts)
    await host.restart()
    await host.queue("reply", "m")
    await host.hear("more")
    assert texts(weixin) == [*"abcdefghijklm"] and len(webhook.posts) == 1


async def test_nothing_is_tried_before_the_first_message_or_a_day_after_the_last(host, weixin):
    await host.queue("notice", "first")
    await host.hear(create_time_ms=int(time.time() - 25 * 3600) * 1000)
    await host.queue("notice", "second")
    assert host.count("held") == 2 and not weixin.calls["sendmessage"]
    await host.hear("back")
    assert texts(weixin) == ["first", "second"]


async def test_a_window_that_closed_early_costs_one_retry_and_loses_nothing(host, weixin):
    await host.hear()
    weixin.refuse(3)
    await host.queue("answer", *"abcd")
    assert host.count("held") == 4 and host.count("sent") == 0
    assert len(weixin.calls["sendmessage"]) == 3  # "a", its retry, and "b"
    await host.hear("anything?")
    assert texts(weixin) == [*"abcd"]


async def test_a_message_that_is_always_refused_blocks_no_other(host, weixin):
    await host.hear()
    weixin.refuse(2)
    await host.queue("notice", "cursed")
    weixin.refuse()
    await host.hear("again")
    await host.queue("answer", "fine")
    assert texts(weixin) == ["fine"] and host.count("held") == 1


async def test_a_passing_failure_is_retried_under_one_client_id_with_one_upload(host, weixin):
    await host.hear()
    weixin.scripted["sendmessage"] = [502]
    await host.queue_file("a.txt", b"data")
    weixin.refuse()
    await host.queue("answer", "throttled")
    ids = [call["msg"]["client_id"] for call in weixin.calls["sendmessage"]]
    assert ids[0] == ids[1] != ids[2] == ids[3]
    assert len(weixin.bubbles) == 2 and len(weixin.calls["getuploadurl"]) == 1


async def test_an_invalid_message_becomes_a_dead_letter_and_says_so(host, weixin):
    await host.hear()
    weixin.scripted["sendmessage"] = [{"ret": -3}]
    await host.queue("answer", "odd")
    await weixin.shows("could not be sent")
    assert host.count("dead") == 1


async def test_unconfirmed_sends_are_not_repeated_and_raise_one_warning(host, weixin, webhook):
    await host.hear()
    weixin.unconfirmed = True
    await host.queue("answer", *"abcde")
    await host.stop()
    assert len(weixin.calls["sendmessage"]) == 5
    assert [post["event"] for post in webhook.posts] == ["unconfirmed"]


async def test_an_expiry_that_a_send_meets_is_reported_once_across_restarts(host, weixin, webhook):
    await host.hear()
    weixin.scripted["sendmessage"] = [{"ret": -14}]
    await host.queue("answer", "a", "b")
    assert host.count("held") == 2 and len(weixin.calls["sendmessage"]) == 1
    weixin.rebind("someone-elses-token")
    await host.restart()
    await until(lambda: "expired" in str(host.health()))
    await host.stop()
    assert [post["event"] for post in webhook.posts] == ["login_expired"]


async def test_a_long_answer_comes_in_parts_and_a_very_long_one_as_a_file(host, weixin):
    lines = [f"第 {number} 行 😀 " + "word " * 10 + "end" for number in range(400)]
    await host.hear()
    await host.queue("answer", long := "\n".join(lines[:140]))
    assert len(weixin.bubbles) == 3 and "\n".join(b.text for b in weixin.bubbles) == long

    await host.queue("answer", longer := "\n".join(lines))
    beginning, file = weixin.bubbles[3:]
    shown, _, note = beginning.text.partition("\n\n")
    assert file.name == "answer.md" and file.name in note
    assert f"{shown}\n{file.data.decode()}" == longer


@pytest.mark.parametrize("full_urls", [True, False])
async def test_every_kind_of_file_goes_out_intact(host, weixin, full_urls):
    weixin.full_urls = full_urls
    sizes = {"a.PNG": 100, "b.mp4": 600_000, "c.mp3": 32, "空.txt": 0}
    files = {name: os.urandom(size) for name, size in sizes.items()}
    await host.hear()
    for name, data in files.items():
        await host.queue_file(name, data, caption="1 < 2" if name == "a.PNG" else "")
    caption, *sent = weixin.bubbles
    assert caption.text == "1 ＜ 2"
    assert [bubble.kind for bubble in sent] == ["image", "video", "file", "file"]
    assert [bubble.data for bubble in sent] == list(files.values())
    assert sent[-1].name == "空.txt"


async def test_a_failing_cdn_holds_the_file_and_a_refusing_one_buries_it(host, weixin, monkeypatch):
    monkeypatch.setattr(cdn, "backoff", lambda failures: 0)
    await host.hear()
    weixin.cdn.failures = [500] * 3
    await host.queue_file("later.txt", b"later")
    weixin.cdn.failures = [403]
    await host.queue_file("never.txt", b"never")
    assert "no room" in (await weixin.shows("never.txt could not be sent")).text
    await host.hear("again")
    assert [bubble.data for bubble in weixin.bubbles if bubble.name] == [b"later"]


@pytest.mark.parametrize(
    ("form", "host_name", "body"),
    [
        ("auto", "qyapi.weixin.qq.com", {"msgtype": "text", "text": {"content": "Hi"}}),
        ("auto", "open.feishu.cn", {"msg_type": "text", "content": {"text": "Hi"}}),
        ("auto", "hooks.example", {"channel": "weixin", "event": "held", "text": "Hi"}),
        ("feishu", "hooks.example", {"msg_type": "text", "content": {"text": "Hi"}}),
    ],
)
def test_the_webhook_is_addressed_in_its_own_format(form, host_name, body):
    assert payload(form, URL.build(scheme="https", host=host_name), "held", "Hi") == body

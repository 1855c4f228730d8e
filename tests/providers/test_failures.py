import json
import time

import pytest

from tests.fakes.model import KEY, Fail, Raw, Say, call

AT_ONCE = {"Retry-After": "0"}


def events(*items):
    return Raw(b"".join(b"data: %s\n\n" % json.dumps(it).encode() for it in items))


def delta(finish=None, **content):
    return {"choices": [{"delta": content, "finish_reason": finish}]}


@pytest.mark.parametrize(
    "failure",
    [
        Fail(429, headers=AT_ONCE),
        Fail(503, headers={"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}),
        events(delta(content="Half an ans")),
        events(delta(content="Half"), {"error": {"message": "overloaded", "code": 502}}),
        Raw(b"data: {not json\n\n"),
    ],
    ids=["429", "503", "cut short", "error event", "garbage"],
)
async def test_a_passing_failure_is_tried_again_and_leaves_no_trace(inside, model, failure):
    model.will(failure, "Whole")
    assert await inside.ask("go") == "Whole"
    assert model.requests[0] == model.requests[1]


async def test_retry_after_is_waited_out(inside, model):
    asked = []

    def limited(_request):
        asked.append(time.monotonic())
        return Fail(429, headers={"Retry-After": "1.2"}) if len(asked) == 1 else "Done"

    model.default = limited
    assert await inside.ask("go") == "Done"
    assert asked[1] - asked[0] >= 1.2


async def test_a_bad_key_is_told_once_without_the_key_and_the_message_is_kept(inside, model):
    model.will(Fail(401, f"Incorrect API key {KEY}"))
    told = await inside.ask("book the dentist")
    assert "provider.api_key" in told
    assert KEY not in told + str(inside.install.rows("SELECT * FROM executions"))
    assert len(model.requests) == 1
    await inside.ask("try now")
    assert "book the dentist" in model.heard()[0]


async def test_an_image_that_is_refused_does_not_spoil_the_session(inside, model):
    (inside.workspace / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    model.will(Say(calls=[call("read_file", path="a.png")]))
    model.default = lambda request: Fail(400) if "image_url" in str(request) else "No eyes"
    assert await inside.ask("look") == "No eyes"
    assert "a.png is not shown" in model.heard()[-1]
    assert await inside.ask("thanks") == "No eyes"

import time

import pytest

from tests.fakes.model import KEY, Fail, Raw
from tests.providers.talk import delta, events

AT_ONCE = {"Retry-After": "0"}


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
    """Left to itself, it would try again within 0.75 s."""
    asked = []

    def limited(_request):
        asked.append(time.monotonic())
        return Fail(429, headers={"Retry-After": "0.8"}) if len(asked) == 1 else "Done"

    model.default = limited
    assert await inside.ask("go") == "Done"
    assert asked[1] - asked[0] >= 0.8


async def test_a_bad_key_is_told_once_without_the_key_and_the_message_is_kept(inside, model):
    model.will(Fail(401, f"Incorrect API key {KEY}"))
    told = await inside.ask("book the dentist")
    assert "provider.api_key" in told
    assert KEY not in told + str(inside.install.rows("SELECT * FROM executions"))
    assert len(model.requests) == 1
    await inside.ask("try now")
    assert "book the dentist" in model.heard()[0]

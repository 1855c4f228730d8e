import json

import pytest

from athlete.messages import Usage
from athlete.providers import Denied, ModelError, Overflow, Transient
from tests.fakes.model import Fail, Raw, Say, call
from tests.fakes.responses import FakeResponses, responses_events
from tests.providers.talk import events


def kinds(talk):
    return [it.get("phase") or it.get("type", "user") for it in talk.sent["input"]]


async def test_items_return_in_order_with_finished_reasoning_and_their_phase(talk_to):
    talk = await talk_to(FakeResponses)
    reply = await talk.step(Say("Looking", [call("read")], thinking="Hm"))
    await talk.step("Done")
    assert kinds(talk) == [
        "user",
        "reasoning",
        "commentary",
        "function_call",
        "function_call_output",
    ]
    assert (reply.usage, talk.sent["prompt_cache_key"]) == (Usage(100, 10, 50, 20), "session-1")
    assert not talk.fake.invalid


async def test_reasoning_that_cannot_be_verified_goes_with_the_ids_that_depend_on_it(talk_to):
    talk = await talk_to(FakeResponses)
    await talk.step(Say("Looking", [call("read")], thinking="Hm"))
    await talk.step(Fail(400, "The encrypted content could not be verified"), "Done")
    assert kinds(talk) == ["user", "commentary", "function_call", "function_call_output"]
    assert not any("id" in it for it in talk.sent["input"])


async def test_a_model_with_no_effort_of_none_thinks_a_little(talk_to):
    talk = await talk_to(FakeResponses, thinking="off")
    await talk.step(Fail(400, "'none' is not supported for reasoning.effort"), "Hi")
    assert [it["reasoning"]["effort"] for it in talk.fake.requests] == ["none", "low"]


async def test_two_messages_are_two_paragraphs(talk_to):
    (one, _), (two, end) = responses_events(Say("One")), responses_events(Say("Two"))
    talk = await talk_to(FakeResponses)
    assert (await talk.step(events(*one, *two[1:], *end))).text == talk.streamed == "One\n\nTwo"


async def test_a_response_that_was_not_streamed_is_read(talk_to):
    whole = responses_events(Say("Hi", [call("read")]))[1][-1]["response"]
    talk = await talk_to(FakeResponses)
    reply = await talk.step(Raw(json.dumps(whole).encode(), "application/json"))
    assert (reply.text, len(reply.calls)) == ("Hi", 1)


def failed(code):
    error = {"code": code, "message": "No"}
    return events({"type": "response.failed", "response": {"status": "failed", "error": error}})


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        (failed("server_error"), Transient),
        (failed("context_length_exceeded"), Overflow),
        (events({"type": "error", "code": "insufficient_quota", "message": "No"}), Denied),
        (Say("Half", finish="content_filter"), ModelError),
    ],
)
async def test_a_failure_after_200_is_a_failure(talk_to, response, kind):
    with pytest.raises(ModelError) as failure:
        await (await talk_to(FakeResponses)).step(response)
    assert failure.type is kind

import json

import pytest

from athlete.messages import Result, Usage
from athlete.providers import Malformed, ModelError, Overflow, Transient
from tests.fakes.anthropic import WRONG_PREFIX, FakeAnthropic, anthropic_events
from tests.fakes.model import Fail, Raw, Say, call
from tests.providers.talk import events


def thinks(thought):
    return Say("Looking", [call("read")], thinking=thought)


def thoughts_in(talk):
    blocks = [block for message in talk.replies_sent for block in message["content"]]
    return [it["thinking"] for it in blocks if it["type"] == "thinking"]


async def test_caching_is_on_and_its_tokens_count_as_input(talk_to):
    talk = await talk_to(FakeAnthropic)
    assert (await talk.step("Hi")).usage == Usage(100, 10, 50, 20)
    mark = {"type": "ephemeral"}
    assert talk.sent["cache_control"] == talk.sent["system"][0]["cache_control"] == mark


async def test_thinking_blocks_return_unchanged_and_in_order_even_if_empty(talk_to):
    blocks = [
        {"type": "thinking", "thinking": "", "signature": "S"},
        {"type": "tool_use", "id": "a", "name": "read", "input": {"path": "中"}},
        {"type": "redacted_thinking", "data": "D"},
        {"type": "text", "text": "And"},
        {"type": "tool_use", "id": "b", "name": "read", "input": {}},
    ]
    content = [*blocks, {"type": "text", "text": "\n"}]
    whole = {"type": "message", "content": content, "stop_reason": "tool_use"}
    talk = await talk_to(FakeAnthropic)
    talk.fake.problem = lambda body: None  # it did not sign these
    await talk.step(Raw(json.dumps(whole).encode(), "application/json"))
    talk.entries[-1] = Result("b", "No such file", failed=True)
    await talk.step("Done")
    assert talk.replies_sent[0]["content"] == blocks
    assert [it.get("is_error") for it in talk.sent["messages"][-1]["content"]] == [None, True]


async def test_thinking_from_before_a_change_of_tools_is_refused_once_even_across_a_restart(
    talk_to,
):
    talk = await talk_to(FakeAnthropic)
    await talk.step(thinks("Old"))
    talk.tools = []
    await talk.step(thinks("New"))
    restarted = await talk_to(FakeAnthropic)
    restarted.entries, restarted.tools = talk.entries, []
    await restarted.step("Done")
    assert (talk.fake.invalid, restarted.fake.invalid) == ([WRONG_PREFIX], [])
    assert thoughts_in(restarted) == ["New"]


async def test_thinking_from_before_a_compaction_is_not_sent(talk_to):
    talk = await talk_to(FakeAnthropic)
    await talk.step(thinks("Old"))
    talk.entries[-1] = Result(talk.entries[-1].call_id, "Trimmed")
    talk.rewritten = len(talk.entries)
    await talk.step(thinks("New"))
    await talk.step("Done")
    assert (thoughts_in(talk), talk.fake.invalid) == (["New"], [])


@pytest.mark.parametrize(
    ("level", "refused", "asked"),
    [
        ("max", None, {"type": "adaptive"}),
        ("medium", "adaptive", {"type": "enabled", "budget_tokens": 8192}),
        ("off", None, {"type": "disabled"}),
        ("off", "disabled", {"type": "adaptive"}),
    ],
)
async def test_thinking_is_asked_for_in_a_way_that_the_model_takes(talk_to, level, refused, asked):
    talk = await talk_to(FakeAnthropic, preset="anthropic", thinking=level)
    refusal = Fail(400, f"thinking.type.{refused} is not supported for this model")
    talk.fake.default = lambda it: refusal if it["thinking"]["type"] == refused else "Hi"
    await talk.step()
    assert talk.sent["thinking"] == asked


async def test_an_older_host_gets_less_output_and_no_cache_marks(talk_to):
    talk = await talk_to(FakeAnthropic)
    too_many = Fail(400, "max_tokens: 8192 > 4096, which is the maximum allowed")
    await talk.step(too_many, Fail(400, "cache_control: Extra inputs are not permitted"), "Hi")
    assert talk.sent["max_tokens"] == 4096
    assert "cache_control" not in str(talk.sent)


@pytest.mark.parametrize(
    ("stop", "kind"),
    [
        ("refusal", ModelError),
        ("model_context_window_exceeded", Overflow),
        ("schema_enforcement_failed", Malformed),
    ],
)
async def test_some_stop_reasons_discard_the_calls(talk_to, stop, kind):
    with pytest.raises(ModelError) as failure:
        await (await talk_to(FakeAnthropic)).step(Say(calls=[call("read")], finish=stop))
    assert failure.type is kind


@pytest.mark.parametrize(
    ("kind", "meaning"), [("overloaded_error", Transient), ("not_found_error", ModelError)]
)
async def test_an_error_event_is_judged_by_its_type(talk_to, kind, meaning):
    error = {"type": "error", "error": {"type": kind, "message": "No"}}
    with pytest.raises(ModelError) as failure:
        await (await talk_to(FakeAnthropic)).step(events(error))
    assert failure.type is meaning


async def test_unknown_events_are_ignored(talk_to):
    first, rest = anthropic_events(Say("Hi"))
    citation = {"type": "content_block_delta", "index": 0, "delta": {"type": "citations_delta"}}
    response = events(*first, {"type": "novelty"}, citation, *rest)
    assert (await (await talk_to(FakeAnthropic)).step(response)).text == "Hi"

"""The accents with which servers speak Chat Completions."""

import json

import pytest

from athlete.messages import Call, Instructions, Reply, Result, Usage
from athlete.providers import ModelError, Overflow, Transient
from tests.fakes.model import Fail, Raw, Say, call
from tests.fakes.reasoner import MUST_PASS_BACK, FakeReasoner
from tests.providers.talk import delta, events, fragment

STOP = delta("stop")
FOREIGN = [Reply("", (Call("c0", "read", "{}"),), model="other"), Result("c0", "Done")]


def signed(signature, by="google"):
    return {by: {"thought_signature": signature}}


@pytest.mark.parametrize("preset", ["deepseek", "kimi", ""])
async def test_reasoning_goes_back_and_is_padded_where_there_was_none(talk_to, preset):
    talk = await talk_to(FakeReasoner, preset=preset)
    await talk.step(Say(thinking="Let me look", calls=[call("read")]))
    await talk.step(Say(calls=[call("read")]))
    await talk.step("Done")
    assert [it["reasoning_content"] for it in talk.replies_sent] == ["Let me look", " "]
    assert (talk.streamed, talk.fake.invalid) == ("Done", [])


@pytest.mark.parametrize(("preset", "refusals"), [("deepseek", []), ("", [MUST_PASS_BACK])])
async def test_history_from_another_model_is_padded(talk_to, preset, refusals):
    talk = await talk_to(FakeReasoner, preset=preset)
    talk.entries += FOREIGN
    await talk.step("One")
    await talk.step("Two")
    assert talk.fake.invalid == refusals


async def test_reasoning_returns_once_in_the_field_it_came_in_and_only_to_its_model(talk_to):
    talk = await talk_to(preset="ollama")
    await talk.step(events(delta(reasoning="Hm"), delta("stop", content="A")))
    await talk.step(
        events(delta(reasoning="Ah", reasoning_content="Ah"), delta("stop", content="B"))
    )
    await talk.step("C")
    assert talk.replies_sent == [
        {"role": "assistant", "content": "A", "reasoning": "Hm"},
        {"role": "assistant", "content": "B", "reasoning_content": "Ah"},
    ]
    talk.model = talk.catalog.resolve("another")
    await talk.step("D")
    assert "reasoning" not in str(talk.sent)


async def test_a_server_that_refuses_its_own_reasoning_does_so_once(talk_to):
    talk = await talk_to()
    refusal = Fail(422, "property 'reasoning_content' is unsupported")
    talk.fake.default = lambda it: refusal if "reasoning" in str(it) else Say("A", thinking="Hm")
    for _ in range(3):
        await talk.step()
    assert len(talk.fake.requests) == 4


async def test_openrouter_details_are_merged_before_they_return(talk_to):
    def detail(**fields):
        return delta(reasoning_details=[{"type": "reasoning.text", "index": 0} | fields])

    talk = await talk_to(preset="openrouter", model="anthropic/claude")
    pieces = [detail(text="Let ", signature=""), detail(text="me"), detail(signature="S")]
    body = b": OPENROUTER PROCESSING\n\n" + events(*pieces, delta("stop", content="A")).body
    await talk.step(Raw(body))
    await talk.step("B")
    assert talk.replies_sent[0]["reasoning_details"] == [
        {"type": "reasoning.text", "index": 0, "text": "Let me", "signature": "S"}
    ]
    assert talk.sent["cache_control"] == {"type": "ephemeral"}


async def test_gemini_signatures_return_on_their_calls_and_foreign_calls_get_the_pass(talk_to):
    talk = await talk_to(preset="gemini")
    talk.entries += FOREIGN
    first = fragment("read", "{}", id="a", extra_content=signed("A"))
    late = fragment(extra_content=signed("C", "vertex"))
    calls = [first, fragment("read", "{}", id="b"), fragment("read", "{}", id="c"), late]
    await talk.step(events(*calls, STOP))
    await talk.step("Done")
    assert [it.get("extra_content") for m in talk.replies_sent for it in m["tool_calls"]] == [
        signed("skip_thought_signature_validator"),
        signed("A"),
        None,
        signed("C", "vertex"),
    ]


async def test_gemini_behind_a_gateway_gets_the_pass_once_it_asks(talk_to):
    talk = await talk_to()
    talk.entries += FOREIGN
    await talk.step(Fail(400, "Function call is missing a thought_signature"), "Done")
    assert "skip_thought_signature_validator" in str(talk.sent)


@pytest.mark.parametrize(
    "stream",
    [
        [fragment("a", '{"n"', id="1"), fragment(None, ": 1}"), fragment("b", id="2")],
        [fragment("a", '{"n": 1}', id="1", index=0), fragment("b", "", id="2", index=0)],
        [fragment("a", '{"n": 1}', id="1", index=0), fragment("b", "{}", id="1", index=1)],
        [fragment("a", '{"n": 1}'), fragment("b", "{}")],
        [fragment("a", {"n": 1}, index=0), fragment("b", index=1)],
        [fragment("a", '{"n"', id="1"), fragment("a", ": 1}", id="1"), fragment("b", id="2")],
    ],
    ids=["no index", "one index", "one id", "neither", "as an object", "name repeated"],
)
async def test_parallel_calls_are_told_apart_whatever_the_finish_reason(talk_to, stream):
    reply = await (await talk_to()).step(events(*stream, STOP))
    assert [(it.name, it.arguments) for it in reply.calls] == [("a", '{"n": 1}'), ("b", "{}")]


@pytest.mark.parametrize(
    "response",
    [
        events(delta("stop", content=[{"type": "thinking"}, {"type": "text", "text": "Hi"}])),
        events(delta(refusal="Hi") | {"obfuscation": "x"}, "[DONE]"),
        Raw(
            json.dumps(
                {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}
            ).encode(),
            "application/json",
        ),
    ],
    ids=["blocks", "a refusal", "not streamed"],
)
async def test_text_is_found_wherever_it_is(talk_to, response):
    assert (await (await talk_to()).step(response)).text == "Hi"


TOTALS = {"prompt_tokens": 90, "completion_tokens": 12}


@pytest.mark.parametrize(
    "event",
    [
        {"choices": [], "usage": TOTALS | {"prompt_tokens_details": {"cached_tokens": 64}}},
        {"usage": TOTALS | {"prompt_cache_hit_tokens": 64}},
        {"choices": [{"usage": TOTALS | {"cached_tokens": 64}}]},
    ],
    ids=["openai", "deepseek", "kimi"],
)
async def test_cache_hits_are_counted(talk_to, event):
    assert (await (await talk_to()).step(events(STOP, event))).usage == Usage(90, 12, 64)


@pytest.mark.parametrize(
    ("finish", "kind"),
    [
        ("error", Transient),
        ("insufficient_system_resource", Transient),
        ("model_context_window_exceeded", Overflow),
        ("length", Overflow),
        ("content_filter", ModelError),
    ],
)
async def test_some_finish_reasons_are_failures(talk_to, finish, kind):
    with pytest.raises(ModelError) as failure:
        await (await talk_to()).step(events(delta(finish), {"usage": {"prompt_tokens": 9}}))
    assert failure.type is kind


async def test_an_unknown_server_is_sent_nothing_that_was_not_asked_for(talk_to):
    talk = await talk_to()
    talk.entries += [*FOREIGN, Instructions("Be thorough")]
    await talk.step("Hi")
    assert talk.sent.keys() == {"model", "stream", "stream_options", "tools", "messages"}
    assert talk.replies_sent[0].keys() == {"role", "content", "tool_calls"}
    assert [it["role"] for it in talk.sent["messages"]].count("system") == 1


@pytest.mark.parametrize(
    ("preset", "thinking", "fields"),
    [
        ("", "high", {"reasoning_effort": "high", "max_tokens": 99}),
        ("deepseek", "off", {"thinking": {"type": "disabled"}, "max_tokens": 99}),
        ("kimi", "high", {"thinking": {"type": "enabled"}, "max_tokens": 99}),
        ("qwen", "off", {"enable_thinking": False, "max_tokens": 99}),
        ("glm", "", {"tool_stream": True, "max_tokens": 99}),
        ("minimax", "high", {"reasoning_split": True, "max_tokens": 99}),
        ("openrouter", "low", {"reasoning": {"effort": "low"}, "max_tokens": 99}),
        ("vllm", "low", {"chat_template_kwargs": {"enable_thinking": True}, "max_tokens": 99}),
        ("openai", "", {"prompt_cache_key": "session-1", "max_completion_tokens": 99}),
    ],
)
async def test_each_preset_is_asked_in_its_own_words(talk_to, preset, thinking, fields):
    talk = await talk_to(preset=preset, thinking=thinking, max_output_tokens="99")
    await talk.step("Hi")
    usual = {"model", "stream", "stream_options", "tools", "messages"}
    assert {name: it for name, it in talk.sent.items() if name not in usual} == fields


@pytest.mark.parametrize(
    ("refused", "said", "given"),
    [
        ("stream_options", "Unrecognized request argument: stream_options", {}),
        ("'max_tokens'", "Use 'max_completion_tokens' instead.", {"max_output_tokens": "9"}),
        ("disabled", "该模型始终思考，不支持关闭", {"preset": "glm", "thinking": "off"}),
        ("reasoning_effort", "This model does not support thinking", {"thinking": "max"}),
    ],
)
async def test_a_refused_field_is_given_up_for_good(talk_to, refused, said, given):
    talk = await talk_to(**given)
    talk.fake.default = lambda request: Fail(400, said) if refused in str(request) else "Hi"
    await talk.step()
    asked = len(talk.fake.requests)
    await talk.step()
    assert len(talk.fake.requests) == asked + 1 > 2


async def test_thinking_that_only_the_total_counts_is_output(talk_to):
    talk = await talk_to(preset="gemini")
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 900}
    reply = await talk.step(events(delta("stop", content="Hi"), {"usage": usage}))
    assert reply.usage == Usage(100, 800)


async def test_llama_cpp_is_asked_for_signs_of_life_while_it_reads_a_prompt(talk_to):
    talk = await talk_to(preset="llama.cpp")
    reading = delta(role="assistant", content=None) | {"prompt_progress": {"processed": 2048}}
    assert (await talk.step(events(reading, delta("stop", content="Hi")))).text == "Hi"
    assert talk.sent["return_progress"]
    await talk.step(Fail(400, "unknown field return_progress"), "Hi")
    assert "return_progress" not in talk.sent

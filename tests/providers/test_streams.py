"""Whatever is said, and wherever the network cuts it, each parser puts the same reply together."""

import json
from importlib import import_module
from itertools import pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from athlete.messages import Reply
from athlete.providers import Transient, visible
from athlete.providers.sse import EventParser
from tests.fakes.anthropic import anthropic_events
from tests.fakes.model import Say, chat_events, encoded, raw_call
from tests.fakes.responses import responses_events

EVENTS = {"chat": chat_events, "responses": responses_events, "anthropic": anthropic_events}
seeded = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)

_text = st.text(st.sampled_from('ab \n\r"\\:{\u2028\u0085中😀'), max_size=20)
_calls = st.lists(st.dictionaries(_text, _text, max_size=2), max_size=3).map(
    lambda found: [raw_call(f"t{n}", json.dumps(it), f"c{n}") for n, it in enumerate(found)]
)
_says = st.builds(Say, text=_text, thinking=_text, calls=_calls)
_cuts = st.lists(st.floats(0, 1), max_size=30)


def cut(whole, fractions):
    edges = [0, *sorted(int(len(whole) * it) for it in fractions), None]
    return [whole[start:end] for start, end in pairwise(edges)]


def parse(api, chunks):
    parser, stream = EventParser(), import_module(f"athlete.providers.{api}").Stream()
    found = [event for chunk in chunks for event in parser.feed(chunk)] + parser.close()
    return "".join(map(stream.feed, found)), stream.reply(), "".join(stream.thoughts)


@pytest.mark.parametrize("api", EVENTS)
@seeded
@given(_says, st.integers(1, 9), _cuts, st.sampled_from([b"\n", b"\r\n", b"\r"]))
def test_a_reply_survives_any_chunk_boundaries(api, say, size, cuts, line_end):
    first, rest = EVENTS[api](say, size=size)
    wire = encoded(first + rest).replace(b"\n", line_end)
    streamed, reply, thought = parse(api, cut(wire, cuts))
    assert streamed == reply.text == say.text and thought == say.thinking
    assert [raw_call(it.name, it.arguments, it.id) for it in reply.calls] == say.calls
    assert json.dumps(say.thinking) in json.dumps(reply.native) or not say.thinking
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (100, 10)
    assert reply == parse(api, [wire[at : at + 1] for at in range(len(wire))])[1]


@pytest.mark.parametrize(("api", "after_finish"), [("chat", 2), ("responses", 0), ("anthropic", 1)])
@seeded
@given(_says, st.floats(0, 1))
def test_a_stream_that_ends_early_is_never_taken_for_a_reply(api, after_finish, say, fraction):
    first, rest = EVENTS[api](say, size=3)
    unfinished = (first + rest)[: -after_finish - 1]
    with pytest.raises(Transient):
        parse(api, [encoded(unfinished[: int(len(unfinished) * fraction)])])


_parts = ["<think>", "</think>", "<", "th", "ink>", " ", "\n", "`", "a", "[TOOL", "<tool_call>."]


@settings(seeded, max_examples=300)
@given(st.lists(st.sampled_from(_parts), max_size=8).map("".join), st.booleans(), _cuts)
def test_what_is_streamed_is_the_start_of_the_answer_and_never_the_thinking(rest, thinks, cuts):
    text = ("\n<think>SECRET</think>" if thinks else " a<think></think>") + rest
    preview = visible.Preview(starts_thinking=False)
    streamed = "".join(map(preview.feed, cut(text, cuts)))
    answer = visible.settle(Reply(text)).text
    assert answer.startswith(streamed)
    assert "SECRET" not in answer

"""Thinking and tool markup that a server leaves in the text."""

import pytest

from athlete.providers import Malformed
from tests.fakes.model import Say, call
from tests.providers.talk import FAKES, delta, events

DSML = (
    '<｜DSML｜function_calls>\n<｜DSML｜invoke name="run_shell">\n'
    '<｜DSML｜parameter name="command" string="true">touch ran</｜DSML｜parameter>\n'
    "</｜DSML｜invoke>\n</｜DSML｜function_calls>"
)


def letter_by_letter(text):
    return events(*(delta(content=it) for it in text), delta("stop"))


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<think>Hm</think>\n\nHi", "Hi"),
        ("\n<mm:think>Hm</mm:think>Hi", "Hi"),
        ("Hi <think>Hm</think>there", "Hi there"),
    ],
)
async def test_thinking_in_tags_is_replayed_but_neither_shown_nor_streamed(talk_to, text, answer):
    talk = await talk_to()
    assert (await talk.step(letter_by_letter(text))).text == talk.streamed == answer
    await talk.step("Bye")
    assert talk.replies_sent[0]["content"] == text


async def test_thinking_that_was_cut_off_is_no_answer_and_leaves_no_empty_message(talk_to):
    talk = await talk_to()
    reply = await talk.step(Say("<think>Hm, hm", finish="length"))
    assert (reply.text, reply.cut_off, talk.streamed) == ("", True, "")
    await talk.step("Hi")
    assert not talk.replies_sent


async def test_once_the_opening_tag_has_been_missing_the_stream_waits_for_the_closing_one(talk_to):
    talk = await talk_to()
    assert (await talk.step("Hm\n</think>\n\nOne")).text == "One"
    talk.activity.clear()
    assert (await talk.step(letter_by_letter("Hm</think>Two"))).text == talk.streamed == "Two"


@pytest.mark.parametrize(
    "markup",
    [
        DSML,
        DSML.replace("｜", "｜｜"),
        DSML.replace("｜", "|"),
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read",
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.read:0",
        '<tool_call>\n{"name": "read", "arguments": {}}\n</tool_call>',
        "<tool_call>read<arg_key>path</arg_key>",
        '<minimax:tool_call>\n<invoke name="read">',
        "<function=read>{}</function>",
        '[TOOL_CALLS][{"name": "read"}]',
    ],
)
async def test_tool_markup_is_a_malformed_call_and_is_not_streamed(talk_to, markup):
    talk = await talk_to()
    with pytest.raises(Malformed):
        await talk.step(letter_by_letter(f"On it. {markup}"))
    assert talk.streamed == "On it. "


@pytest.mark.parametrize("kind", FAKES)
async def test_markup_beside_real_calls_is_only_left_out(talk_to, kind):
    talk = await talk_to(kind)
    reply = await talk.step(Say(f"On it.{DSML}", [call("read")]))
    assert (reply.text, talk.streamed, len(reply.calls)) == ("On it.", "On it.", 1)


@pytest.mark.parametrize(
    "text",
    [
        f"It looks like this:\n```xml\n{DSML}\n```\nSee?",
        "Strip `<think>` and `</think>`, then `<tool_call>{}`.",
        "Qwen closes with </think> and calls with <tool_call> tags.",
        "if a <",
        " going on from where it was cut off",
    ],
)
async def test_an_answer_about_such_tags_arrives_whole(talk_to, text):
    talk = await talk_to()
    assert (await talk.step(letter_by_letter(text))).text == talk.streamed == text


async def test_a_call_written_as_text_is_asked_for_again_and_neither_shown_nor_run(inside, model):
    inside.install.allow_everything()
    model.will(DSML, "Done")
    assert await inside.ask("go") == "Done"
    assert not (inside.workspace / "ran").exists()
    assert "DSML" not in str(model.requests[-1])

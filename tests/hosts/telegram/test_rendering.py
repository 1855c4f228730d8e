import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from athlete.messages import Delivery
from athlete_hosts.chat.cutting import width
from athlete_hosts.telegram import outbound
from athlete_hosts.telegram.markdown import render
from tests.fakes.telegram import Sent, check_text


def pieces(markdown, kind="answer"):
    """The messages that it becomes, each checked as Telegram would check it."""
    sent = []
    for part in outbound.split(Delivery(1, "key", "1001", kind, markdown)):
        entities = [entity.as_json() for entity in part.body.entities]
        check_text(part.body.text, entities)
        check_text(part.body.plain(), [])
        sent.append(Sent(0, "sendMessage", part.body.text, entities))
    return sent


def squeezed(text):
    return "".join(text.split())


def test_markdown_becomes_text_and_entities():
    [sent] = pieces("# Plan\n\n😀 **bold**, `code` and [a link](https://example.com/x)\n\n- one")
    assert sent.text == "Plan\n\n😀 bold, code and a link\n\n• one"
    assert sent.styled("bold") == ["Plan", "bold"]
    assert sent.styled("code") == ["code"]
    assert sent.styled("text_link") == ["a link"]


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [
        ("3. one\n\n   more\n4. two", "3. one\nmore\n4. two"),
        ("Steps:\n1. one\n   - in\n\n1. two\n\nEnd", "Steps:\n1. one\n  • in\n2. two\n\nEnd"),
        ("- run\n  ```\n  make\n  ```\n- [x] done", "• run\nmake\n• ☑ done"),
        ("> one\n>\n> two\n\n\n\n---", "one\n\ntwo\n\n————————"),
        (
            "a|b\n-|-\n[x](https://c.d)|**y**",
            f"a{' ' * 14} | b\n{'-' * 15}-+--\nx (https://c.d) | y",
        ),
        ("#", "#"),
    ],
)
def test_blocks_keep_their_order_and_spacing(markdown, shown):
    assert [sent.text for sent in pieces(markdown)] == [shown]


def test_a_command_in_a_request_is_shown_exactly():
    command = "grep '\\(\\alpha\\)' *.py || echo \"$A$B\" <in >out # **x** `y`\n\t  ```\n&amp;"
    [sent] = pieces(f"Run this?\n\n````sh\n{command}\n````", "request")
    assert sent.styled("pre") == [command]


def test_only_the_last_part_of_a_request_has_buttons():
    text = "```\n" + "echo again\n" * 600 + "```"
    request = Delivery(1, "key", "1001", "request", text, request=7)
    reminder = Delivery(2, "key", "1001", "answer", "Still waiting.", request=7)
    assert [part.request for part in outbound.split(request)] == [None, 7]
    assert [part.request for part in outbound.split(reminder)] == [None]


def test_a_command_reply_is_not_read_as_markdown():
    assert pieces("*a* _b_", "reply")[0].text == "*a* _b_"


def test_a_code_block_that_meets_the_limit_is_code_on_both_sides():
    code = "\n".join(f"    print('line {number}')" for number in range(30))
    sent = pieces("word " * 380 + "\n" + "more " * 400 + f"\n```python\n{code}\n```")
    assert len(sent) == 2
    assert "\n".join(block for piece in sent for block in piece.styled("pre")) == code


def test_one_enormous_line_of_code_is_cut_and_stays_code():
    sent = pieces(f"```\n{'x' * 9000}\n```")
    assert [len(piece.styled("pre")[0]) for piece in sent] == [4096, 4096, 808]


def test_emoji_count_double_and_are_never_halved():
    text = "a" + "😀" * 5000
    sent = pieces(text)
    assert "".join(piece.text for piece in sent) == text
    assert [width(piece.text) for piece in sent] == [4095, 4096, 1810]


def test_no_formatting_is_lost_to_the_limit_on_entities():
    sent = pieces(" ".join(f"`w{number}`" for number in range(250)))
    assert [word for piece in sent for word in piece.styled("code")] == [
        f"w{number}" for number in range(250)
    ]


def test_long_addresses_are_spread_over_messages():
    sent = pieces(" ".join(f"[n{n}](https://example.com/{'p' * 400})" for n in range(40)))
    assert sum(len(piece.styled("text_link")) for piece in sent) == 40


_FRAGMENTS = st.sampled_from(
    [
        *("word, ", "汉字。", "😀", "x", " ", "\n", "\n\n", "\r\n", "**b** ", "*", "`c` ", "> "),
        *("\n```\n", "\n- ", "\n# ", "<i>", "|a|b|\n|-|-|\n", "[l](https://example.com/p) ", "~"),
        *("![", "](y)", "\n[d]: e\n", "- [ ] "),
    ]
)
_RUNS = st.builds(str.__mul__, _FRAGMENTS, st.sampled_from([1, 1, 2, 130, 1100]))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(_RUNS, max_size=8).map("".join))
def test_any_answer_is_cut_into_valid_messages_that_lose_nothing(markdown):
    markdown = f"Start\n\n{markdown}"
    shown = "".join(piece.text for piece in pieces(markdown))
    assert squeezed(shown) == squeezed(render(markdown).text)
    assert all(shown.count(word) == markdown.count(word) for word in ("word", "汉字", "😀"))

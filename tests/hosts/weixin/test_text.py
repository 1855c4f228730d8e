"""Fitting text to WeChat, reading its quotes, and its cipher."""

import hashlib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from athlete.messages import Delivery
from athlete_hosts.chat.cutting import width
from athlete_hosts.weixin import cipher
from athlete_hosts.weixin.markdown import adapt, split
from athlete_hosts.weixin.parts import parts_of
from athlete_hosts.weixin.quotes import select
from athlete_hosts.weixin.wire import Selection

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)
words = st.lists(st.sampled_from(["a", "bc ", "预算", "。", "😀", "x" * 70, "\n", "\n\n"])).map(
    "".join
)
prose_and_code = st.lists(words | words.map("\n```9\n{}\n```\n".format), max_size=8).map("".join)
scraps = ["`", "```", "~~~", "`" * 90, "\n", " ", "😀" * 9, "<", "*", "字", "![a](b)", "##### "]
anything = st.lists(st.sampled_from(scraps), max_size=80).map("".join)


def delivery(kind, text, **fields):
    return Delivery(id=1, key="k", chat="u", kind=kind, text=text, **fields)


@quick
@given(prose_and_code, st.integers(64, 300))
def test_splitting_loses_nothing_and_leaves_no_fence_open(text, limit):
    pieces = list(split(text, limit))
    assert all(piece.strip() and width(piece) <= limit for piece in pieces)
    assert all(piece.count("```") % 2 == 0 for piece in pieces)
    assert re.sub(r"[\s`9]", "", "".join(pieces)) == re.sub(r"[\s`9]", "", text)


@quick
@given(anything, st.integers(64, 300))
def test_any_text_is_split_into_pieces_that_still_fit_once_adapted(text, limit):
    assert all(width(adapt(piece)) <= limit for piece in split(text, limit))


def test_a_code_block_of_one_long_line_is_reopened_with_its_language():
    pieces = list(split("```js\n" + "x" * 9000 + "\n```", 3750))
    assert all(re.fullmatch("```js\nx+\n```", piece) for piece in pieces)
    assert "".join(pieces).count("x") == 9000


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("if a < b, `a < b`", "if a ＜ b, `a < b`"),
        ("*重点* and *this*, **加粗**, 2 * 3 * 4", "重点 and *this*, **加粗**, 2 * 3 * 4"),
        ("#### Four\n##### Five", "#### Four\nFive"),
        ("![chart](https://a.example/c.png)", "[chart](https://a.example/c.png)"),
        ("<https://a.example/>", "https://a.example/"),
        ("```\n##### *中* <x>\n```\n<y>", "```\n##### *中* <x>\n```\n＜y>"),
    ],
)
def test_markdown_that_wechat_mangles_is_rewritten_outside_code(written, shown):
    assert adapt(written) == shown


def test_code_is_never_divided_between_the_chat_and_the_file():
    code = "```py\n" + "print(1)\n" * 2000 + "```"
    opening, rest = parts_of(delivery("answer", f"Here it is:\n{code}"))
    assert opening.startswith("Here it is:") and "print" not in opening
    assert rest.content == code.encode()


def test_plain_text_keeps_its_stars_and_loses_no_line():
    assert parts_of(delivery("reply", "/name <名> *新*")) == ["/name ＜名> *新*"]


def test_a_request_shows_its_command_exactly_and_says_how_to_answer():
    text = "Run this?\n````sh\ncat <<E\n```\n##### ![a](b) *中* <x>\n\nE\n````"
    [shown] = parts_of(delivery("request", text, request=7))
    assert shown.startswith(text)
    assert "1" in shown and "同意" in shown and "拒绝" in shown


def test_a_request_too_long_for_one_message_comes_whole_as_a_file_first_and_says_so():
    text = "Run this?\n```sh\n" + "echo a < b\n" * 400 + "```"
    file, question = parts_of(delivery("request", text, request=7))
    assert file.content == text.encode()
    assert "only the beginning" in question and file.name in question and "同意" in question


@pytest.mark.parametrize("endindex", [2, 1], ids=["from the top", "from the start"])
def test_a_partial_quote_is_found_however_its_end_is_counted(endindex):
    text, chosen = "one. two. three. four.", "two. three."
    digest = hashlib.md5(chosen.encode()).hexdigest()
    assert (
        select(text, Selection(start="tw", end=".", endindex=endindex, quotemd5=digest)) == chosen
    )


def test_a_partial_quote_that_is_not_there_quotes_everything():
    assert select("one. two.", Selection(start="one", startindex=10**12, end=".")) == "one. two."


async def test_the_cipher_agrees_with_the_known_vector():
    async def through(transform, data):
        async def bytewise():
            for byte in data:
                yield bytes([byte])

        return b"".join([chunk async for chunk in transform(bytewise(), key)])

    key, hello = bytes(range(16)), bytes.fromhex("5d8749e2af7531b2bf6661e9e5daf012")
    hex_form = "MDAwMTAyMDMwNDA1MDYwNzA4MDkwYTBiMGMwZDBlMGY="
    assert cipher.read_key("AAECAwQFBgcICQoLDA0ODw==") == cipher.read_key(hex_form) == key
    assert cipher.write_key(key) == hex_form
    assert await through(cipher.encrypt, b"hello") == hello
    assert await through(cipher.decrypt, hello) == b"hello"

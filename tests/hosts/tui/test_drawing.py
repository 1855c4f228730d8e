"""An item that could not be drawn would keep its whole session from being opened."""

import re
from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from athlete.boundary.timeline import Answer, Said, Thought, ToolCall
from athlete_hosts.tui.drawing import draw
from athlete_hosts.tui.markdown import rendered

PIECES = [
    *("\n", "\n\n", "\r", "\t", "    ", "word ", "中文", "👩‍💻", "\x1b[2J", "\x9b"),
    *("```", "```py\n", "`", "**", "# ", "- ", "1. ", "> ", "> " * 30, "---\n", "<b>", "[/]"),
    *("|a|b|\n|-|-|\n", "|", "![i](x)", "[l](&#27;)", "[l]: x\n", "[l]", "- |a|\n  |-|\n"),
]
ESCAPES = ["&#27;", "&#13;", "&#10;", "&#x9b;", "&Tab;", "%1b", "%c2%9b", "%07", "%0a", "\\\x1b"]
PLACES = [
    *("{}", "<http://a/{}>", "<a{}@b.c>", "[{0}]({0})", "![{0}]({0} '{0}')", "![<http://{}>](x)"),
    *("```{0}\n{0}", "|<a:{0}>|\n|-|\n|<ab:{0}>|", "[l]: <{}>\n\n[l]", "# <ab:{}>"),
]
MARK = "Ж"
LEAVES = [MARK, f"# {MARK}", f"**{MARK}**", f"[{MARK}](x)", f"<{MARK}>", f"`{MARK}`"]

fuzzed = settings(max_examples=60, derandomize=True, deadline=None, database=None)
widths = st.integers(20, 120)


def assert_safe(rows, width):
    for row in rows:
        assert row.cell_length <= width
        assert not re.search(r"[\x00-\x1f\x7f-\x9f]", row.text)


@fuzzed
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), widths)
def test_any_text_is_drawn_within_its_width_and_without_control_codes(text, width):
    call = ToolCall("k", 0, text, "tool", {text: text}, "done", text, 0, text)
    for item in (Answer("k", 0, text), Said("k", 0, text), Thought("k", 0, text), call):
        assert_safe((*draw(item, width, True), *draw(item, width, False)), width)


@fuzzed
@given(st.text("*_`~[]()<>!#|-:&;%1b\\ \n\ta中", max_size=80), widths)
def test_markdown_of_any_punctuation_is_drawn_within_its_width(text, width):
    assert_safe(rendered(text, width), width)


def test_no_control_code_is_decoded_from_markdown():
    for place, escape in product(PLACES, ESCAPES):
        assert_safe(rendered(place.format(escape), 80), 80)


@fuzzed
@given(
    st.lists(st.sampled_from(["> ", "- ", "1. ", "123456789. "]), max_size=25),
    st.sampled_from(LEAVES),
    widths,
)
def test_no_nesting_hides_a_word(openings, leaf, width):
    assert MARK in "".join(it.text for it in rendered("".join(openings) + leaf, width))


@fuzzed
@given(st.integers(1, 60), widths)
def test_no_table_is_too_wide_to_show_each_cell(columns, width):
    table = "".join(f"|{cell}" * columns + "|\n" for cell in ("heading", "-", MARK))
    assert "".join(it.text for it in rendered(table, width)).count(MARK) == columns


def test_past_its_limits_markdown_is_shown_as_written_and_then_cut():
    def ending(text):
        return "".join(it.text for it in draw(Answer("k", 0, text), 80, False)[-2:])

    block = "word " * 3_998
    assert "**" not in ending(f"{block}**last**")
    assert "**last**" in ending(f"{block}word **last**")
    assert "**last**" in ending(f"{block}\n\n" * 4 + "**last**")
    assert "sessions export" in ending("word " * 40_000 + "!")


def test_a_link_shows_where_it_leads_even_if_that_is_given_later():
    rows = rendered("See [the bank][1].\n\nMore.\n\n[1]: https://elsewhere.example", 80)
    assert rows[0].text.strip() == "See the bank (https://elsewhere.example)."

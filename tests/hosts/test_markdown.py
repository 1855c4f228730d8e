"""What Telegram and the dashboard both make of an answer's Markdown."""

import pytest

from athlete_hosts import markdown
from athlete_hosts.telegram.markdown import render
from athlete_hosts.web.markdown import tree


def on_the_page(text):
    def words(node):
        return node if isinstance(node, str) else "".join(map(words, node[2:]))

    return "\n\n".join(map(words, tree(text)[2:]))


def on_telegram(text):
    return render(text).text


both = pytest.mark.parametrize("shown", [on_telegram, on_the_page])


@both
@pytest.mark.parametrize(
    "text",
    [
        "Use List<String> or Map<K, V>.",
        '<div class="note">\n<b>raw</b> HTML\n</div>',
        "<!-- a comment -->",
        "<tg-spoiler>x</tg-spoiler>",
        "It is $5 and $6, or $HOME/$USER, or $$",
        "if a||b or c||d",
        "Edit __init__.py and snake_case_name",
        "2*3*4 and x**2+y**2",
        "from ~5 to 9~ or ~/notes",
        "Sources:\n\n[1]: https://example.com/paper",
        "[^1]: Footnote",
        "a | b\n--|--\nx||y | z",
    ],
)
def test_what_only_looks_like_markup_is_kept(shown, text):
    assert shown(text) == text


@both
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("See [the loop](src/loop.py).", "See the loop (src/loop.py)."),
        ("![chart](out/chart.png)", "chart (out/chart.png)"),
        ("[](https://example.com/a)", "https://example.com/a"),
        ("[me](tg://user?id=1)", "me (tg://user?id=1)"),
        ("- [1]: https://example.com/paper", "[1]: https://example.com/paper"),
        ("Run:\n```make", "make"),
        ("**注意：** `rm \ufdd0`", "rm \ufdd0"),
        ("    one\n\r two", "two"),
        ("```sh rm -r build\nmake\n```", "sh rm -r build\n"),
    ],
)
def test_what_cannot_be_formatted_is_written_out(shown, text, words):
    assert words in shown(text)


@both
@pytest.mark.parametrize(
    ("within", "past"),
    [
        ("**a**".ljust(markdown._LONGEST, "b"), "**a**".ljust(markdown._LONGEST + 1, "b")),
        (">" * (markdown._DEEPEST - 1) + "a", ">" * markdown._DEEPEST + "a"),
        ("# a\n" * (markdown._MOST_EVENTS // 3), "# a\n" * (markdown._MOST_EVENTS // 3 + 1)),
        ("|a" * 99 + "\n" + "|-" * 99 + "\na", ("|a" * 500 + "\n" + "|-" * 500 + "\na" * 600)),
    ],
    ids=["long", "deep", "dense", "short rows"],
)
def test_past_a_limit_it_is_shown_as_written(shown, within, past):
    assert shown(within) != within and shown(past) == past


def test_one_long_cell_does_not_widen_every_row_on_telegram():
    table = f"a|b\n-|-\n{'x' * 5000}|y\n" + "c|d\n" * 100
    assert "x" * 5000 + " | y" in on_telegram(table) and len(on_telegram(table)) < 2 * len(table)


@both
def test_tasks_with_blank_lines_between_have_one_box_each(shown):
    words = shown("- [ ] write\n\n- [x] test")
    assert "☐ write" in words and "☑ test" in words and "[" not in words


def test_chinese_is_bold_though_no_space_follows_its_punctuation():
    text = "**注意：**这是**重点**，见**《手册》**第二章：**`a`** 和`**原样：**`"
    shown = render(text)
    assert shown.text == on_the_page(text) == "注意：这是重点，见《手册》第二章：a 和**原样：**"
    bold = [shown.text[it.offset : it.end] for it in shown.entities if it.type == "bold"]
    assert bold == ["注意：", "重点", "《手册》", "a"]

"""Text as rows of cells. Only the terminal's own colours are used, so any theme of it works."""

import re
from collections import ChainMap
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import ClassVar

import pyromark
from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich import box, markdown
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.segment import Segment
from rich.style import Style
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text
from rich.theme import Theme
from textual.strip import Strip

from athlete.text import plain

BLANK = Strip([])

# Laying out more than these would stall the screen, so it is shown as written.
_LONGEST = 50_000
_LONGEST_BLOCK = 20_000
_DEEPEST = 18  # the parser drops what lies deeper
_CELLS = 4  # that a level of nesting or a table's column takes at the least
_STYLES = {
    **dict.fromkeys(("h1", "h2"), "bold blue"),
    **dict.fromkeys(("h3", "h4", "h5", "h6", "table.header"), "bold"),
    **dict.fromkeys(("item.bullet", "item.number", "table.border", "block_quote"), "dim"),
    "code": "cyan",
    "code_block": "none",
    "link": "none",
    "link_url": "blue underline",
}
_CONSOLE = Console(
    theme=Theme({f"markdown.{name}": style for name, style in _STYLES.items()}),
    markup=False,
    emoji=False,
    highlight=False,
    tab_size=4,
)
# Rich would leave out whatever looks like HTML, such as the end of `List<String>`.
_PARSER = MarkdownIt(options_update={"html": False, "breaks": True}).enable(
    ["strikethrough", "table"]
)
_LINK_DEFINITION = re.compile(r"^\[[^]\n]+\]: +\S+$", re.MULTILINE)


def rows(renderable: RenderableType, width: int) -> list[Strip]:
    options = _CONSOLE.options.update(width=max(width, 8))
    return [Strip(it) for it in _CONSOLE.render_lines(renderable, options, pad=False)]


def beside(margin: str, style: str, lines: list[Strip]) -> list[Strip]:
    return [Strip([Segment(margin, Style.parse(style)), *it]) for it in lines]


def rendered(text: str, width: int) -> list[Strip]:
    """A block at a time, so that only the last is drawn again as an answer streams."""
    links = "\n".join(_LINK_DEFINITION.findall(text := plain(text)))[:_LONGEST_BLOCK]
    blocks = filter(None, (_block(it, links, width) for it in _blocks(text)))
    return [line for block in blocks for line in (BLANK, *block)][1:]


def _blocks(text: str) -> Iterator[str]:
    """All that starts past `_LONGEST` is one with the block before it."""
    data, starts, end = text.encode(), [0], 0
    events = pyromark.events_with_range(text[:_LONGEST], options=pyromark.Options.ENABLE_TABLES)
    for _, span in events:
        if span["start"] >= end:
            starts.append(data.rfind(b"\n", 0, span["start"]) + 1)
            end = span["end"]
    return (data[start:end].decode() for start, end in pairwise([*starts, len(data)]))


@lru_cache(1000)
def _block(source: str, links: str, width: int) -> list[Strip]:
    block = _Markdown("", hyperlinks=False)  # so that a link shows where it leads
    if len(source) <= _LONGEST_BLOCK and _fits(tokens := _parsed(source, links), width):
        block.parsed = tokens
        lines = rows(block, width)
    else:
        lines = rows(Text(source), width)
    filled = [number for number, it in enumerate(lines) if it.text.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def _parsed(source: str, links: str) -> list[Token]:
    tokens = _PARSER.parse(source, {"references": ChainMap({}, _references(links))})
    for token in tokens:
        for it in token.children or ():
            it.content = plain(it.content)  # the parser has decoded the likes of %1b
    return tokens


@lru_cache(8)
def _references(links: str) -> dict[str, object]:
    _PARSER.parse(links, {"references": (found := dict[str, object]())})
    return found


def _fits(tokens: list[Token], width: int) -> bool:
    """Rich leaves out, without a word, whatever it has no room for."""
    depth = max((it.level for it in tokens), default=0)
    columns = sum(it.type == "th_open" for it in tokens)
    return depth <= _DEEPEST and (depth + columns + 1) * _CELLS <= width


class _Heading(markdown.Heading):
    LEVEL_ALIGN: ClassVar = {}


class _Code(markdown.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = str(self.text).rstrip()
        # Despite its name, this theme keeps to the colours that read on either background.
        syntax = Syntax(code, self.lexer_name, theme="ansi_light", word_wrap=True)
        for line in beside("│ ", "dim", rows(syntax, options.max_width - 2)):
            yield from (*line, Segment.line())


class _Table(markdown.TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            table.box, table.show_edge, table.collapse_padding = box.SIMPLE_HEAD, False, False
            table.style, table.border_style = "none", "dim"
            for column in table.columns:
                column.overflow = "fold"  # rather than cut a long word short
            yield table


class _Markdown(markdown.Markdown):
    elements: ClassVar = markdown.Markdown.elements | {
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
        "table_open": _Table,
    }

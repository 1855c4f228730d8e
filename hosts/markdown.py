"""An answer's Markdown as a tree that keeps the words the model wrote.

The parser alone would drop link definitions, what follows an opening fence, and the cells that a
stray `|` pushes off a row. HTML is text here, and so are the marks in `__init__` and `2*3*4`.
"""

import re
from dataclasses import dataclass, field
from typing import Any

_LONGEST = 100_000
_DEEPEST = 32
_MOST_EVENTS = 15_000  # each piece of text is one, and each end of an element

_CONTAINERS = ("Document", "BlockQuote", "List", "Item")
_BLOCKS = (*_CONTAINERS, "Paragraph", "HtmlBlock", "Heading", "CodeBlock", "Table", "Rule")
_EVENTS_A_CELL = 2
_LANGUAGE = re.compile(r"[\w+#-]{0,20}", re.ASCII)
_CELL_BORDER = re.compile(rb"(?<!\\)\|")
_TABLE_RULE = re.compile(rb"[-|:>\s]*")
_DUNDER = re.compile(rb"__\w+__")

# Bold that begins or ends with punctuation needs a space beside it, and Chinese has none. So the
# parser sees a noncharacter of as many bytes in the place of the colon in `**注意：**这是`.
_BOLD = re.compile(r"\*\*([^*\n]{2,})\*\*")
_MASKS = {ord(it): 0xFDD0 + at for at, it in enumerate("，。：；！？、（）“”「」《》【】")}
_UNMASKS = {mask: it for it, mask in _MASKS.items()}
_MASK = re.compile("[\ufdd0-\ufdef]")


@dataclass(slots=True)
class Node:
    """`kind` and `detail` are the parser's, or "Text" for a run that has no style."""

    kind: str
    detail: Any = None
    children: list["Node | str"] = field(default_factory=list)
    is_apart: bool = False  # a blank line came before it

    @property
    def is_block(self) -> bool:
        return self.kind in _BLOCKS


def parse(markdown: str) -> Node | None:
    """None if it is so long, deep or dense that it is better shown as written."""
    import pyromark
    from pyromark import Options

    if len(markdown) > _LONGEST:
        return None
    markdown = re.sub(r"\r\n?", "\n", markdown)  # after a bare CR, the parser can drop a line
    source = markdown.encode()
    if _cells(source) * _EVENTS_A_CELL > _MOST_EVENTS:
        return None
    options = Options.ENABLE_TABLES | Options.ENABLE_STRIKETHROUGH | Options.ENABLE_TASKLISTS
    masked = markdown if _MASK.search(markdown) else _BOLD.sub(_masked, markdown)
    events: Any = pyromark.events_with_range(masked, options=options, merge_text=True)
    if masked != markdown:
        events = ((_unmasked(event), span) for event, span in events)
    return _Builder(source).build(events)


def address_after(link: Node) -> str:
    """What follows the label of a link that cannot be made, so that its target is not lost."""
    url = link.detail["dest_url"]
    is_shown = link.children == [url] or not url
    return "" if is_shown else f" ({url})"


def _cells(source: bytes) -> int:
    """At most how many its tables have. The parser fills up short rows, which is quadratic."""
    cells = columns = 0
    for line in source.splitlines() if b"|" in source else ():
        if not line.strip():
            columns = 0
        elif _TABLE_RULE.fullmatch(line):
            columns = max(columns, line.count(b"|"))
        cells += columns
    return cells


def _masked(bold: re.Match[str]) -> str:
    words = bold[1]
    return f"**{words[0].translate(_MASKS)}{words[1:-1]}{words[-1].translate(_MASKS)}**"


def _unmasked(event: Any) -> Any:
    if isinstance(event, dict):
        return {name: _unmasked(it) for name, it in event.items()}
    return event.translate(_UNMASKS) if isinstance(event, str) else event


def _named(event: Any) -> tuple[str, Any]:
    return (event, None) if isinstance(event, str) else next(iter(event.items()))


class _Builder:
    """Positions count bytes of the source."""

    def __init__(self, source: bytes) -> None:
        self._source = source
        self._path = [Node("Document")]
        self._covered = 0  # up to here, all is in the tree
        self._last_block = 0

    def build(self, events: Any) -> Node | None:
        for count, (event, span) in enumerate(events):
            if count == _MOST_EVENTS or len(self._path) > _DEEPEST + 1:
                return None
            (name, value), start, end = _named(event), span["start"], span["end"]
            if name == "Start":
                self._open(Node(*_named(value)), start, end)
            elif name == "End":
                self._close(start, end)
            else:
                self._add_leaf(name, value, start, end)
        self._cover(len(self._source), len(self._source))
        return self._path[0]

    def _open(self, node: Node, start: int, end: int) -> None:
        self._cover(start, start if node.kind in _CONTAINERS else end)
        if node.kind == "CodeBlock":
            node.detail = "" if node.detail == "Indented" else node.detail["Fenced"]
            if not _LANGUAGE.fullmatch(node.detail):
                self._add(Node("Paragraph", children=[node.detail]), start)
                node.detail = ""
        self._add(node, start)
        self._path.append(node)

    def _close(self, start: int, end: int) -> None:
        self._cover(end, end)
        match (node := self._path.pop()).kind:
            case "Strong" | "Emphasis" | "Strikethrough":
                if mark := _literal_mark(node.kind, self._source, start, end):
                    node.kind, node.children = "Text", [mark, *node.children, mark]
            case "Link" | "Image":
                node.children = node.children or [node.detail["dest_url"]]
            case "CodeBlock":
                code = "".join(map(str, node.children)).removesuffix("\n")
                node.children = [code or node.detail]  # with no code, that word was no language
            case "HtmlBlock":
                node.kind, node.children = "Paragraph", ["".join(map(str, node.children)).rstrip()]
            case "Table" if _overflows(table := self._source[start:end], len(node.detail)):
                node.kind, node.detail, node.children = "CodeBlock", "", [table.decode().rstrip()]

    def _add_leaf(self, name: str, value: Any, start: int, end: int) -> None:
        self._cover(start, end)
        match name:
            case "Code":
                self._add(Node(name, children=[value]), start)
            case "Rule" | "TaskListMarker":
                self._add(Node(name, value), start)
            case _:  # text, HTML or the end of a line
                self._path[-1].children.append("\n" if value is None else value)

    def _add(self, node: Node, start: int) -> None:
        if node.is_block:
            before, self._last_block = self._source[self._last_block : start], start
            node.is_apart = before.count(b"\n", len(before.rstrip(b" \t\n>"))) > 1
        self._path[-1].children.append(node)

    def _cover(self, start: int, end: int) -> None:
        """The parser has no event for a line such as `[1]: https://…`, so it is found as a gap."""
        if start > self._covered and (at := self._source.find(b"[", self._covered, start)) >= 0:
            gap = self._source[at:start].decode().strip()
            if "]:" in gap:  # else it is a task's box, whose event is still to come
                self._add(Node("Paragraph", children=[gap]), at)
        self._covered = max(self._covered, end)


def _literal_mark(style: str, source: bytes, start: int, end: int) -> str:
    if style == "Strikethrough":
        return "" if source.startswith(b"~~", start) else "~"
    in_a_word = source[start - 1 : start].isalnum() and source[end : end + 1].isalnum()
    if in_a_word or _DUNDER.fullmatch(source, start, end):
        return source[start : start + (2 if style == "Strong" else 1)].decode()
    return ""


def _overflows(table: bytes, columns: int) -> bool:
    rows = (row.strip(b"> \t").strip(b"|") for row in table.splitlines())
    return any(len(_CELL_BORDER.split(row)) > columns for row in rows)

"""Markdown to text and entities, in one pass over its tree."""

import re
from collections.abc import Sequence

from ..chat.cutting import width
from ..markdown import Node, address_after, parse
from .styled import Entity, Styled

# Most replies have none of these, and need no parser.
_MARKUP = re.compile(r"[*_`~\[<&\\|]|^[-+>#= \t]", re.MULTILINE)
_WEB_ADDRESS = re.compile(r"https?://[\w-]+(\.[\w-]+)+(:\d+)?([/?#]\S{0,1000})?")
_STYLES = {
    "Strong": ["bold"],
    "Emphasis": ["italic"],
    "Strikethrough": ["strikethrough"],
    "Code": ["code"],
    "BlockQuote": ["blockquote"],
    **{level: ["bold", "underline"] for level in ("H1", "H2")},
    **{level: ["bold"] for level in ("H3", "H4")},
    **{level: ["italic"] for level in ("H5", "H6")},
}
_RULE = "————————"
_WIDEST_PADDING = 40  # or one long cell would be paid for in every row


def render(markdown: str) -> Styled:
    if _MARKUP.search(markdown) and (document := parse(markdown)):
        (layout := _Layout()).add(document)
        if (text := "".join(layout.texts)).strip():
            return Styled(text, layout.entities)
    return Styled(markdown)


class _Layout:
    def __init__(self) -> None:
        self.texts: list[str] = []
        self.entities: list[Entity] = []
        self._length = 0
        self._newlines = 0  # owed, and written only if more text follows
        self._after_bullet = False
        self._lists = 0  # that are open

    def add(self, node: Node | str) -> None:
        if isinstance(node, str):
            self._write(node)
            return
        if is_block := node.is_block:
            self._break(2 if node.is_apart and not self._lists else 1)
        match node.kind:
            case "List":
                self._add_list(node)
            case "Link" | "Image" if _WEB_ADDRESS.fullmatch(url := node.detail["dest_url"]):
                self._add_all(node.children, ["text_link"], url=url)
            case "Link" | "Image":
                self._add_all([*node.children, address_after(node)])
            case "Heading":
                self._add_all(node.children, _STYLES[node.detail["level"]])
            case "CodeBlock":
                self._add_all(node.children, ["pre"], language=node.detail)
            case "Table":
                self._add_all([_table(node)], ["pre"])
            case "Rule":
                self._write(_RULE)
            case "TaskListMarker":
                self._write("☑ " if node.detail else "☐ ")
            case kind:
                self._add_all(node.children, _STYLES.get(kind, ()))
        if is_block:
            self._break(1)

    def _add_all(self, nodes: Sequence[Node | str], styles: Sequence[str] = (), **of: str) -> None:
        start = self._length + self._newlines
        for node in nodes:
            self.add(node)
        if styles and self._length > start:
            self.entities += [Entity(it, start, self._length - start, **of) for it in styles]

    def _add_list(self, listed: Node) -> None:
        indent, number = "  " * self._lists, listed.detail
        self._lists += 1
        for item in listed.children:
            if isinstance(item, Node) and item.kind == "Item":
                self._after_bullet = False
                self._break(1)
                self._write(f"{indent}• " if number is None else f"{indent}{number}. ")
                self._after_bullet, number = True, None if number is None else number + 1
            self.add(item)
        self._after_bullet = False
        self._lists -= 1

    def _break(self, newlines: int) -> None:
        if self._length and not self._after_bullet:
            self._newlines = max(self._newlines, newlines)

    def _write(self, text: str) -> None:
        if text:
            self.texts.append(text := "\n" * self._newlines + text)
            self._length += width(text)
            self._newlines, self._after_bullet = 0, False


def _table(table: Node) -> str:
    """Telegram has no tables, so it is set as code, in which nothing else can be styled."""
    rows = [list(map(_words, row.children)) for row in table.children if isinstance(row, Node)]
    widths = [min(max(map(len, column)), _WIDEST_PADDING) for column in zip(*rows, strict=True)]
    head, *body = (" | ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join([head, "-+-".join("-" * it for it in widths), *body])


def _words(node: Node | str) -> str:
    if isinstance(node, str):
        return node
    words = "".join(map(_words, node.children))
    return words + address_after(node) if node.kind in ("Link", "Image") else words

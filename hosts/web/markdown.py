"""Markdown as nested `[tag, attributes, *children]`, which the page builds node by node.

Tags come from this file alone, so no text becomes markup. An image becomes a link, since loading
it would tell its server what the model put in its address.
"""

import re
from collections.abc import Sequence
from typing import Any

from ..markdown import Node, address_after, parse

Element = list[Any]

_SAFE_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
_TAGS = {
    "Paragraph": "p",
    "BlockQuote": "blockquote",
    "CodeBlock": "pre",
    "Code": "code",
    "Rule": "hr",
    "List": "ul",
    "Item": "li",
    "Emphasis": "em",
    "Strong": "strong",
    "Strikethrough": "del",
}


def tree(markdown: str) -> Element:
    document = parse(markdown)
    blocks = _elements(document.children) if document else [["p", {}, markdown]]
    return ["div", {"class": "prose"}, *blocks]


def _elements(nodes: Sequence[Node | str]) -> list[Element | str]:
    return [it if isinstance(it, str) else _element(it) for it in nodes]


def _element(node: Node) -> Element | str:
    if node.kind == "Table":
        rows = (_row(it, node.detail) for it in node.children if isinstance(it, Node))
        return ["table", {}, *rows]
    inside = _elements(node.children)
    match node.kind:
        case "TaskListMarker":
            return "☑ " if node.detail else "☐ "
        case "Heading":  # below the page's own headings
            return [f"h{min(int(node.detail['level'][1]) + 2, 6)}", {}, *inside]
        case "List" if node.detail is not None:
            return ["ol", {"start": node.detail}, *inside]
        case "Link" | "Image" if _SAFE_LINK.match(url := node.detail["dest_url"]):
            opening = {"href": url, "target": "_blank", "rel": "noreferrer"}
            return ["a", opening | {"title": url, "class": node.kind.lower()}, *inside]
        case "Link" | "Image":
            inside.append(address_after(node))
    return [_TAGS.get(node.kind, "span"), {}, *inside]


def _row(row: Node, alignments: Sequence[str]) -> Element:
    cells = zip((it for it in row.children if isinstance(it, Node)), alignments, strict=True)
    return ["tr", {}, *(["td", {"class": to.lower()}, *_elements(it.children)] for it, to in cells)]

"""Changing the words of a Word document, and nothing else in it."""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Any, BinaryIO
from zipfile import ZipFile

from lxml import etree

from athlete.documents import kinds
from athlete.errors import UsageError

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_P, _RUN, _TEXT = f"{W}p", f"{W}r", f"{W}t"
_SIGNS = {f"{W}tab": " ", f"{W}br": " ", f"{W}noBreakHyphen": "-"}
_PARTS = re.compile(r"word/(document|header|footer|footnotes|endnotes)\d*\.xml")
_WORDS = re.compile(r"[A-Za-z0-9]+| +|.", re.DOTALL)
_ALIKE = str.maketrans("\t\xa0\u2011", "  -")  # a reader cannot tell these apart
_NOT_ONLY_WORDS = """
    drawing pict object sectPr fldChar fldSimple br del moveFrom bookmarkStart oMath sym
    footnoteReference endnoteReference commentReference commentRangeStart
"""


def edit(file: BinaryIO, name: str, edits: Sequence[tuple[str, str, bool]]) -> tuple[bytes, int]:
    """Each edit is the old words, the new, and whether there may be several matches."""
    if (kind := kinds.kind_of(file, name)) != kinds.WORD:
        raise UsageError(f"{name} is {kind}, not a Word document.")
    parts = parts_of(archive := ZipFile(file))
    total = 0
    for old, new, every in edits:
        paragraphs = [it for root in parts.values() for it in root.iter(_P)]
        counts = {it: _replace(it, old, new) for it in paragraphs}
        # A text box is stored twice, the second time for older programs.
        count = sum(
            n for it, n in counts.items() if n and not list(it.iterancestors("{*}Fallback"))
        )
        if not count:
            raise UsageError(
                f"Nothing was changed: {old!r} is not in {name}. Give words from within one "
                "paragraph or cell, without Markdown marks or list numbers."
            )
        if count > 1 and not every:
            raise UsageError(
                f"Nothing was changed: {old!r} occurs {count} times. Give more words, or set `all`."
            )
        total += count
    written = {it: etree.tostring(parts[it], encoding="UTF-8", standalone=True) for it in parts}
    return kinds.with_parts(archive, written, packed=True).getvalue(), total


def parts_of(archive: ZipFile) -> dict[str, Any]:
    """The XML of the body, headers, footers and notes."""
    parser = etree.XMLParser(resolve_entities=False)
    names = filter(_PARTS.fullmatch, archive.namelist())
    return {it: etree.fromstring(archive.read(it), parser) for it in names}


def _replace(paragraph: Any, old: str, new: str) -> int:
    """Only the words that differ are touched, so each of the rest stays in its run."""
    nodes = _nodes(paragraph)
    texts = [_SIGNS.get(it.tag) or it.text or "" for it in nodes]
    pattern = " +".join(map(re.escape, re.split(" +", old.translate(_ALIKE))))
    if not (matches := list(re.finditer(pattern, "".join(texts).translate(_ALIKE)))):
        return 0
    owners = [at for at, text in enumerate(texts) for _ in text]
    letters = list("".join(texts))
    for match in matches:
        for start, end, words in _differences(match[0], old, new):
            first, last = match.start() + start, match.start() + end
            if start < end:
                letters[first:last] = [words, *[""] * (end - start - 1)]
            elif start:
                letters[first - 1] += words
            else:
                letters[first] = words + letters[first]
    changed = [""] * len(nodes)
    for owner, letter in zip(owners, letters, strict=True):
        changed[owner] += letter
    for node, before, after in zip(nodes, texts, changed, strict=True):
        if after != before:
            _rewrite(node, after)
    if any(changed):
        if "\n" in new:
            _split_at_line_ends(paragraph)
    elif _can_go(paragraph):
        paragraph.getparent().remove(paragraph)
    return len(matches)


def _nodes(paragraph: Any) -> list[Any]:
    """Not those of a text box in it, nor what a tracked change took away."""
    found = (it for it in paragraph.iter(_TEXT, *_SIGNS) if it.getparent().tag == _RUN)
    holders = _P, f"{W}del", f"{W}moveFrom"
    return [it for it in found if next(it.iterancestors(*holders)) is paragraph]


def _differences(found: str, old: str, new: str) -> Iterator[tuple[int, int, str]]:
    """Places in `found`, which is `old` but for the widths of its gaps."""
    before, after = (
        _WORDS.findall(old.translate(_ALIKE)),
        _WORDS.findall(new.replace("\u2011", "-")),
    )
    starts = [0, *accumulate(map(len, _WORDS.findall(found)))]
    for verdict, a, b, c, d in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if verdict != "equal":
            yield starts[a], starts[b], "".join(after[c:d])


def _rewrite(node: Any, text: str) -> None:
    if node.tag != _TEXT and text.startswith(_SIGNS[node.tag]):  # it stays, with words after it
        node.addnext(node := node.makeelement(_TEXT))
        text = text[1:]
    node.clear()
    node.tag, node.text = _TEXT, text
    node.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")


def _split_at_line_ends(paragraph: Any) -> None:
    """Each line becomes a paragraph like this one."""
    while ends := [at for at, it in enumerate(_nodes(paragraph)) if "\n" in (it.text or "")]:
        paragraph.addnext(following := deepcopy(paragraph))
        following.attrib.clear()  # its ids
        cut, copy = _nodes(paragraph)[ends[0]], _nodes(following)[ends[0]]
        cut.text, copy.text = re.split("\n+", cut.text, maxsplit=1)
        _drop_beside(cut, paragraph, preceding=False)
        _drop_beside(copy, following, preceding=True)
        etree.strip_elements(paragraph, f"{W}sectPr")  # the section now ends a paragraph later
        paragraph = following


def _drop_beside(node: Any, paragraph: Any, *, preceding: bool) -> None:
    while node is not paragraph:
        for sibling in list(node.itersiblings(preceding=preceding)):
            if not sibling.tag.endswith("Pr"):  # properties
                node.getparent().remove(sibling)
        node = node.getparent()


def _can_go(paragraph: Any) -> bool:
    """A cell, a header or a note must end in a paragraph."""
    holds_more = list(paragraph.iter(*(f"{{*}}{it}" for it in _NOT_ONLY_WORDS.split())))
    beside = (paragraph.getprevious(), paragraph.getnext())
    return not holds_more and any(it is not None and it.tag == _P for it in beside)

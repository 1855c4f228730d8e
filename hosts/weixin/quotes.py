"""Finding the part of a message that a person selected to quote."""

import hashlib

from .wire import Selection


def select(text: str, selection: Selection) -> str:
    """The selected words, or all of `text` if they cannot be found in it."""
    start = _occurrence(text, selection.start, selection.startindex, 0)
    if start < 0:
        return text
    # Some clients count the end's occurrences from the top and some from after the start.
    for origin in (0, start + len(selection.start)):
        end = _occurrence(text, selection.end, selection.endindex, origin)
        words = text[start : end + len(selection.end)]
        digest = hashlib.md5(words.encode(errors="replace"), usedforsecurity=False).hexdigest()
        if end >= start and selection.quotemd5.lower() in ("", digest):
            return words
    return text


def _occurrence(text: str, needle: str, number: int, origin: int) -> int:
    """Where `needle` occurs for the `number`th time, counting from zero, or -1."""
    at = text.find(needle, origin) if needle else -1
    while number > 0 and at >= 0:
        at, number = text.find(needle, at + len(needle)), number - 1
    return at

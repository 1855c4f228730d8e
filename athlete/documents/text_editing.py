"""Replacing exact text in a text file."""

import re
from typing import BinaryIO

from athlete.errors import UsageError
from athlete.redaction import PLACEHOLDER, refuse_placeholder
from athlete.text import decode_exactly


def edit(file: BinaryIO, name: str, old: str, new: str, every: bool) -> tuple[bytes, int]:
    """The file after the edit, in the encoding and with the line ends that it had."""
    text, encoding = decode_exactly(file.read(), name)
    old, new = (part.replace("\r\n", "\n") for part in (old, new))
    if PLACEHOLDER not in text:
        refuse_placeholder(old + new)
    pattern = re.compile("\r?\n".join(map(re.escape, old.split("\n"))))
    if not (first := pattern.search(text)):
        raise UsageError(f"`old` is not in {name}. Read the file and copy the text exactly.")
    # Looking on from inside the first match finds one that overlaps it too.
    if not every and (second := pattern.search(text, first.start() + 1 + (first[0][0] == "\r"))):
        lines = [text.count("\n", 0, match.start()) + 1 for match in (first, second)]
        raise UsageError(
            f"`old` occurs more than once in {name}, first at lines {lines[0]} and {lines[1]}."
            " Include more of the text around it, or set `all`."
        )
    if 2 * text.count("\r\n") > text.count("\n"):
        new = new.replace("\n", "\r\n")
    edited, count = pattern.subn(lambda _: new, text)
    try:
        return edited.encode(encoding), count
    except UnicodeEncodeError as error:
        lacking = error.object[error.start]
        raise UsageError(f"{name} is in {encoding}, which has no {lacking!r}.") from None

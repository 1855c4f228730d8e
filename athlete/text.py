"""Turning people's bytes into text, and text into what a terminal can safely show."""

import re
from contextlib import suppress
from io import TextIOWrapper
from pathlib import Path
from typing import TextIO

from athlete.errors import UsageError
from athlete.files import open_real

# Left to choose among all it knows, the detector misreads short Chinese files as Korean or Big5.
_LIKELY = ["utf_8", "utf_16", "gb18030", "cp1252"]
_SAMPLE_BYTES = 4_000_000
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """With its control characters spelled out."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def _encoding(data: bytes) -> str | None:
    if b"\0" not in data:  # the detector takes a hundred times as long over the usual case
        with suppress(UnicodeDecodeError):
            data.decode()
            return "utf_8"
    from charset_normalizer import from_bytes

    # No language is guessed at: the English in a file of code would outvote a Chinese comment.
    found = from_bytes(data, cp_isolation=_LIKELY, preemptive_behaviour=False, language_threshold=2)
    return match.encoding if (match := found.best()) else None


def _not_text(name: str) -> UsageError:
    return UsageError(f"{name} is not text. It needs a program that reads its format.")


def decode(data: bytes) -> str | None:
    """None if it is not text."""
    encoding = _encoding(data)
    return data.decode(encoding).removeprefix("\ufeff") if encoding else None


def decode_exactly(data: bytes, name: str) -> tuple[str, str]:
    """The text, and the encoding that turns it back into the same bytes."""
    if not (encoding := _encoding(data)):
        raise _not_text(name)
    if (text := data.decode(encoding)).encode(encoding) != data:
        raise UsageError(f"{name} cannot be rewritten without changing its encoding.")
    return text, encoding


def open_text(path: Path) -> TextIO:
    """A file of any size at a resolved path, read as text with plain line ends and no BOM."""
    with open_real(path) as file:
        sample = file.read(_SAMPLE_BYTES)
        if file.read(1):  # end the sample between two characters
            sample = sample.rpartition(b"\n")[0] or sample.rstrip(bytes(range(128, 256)))
    if not (encoding := _encoding(sample)):
        raise _not_text(path.name)
    return TextIOWrapper(
        open_real(path), "utf_8_sig" if encoding == "utf_8" else encoding, errors="replace"
    )

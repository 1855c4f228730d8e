"""Measuring and cutting text in UTF-16 units, which is how messengers count."""

_BREAKS = ("\n\n", "\n", "。", ". ", " ")  # best first


def width(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def fitting(text: str, room: int) -> str:
    """As much of its start as fits, with no character halved."""
    return text[:room].encode("utf-16-le", "ignore")[: 2 * room].decode("utf-16-le", "ignore")


def up_to_a_break(text: str) -> str:
    """Up to the best break in its second half, if it has one."""
    for mark in _BREAKS:
        if (at := text.rfind(mark, len(text) // 2)) >= 0:
            return text[: at + len(mark)]
    return text

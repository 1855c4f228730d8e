"""Printing. What a model or a stranger wrote reaches the terminal as text, never as control."""

import json
import re
from collections.abc import Sequence

from athlete.messages import Delivery, Json

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_WIDEST_CELL = 60


def plain(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def worded(delivery: Delivery) -> str:
    if delivery.file:
        return plain(f"File: {delivery.file}\n{delivery.text}".strip())
    return plain(delivery.text)


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2))


def print_rows(rows: Sequence[Json], columns: str, as_json: bool, empty: str) -> None:
    """A table of the named columns, or every field as JSON."""
    if as_json:
        return print_json(rows)
    if not rows:
        return print(empty)
    from rich.cells import cell_len, set_cell_size

    names = columns.split()
    table = [[name.upper().replace("_", " ") for name in names]]
    table += [[_cell(name, row[name]) for name in names] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    for line in table:
        print("  ".join(map(set_cell_size, line, widths)).rstrip())
    return None


def _cell(name: str, value: object) -> str:
    if value is None or isinstance(value, bool):
        return {None: "-", True: "yes", False: "no"}[value]
    if name.endswith("_at"):
        return str(value)[:16].replace("T", " ")
    text = plain(" ".join(str(value).split()))
    return text if len(text) <= _WIDEST_CELL or name == "error" else f"{text[: _WIDEST_CELL - 1]}…"

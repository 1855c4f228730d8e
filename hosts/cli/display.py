"""Printing. What a model or a stranger wrote reaches the terminal as text, never as control."""

import json
from collections.abc import Sequence
from typing import Any

from athlete.text import plain as plain

Json = dict[str, Any]  # as in athlete.messages, which --help has no need to load

_WIDEST_CELL = 60


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2))


def report(facts: object, as_json: bool, sentence: str) -> None:
    if as_json:
        print_json(facts)
    else:
        print(plain(sentence))


def print_qr_code(url: str) -> None:
    import segno

    code = segno.make(url, micro=False)
    try:
        code.terminal(compact=True, border=2)
    except UnicodeEncodeError:  # this terminal has no block characters
        code.terminal(border=2)


def print_rows(
    rows: Sequence[Json], columns: str, as_json: bool, empty: str, whole: str = "error"
) -> None:
    """A table of the named columns, or every field as JSON. The column `whole` is never cut."""
    if as_json:
        return print_json(rows)
    if not rows:
        return print(empty)
    from rich.cells import cell_len, set_cell_size

    names = columns.split()
    table = [[name.upper().replace("_", " ") for name in names]]
    table += [[_cell(name, row[name], whole) for name in names] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    for line in table:
        print("  ".join(map(set_cell_size, line, widths)).rstrip())
    return None


def _cell(name: str, value: object, whole: str) -> str:
    if value is None or isinstance(value, bool):
        return {None: "-", True: "yes", False: "no"}[value]
    if isinstance(value, list):
        value = ", ".join(map(str, value)) or "-"
    if name.endswith("_at"):
        return str(value)[:16].replace("T", " ")
    text = plain(" ".join(str(value).split()))
    return text if len(text) <= _WIDEST_CELL or name == whole else f"{text[: _WIDEST_CELL - 1]}…"

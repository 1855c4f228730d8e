"""The model's SQL over a sheet or CSV file, in a throwaway database that reaches nothing else."""

import csv
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from io import StringIO
from itertools import islice, zip_longest
from typing import Any, BinaryIO

from athlete.documents import columns, kinds
from athlete.documents.excerpt import table
from athlete.documents.reader import text_of
from athlete.documents.sheets import TOP_ROWS, Row, Workbook, heading_row, letters, shown, warnings
from athlete.errors import UsageError

_MOST_ROWS = 500
_END = "end"
_DECIMAL_COMMA = re.compile(r"-?[\d.]+,\d\d?")
_QUOTED = re.compile(r"'[^']*'|" r'"((?:[^"]|"")*)"')
_READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}


def query(
    file: BinaryIO,
    name: str,
    sql: str,
    sheet: str,
    header_row: int | None,
    decimal: str | None,
    day_first: bool | None,
) -> str:
    if not (rows := _rows(file, name, sheet)):
        raise UsageError(f"{name} has no rows there.")
    start = heading_row(rows[:TOP_ROWS])[0] if header_row is None else header_row
    headings = next((cells for number, cells in rows if number == start), [])
    if not (rows := [it for it in rows if it[0] > start]):
        raise UsageError(f"{name} has no rows below row {start}. Set header_row.")
    data: dict[str, Sequence[Any]] = {"_row": [number for number, _ in rows]}
    has_commas = any(_DECIMAL_COMMA.fullmatch(str(it)) for _, row in rows[:200] for it in row)
    decimals, notes = decimal or (",." if has_commas else ".,"), []
    cells_by_column = zip_longest(headings, *(cells for _, cells in rows), fillvalue="")
    for at, (heading, *cells) in enumerate(cells_by_column):
        if any(it != "" for it in (heading, *cells)):
            title = _title(heading, at, data)
            data[title], note = columns.typed(list(map(_stored, cells)), decimals, day_first)
            notes += [f"[{title}: {note}.]"] if note else []
    last = ", ".join(shown(it)[:40] for it in rows[-1][1] if it != "")
    about = (
        f"[t has {len(rows):,} rows, under the headings in row {start}. "
        f"The last, which may be a total, is _row {rows[-1][0]}: {last[:300]}]"
    )
    return "\n".join([about, *warnings(file), *notes, _answer(data, sql)])


def _rows(file: BinaryIO, name: str, sheet: str) -> list[Row]:
    kind = kinds.kind_of(file, name)
    if kind == kinds.SHEETS:
        return list(Workbook(file, name).sheet(sheet).rows())
    if kind == kinds.HTML:  # what many banks call .xls
        from athlete.documents import markup

        largest = max(map(markup.grid, markup.parse(file, name)("table")), key=len, default=[])
        return _numbered([it.get_text() if it else "" for it in row] for row in largest)
    if kind != kinds.TEXT:
        raise UsageError(f"{name} is {kind}. Copy its table into a CSV file to query it.")
    text = text_of(file, name)
    csv.field_size_limit(len(text) + 1)
    separator = max(",;\t|", key=lambda it: _regularity(_split(text[:50_000], it)))
    return _numbered(_closed(_split(text + f"\n{_END}", separator), name))


def _closed(rows: Iterable[list[str]], name: str) -> list[list[str]]:
    """A quote that is never closed would swallow all the rows after it."""
    *found, last = rows
    if last != [_END]:
        raise UsageError(
            f'{name} has a " in row {len(found) + 1} that is never closed. Correct it.'
        )
    return found


def _split(text: str, separator: str) -> Iterable[list[str]]:
    return csv.reader(StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _regularity(rows: Iterable[list[str]]) -> tuple[int, int]:
    """csv.Sniffer gives up on a file with a title above its table."""
    widths = Counter(len(it) for it in rows if len(it) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _numbered(rows: Iterable[list[str]]) -> list[Row]:
    stripped = ([it.strip() for it in row] for row in rows)
    return [(number, row) for number, row in enumerate(stripped, 1) if any(row)]


def _title(heading: object, column: int, taken: Iterable[str]) -> str:
    title = " ".join(shown(heading).split()) or letters(column)
    return f"{title}_{letters(column)}" if title.lower() in map(str.lower, taken) else title


def _stored(value: object) -> object:
    return value if isinstance(value, int | float) else shown(value).strip() or None


def _answer(data: dict[str, Sequence[Any]], sql: str) -> str:
    names = ", ".join('"{}"'.format(it.replace('"', '""')) for it in data)
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE t ({names})")
    database.executemany(
        f"INSERT INTO t VALUES ({','.join('?' * len(data))})", zip(*data.values(), strict=True)
    )
    database.set_authorizer(
        lambda it, *_: sqlite3.SQLITE_OK if it in _READING else sqlite3.SQLITE_DENY
    )
    try:
        # SQLite takes a misspelt "name" for a string, whose sum is 0. In backticks it is an error.
        cursor = database.execute(_QUOTED.sub(_in_backticks, sql))
        found = list(islice(cursor, _MOST_ROWS + 1))
    except sqlite3.Error as error:
        raise UsageError(f"{error}. Give one SELECT over t({names}).") from None
    cells = [["" if it is None else shown(it) for it in row] for row in found[:_MOST_ROWS]]
    more = f"\n[Only the first {_MOST_ROWS} rows are shown. Narrow the query.]" * (
        len(found) > _MOST_ROWS
    )
    return table([[it[0].replace("`", "") for it in cursor.description or ()], *cells]) + more


def _in_backticks(quoted: re.Match[str]) -> str:
    name = quoted[1] and quoted[1].replace('""', '"').replace("`", "``")
    return f"`{name}`" if name else quoted[0]

"""A workbook from rows. Text is never taken for a formula or a link."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from io import BytesIO
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import XlsxInputError

from athlete.errors import UsageError

_DATE = re.compile(r"(19|[2-9]\d)\d\d-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?")
_LONGEST_TEXT = 32_767
_MOST_DIGITS = 15  # Excel would round a longer number, such as that of a card


def write(sheets: Sequence[Mapping[str, Any]]) -> bytes:
    book = Workbook(saved := BytesIO(), {"in_memory": True, "use_future_functions": True})
    for sheet in sheets:
        try:
            _fill(book, book.add_worksheet(sheet["name"] or None), sheet["rows"], sheet["formats"])
        except XlsxInputError as error:
            raise UsageError(f"{error} Choose another name.") from None
    book.close()
    return saved.getvalue()


def _fill(book: Any, sheet: Any, rows: Sequence[Sequence[Any]], formats: Sequence[str]) -> None:
    heading = book.add_format({"bold": True, "bottom": 1, "bg_color": "#E8EDF4"})
    by_column = {at: book.add_format({"num_format": it}) for at, it in enumerate(formats) if it}
    day, moment = (book.add_format({"num_format": f"yyyy-mm-dd{it}"}) for it in ("", " hh:mm:ss"))
    widths: dict[int, int] = {}
    for r, row in enumerate(rows):
        for c, value in enumerate(row):
            style, shown = by_column.get(c) if r else heading, str(value)
            if isinstance(value, dict):
                # With no stored result, LibreOffice works it out instead of showing 0.
                result = "" if value["result"] is None else value["result"]
                sheet.write_formula(r, c, value["formula"], style, result)
                shown = str(result)
            elif date := _date(value):
                sheet.write_datetime(r, c, date, style or (moment if ":" in value else day))
            elif len(shown) > _LONGEST_TEXT:
                raise UsageError(
                    f"A cell in row {r + 1} is over Excel's 32,767 characters. Shorten or split it."
                )
            elif isinstance(value, str) or (isinstance(value, int) and len(shown) > _MOST_DIGITS):
                sheet.write_string(r, c, shown, style)
            else:
                sheet.write(r, c, value, style)
            widths[c] = max(widths.get(c, 8), len(shown.encode("gb18030")))  # wide letters are 2
    for column, width in widths.items():
        sheet.set_column(column, column, min(width + 4, 60))
    sheet.freeze_panes(1, 0)


def _date(value: object) -> datetime | None:
    with suppress(ValueError):
        if isinstance(value, str) and _DATE.fullmatch(value):
            return datetime.fromisoformat(value)
    return None

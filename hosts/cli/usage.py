"""`athlete usage`: what has been spent."""

import csv
import sys
from typing import Annotated

import typer

from athlete.errors import UsageError
from athlete.language import tr

from .context import AsJson, look
from .display import Json, plain, print_json, print_rows

_KEYS = {"day": ["day"], "model": ["model"], "session": ["session", "name", "title"]}
_COUNTS = ["calls", "input_tokens", "cached_tokens", "output_tokens"]
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def usage(
    days: Annotated[int, typer.Option(min=1, max=36_500, help="How many, today included.")] = 7,
    by: Annotated[str, typer.Option(help="What to add up by.")] = "day,model,session",
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Show tokens and cost by day, model and session."""
    chosen = set(by.lower().replace(",", " ").split())
    if not chosen or chosen - _KEYS.keys():
        raise UsageError(tr("--by takes any of day, model and session, as in: --by day,model"))
    if as_json and as_csv:
        raise UsageError(tr("Choose one of --json and --csv."))
    rows = look(lambda it: it.usage(days, chosen))
    keys = [column for name, columns in _KEYS.items() if name in chosen for column in columns]
    if as_json:
        print_json(rows)
    elif as_csv:
        _print_csv(rows, [*keys, *_COUNTS, "unpriced_tokens", "usd", "seconds"])
    elif rows:
        _print_table(rows, [key for key in keys if key != "title"])
    else:
        print(
            tr("No model was called today.")
            if days == 1
            else tr("No model was called in {days} days.", days=days)
        )


def _print_table(rows: list[Json], keys: list[str]) -> None:
    total = {name: sum(row[name] for row in rows) for name in (*_COUNTS, "unpriced_tokens", "usd")}
    shown = [
        row
        | {name: f"{row[name]:,}" for name in _COUNTS}
        | {"usd": f"{row['usd']:,.4f}", "name": row.get("name") or row.get("title", "")}
        for row in (*rows, dict.fromkeys(keys, "") | {keys[0]: "total"} | total)
    ]
    print_rows(shown, " ".join([*keys, *_COUNTS, "usd"]), False, "")
    if total["unpriced_tokens"]:
        print(
            tr(
                "The cost leaves out {count:,} tokens with no known price.",
                count=total["unpriced_tokens"],
            )
        )


def _print_csv(rows: list[Json], columns: list[str]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(row[name]) for name in columns] for row in rows)


def _cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    if not isinstance(value, str):
        return value
    return "'" * value.lstrip().startswith(_FORMULA_STARTS) + plain(value)

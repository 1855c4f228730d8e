"""The worktrees that workers write in."""

from typing import Annotated

import typer

from athlete.language import tr

from .context import AsJson, Number, ask
from .display import Json, plain, report

app = typer.Typer(help="List workers' worktrees, or keep or remove one.")


@app.callback(invoke_without_command=True)
def listing(
    as_json: AsJson = False,
    everything: Annotated[bool, typer.Option("--all", help="Those that are gone too.")] = False,
) -> None:
    rows = ask(lambda athlete: athlete.worktrees.rows(everything=everything))
    report(rows, as_json, "\n".join(map(_described, rows)) or tr("No worktrees."))


def _described(row: Json) -> str:
    """No table, which would cut short the paths that are to be copied."""
    heading = f"{row['id']} {row['task']}: {row['status']}" + ", kept" * row["kept"]
    places = (f"  {name}: {row[name]}" for name in ("workspace", "path", "saved") if row[name])
    return "\n".join([heading, *places])


@app.command()
def keep(worktree: Number) -> None:
    """Have it stay, after its merge and past retention, until you remove it."""
    print(plain(ask(lambda athlete: athlete.worktrees.keep(worktree))))


@app.command()
def remove(worktree: Number) -> None:
    """Delete it. Changes that were never merged are saved as a patch first."""
    print(plain(ask(lambda athlete: athlete.worktrees.remove(worktree))))

"""The worktrees that workers write in."""

from typing import Annotated

import typer

from .context import AsJson, ask
from .display import plain, print_rows
from .manage import Number

app = typer.Typer(help="List workers' worktrees, or keep or remove one.")


@app.callback(invoke_without_command=True)
def listing(
    invocation: typer.Context,
    as_json: AsJson = False,
    everything: Annotated[bool, typer.Option("--all", help="Those that are gone too.")] = False,
) -> None:
    if not invocation.invoked_subcommand:
        rows = ask(lambda athlete: athlete.worktrees.rows(everything=everything))
        print_rows(rows, "id task status kept path saved", as_json, "No worktrees.")


@app.command()
def keep(worktree: Number) -> None:
    """Have it stay, after its merge and past retention, until you remove it."""
    print(plain(ask(lambda athlete: athlete.worktrees.keep(worktree))))


@app.command()
def remove(worktree: Number) -> None:
    """Delete it. Changes that were never merged are saved as a patch first."""
    print(plain(ask(lambda athlete: athlete.worktrees.remove(worktree))))

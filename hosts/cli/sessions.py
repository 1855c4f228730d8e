"""`athlete sessions`: finding, naming, copying, moving and deleting them."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from athlete.errors import UsageError
from athlete.language import tr

from . import context
from .asking import has_keyboard, must_confirm
from .context import AsJson, Directory, Limit, Name, Yes, ask, look, note
from .display import Json, plain, print_rows, report
from .exporting import Export, Output

app = typer.Typer(help="List sessions, newest first, or search, copy, export or delete them.")

Reference = Annotated[str, typer.Argument(metavar="ID_OR_NAME", help="The session.")]


@app.callback(invoke_without_command=True)
def listing(as_json: AsJson = False, limit: Limit = 50) -> None:
    rows = look(lambda it: it.sessions(limit or None))
    print_rows(rows, "id name state person channel active_at title", as_json, tr("No sessions."))


@app.command()
def search(
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help="The words to find.")],
    as_json: AsJson = False,
    limit: Limit = 50,
) -> None:
    """Find the sessions in which all these words were said."""
    rows = ask(lambda athlete: athlete.archive.search(" ".join(words), limit or None))
    print_rows(rows, "id name person active_at match", as_json, tr("No session matches."))


@app.command("name")
def rename(
    session: Reference,
    name: Annotated[str, typer.Argument(help='"" takes its name away.')],
    as_json: AsJson = False,
) -> None:
    """Name a session."""
    row = ask(lambda athlete: athlete.archive.name(session, name))
    report(
        row,
        as_json,
        tr("Session {id} is now {name}.", id=row["id"], name=row["name"] or tr("unnamed")),
    )


@app.command()
def fork(session: Reference, name: Name = None, as_json: AsJson = False) -> None:
    """Copy a session, so that each can go its own way."""
    row = ask(lambda athlete: athlete.archive.fork(session, name))
    report(row, as_json, tr("Forked as {session}", session=_introduced(row)))


@app.command()
def delete(
    session: Reference,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Stop a session's work, and delete its history and its files for good."""
    row = ask(lambda athlete: athlete.archive.describe(session))
    if not yes:
        if not has_keyboard():
            raise UsageError(tr("Deleting cannot be undone, and nobody is here to ask. Add --yes."))
        what = f"{row['id']} ({row['name'] or row['title']}, {row['state']})"
        question = tr(
            "Delete {session}, with its attachments and the files it sent you?", session=what
        )
        must_confirm(question)
    for worktree in ask(lambda athlete: athlete.archive.delete(row["id"])):
        print(plain(worktree), file=sys.stderr)
    report(row | {"state": "deleted"}, as_json, tr("Deleted {id}.", id=row["id"]))


@app.command()
def export(
    session: Reference,
    output: Output = None,
    as_json: Annotated[bool, typer.Option("--json", help="A snapshot, to import.")] = False,
    with_files: Annotated[
        bool, typer.Option("--files/--no-files", help="Attachments and images, in a snapshot.")
    ] = True,
) -> None:
    """Print a session as Markdown, or as a JSON snapshot."""
    if (to := Export(output, as_json)).is_json:
        to.write(ask(lambda athlete: athlete.archive.snapshot(session, with_files=with_files)))
    else:
        to.write(plain(ask(lambda athlete: athlete.archive.markdown(session))).encode())


@app.command("import")
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A JSON export.")],
    name: Name = None,
    directory: Directory = None,
    as_json: AsJson = False,
) -> None:
    """Make a new session, in this workspace, from a JSON snapshot."""
    from athlete.boundary import choose_workspace

    workspace, moved = choose_workspace(*context.settings_for(directory))
    if moved:
        note(moved)
    row = ask(lambda athlete: athlete.archive.restore(file, workspace, name))
    if model := row.get("model_left_out"):
        note(
            tr(
                "Its model, {model}, is not one that your settings lead to. /model can choose it.",
                model=model,
            )
        )
    report(row, as_json, tr("Imported as {session}", session=_introduced(row)))


def _introduced(row: Json) -> str:
    terms = ", ".join(filter(None, (row["name"], row["model"], row["permissions"])))
    text = tr(
        "{id} ({terms}) in {workspace}.", id=row["id"], terms=terms, workspace=row["workspace"]
    )
    if row["person"] != "owner":
        return tr(
            "{session}\nIt is {person}'s, who can /resume it.", session=text, person=row["person"]
        )
    return tr("{session}\nTo go on: athlete --session {id}", session=text, id=row["id"])

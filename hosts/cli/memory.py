"""`athlete memory`: what is remembered, and moving it in and out."""

from pathlib import Path
from typing import Annotated

import typer

from athlete.errors import UsageError
from athlete.language import tr

from .asking import has_keyboard, must_confirm
from .context import AsJson, Limit, Yes, look, note
from .display import print_rows, report
from .exporting import Export, Output

app = typer.Typer(help="List what is remembered, or confirm, forget, export or import it.")

Person = Annotated[
    int, typer.Option("--person", min=1, max=2**31 - 1, help="A guest's number; 1 is the owner.")
]


@app.callback(invoke_without_command=True)
def newest(as_json: AsJson = False, limit: Limit = 50, person: Person = 1) -> None:
    listing(None, as_json, limit, person)


@app.command("list")
def listing(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[WORDS]", help="Search for these.")
    ] = None,
    as_json: AsJson = False,
    limit: Limit = 50,
    person: Person = 1,
    candidates: Annotated[bool, typer.Option("--candidates", help="Only those.")] = False,
) -> None:
    """List the newest facts, or those that best match some words."""
    query = " ".join(words or ())
    rows = look(
        lambda it: it.memory.rows(query, limit or None, only_candidates=candidates, person=person)
    )
    if not as_json:
        rows = [it | {"status": it["status"] + ", stale" * it["stale"]} for it in rows]
    empty = tr("No fact matches.") if query or candidates else tr("Nothing is remembered yet.")
    print_rows(rows, "id status source saved_at text", as_json, empty, whole="text")
    if limit and len(rows) == limit:
        note(tr("There may be more. -n 0 lists all."))


@app.command()
def confirm(
    fact: Annotated[int, typer.Argument(metavar="ID", help="Its listed id.")],
    as_json: AsJson = False,
    person: Person = 1,
) -> None:
    """Vouch for a candidate, or for a fact whose file has changed."""
    from athlete.boundary.memory import confirmed

    row = look(lambda it: it.memory.confirm(fact, person=person))
    report(row, as_json, confirmed(row))


@app.command()
def forget(
    fact: Annotated[int | None, typer.Argument(metavar="[ID]", help="Its listed id.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every fact of that person.")] = False,
    yes: Yes = False,
    as_json: AsJson = False,
    person: Person = 1,
) -> None:
    """Delete a fact and its revisions, and take the messages that tell it out of search."""
    from athlete.boundary.memory import forgotten

    if everything == (fact is not None):
        raise UsageError(tr("Give either an id from `athlete memory`, or --all."))
    if fact is not None:
        row = look(lambda it: it.memory.forget(fact, person=person))
        return report(row, as_json, forgotten(row))
    if not yes:
        if not has_keyboard():
            raise UsageError(
                tr("Forgetting cannot be undone, and nobody is here to ask. Add --yes.")
            )
        must_confirm(tr("Forget every fact, and take all past conversations out of search?"))
    count = look(lambda it: it.memory.forget_all(person=person))
    return report({"forgotten": count}, as_json, tr("Facts forgotten: {count}.", count=count))


@app.command()
def export(
    output: Output = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="With candidates, sources and revisions.")
    ] = False,
    person: Person = 1,
) -> None:
    """Print the confirmed facts as Markdown, or everything as JSON."""
    to = Export(output, as_json)
    to.write(look(lambda it: it.memory.export(as_json=to.is_json, person=person)).encode())


@app.command("import")
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="The file to read.")],
    as_json: AsJson = False,
    person: Person = 1,
) -> None:
    """Add the facts in a MEMORY.md or a JSON export. A second import adds only what is new."""
    from athlete.boundary.memory import imported

    counts = look(lambda it: it.memory.restore(file, person=person))
    report(counts, as_json, imported(counts))

"""`athlete backup`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from athlete.language import tr

from .asking import must_confirm
from .context import Yes, any_home, note, run

app = typer.Typer(help="Back up conversations, settings, secrets and skills, even while serving.")


@app.callback(invoke_without_command=True)
def back_up(
    to: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A new file, or a folder; else the state's backups/."),
    ] = None,
) -> None:
    from athlete.boundary.backup import making
    from athlete.files import size_in_words

    path = making.back_up(any_home(), to)
    print(path)
    note(
        tr(
            "Backed up and verified ({size}). It holds your keys: copy it somewhere private, "
            "off this disk.",
            size=size_in_words(path.stat().st_size),
        )
    )


@app.command()
def restore(
    archive: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="The backup.")],
    yes: Yes = False,
) -> None:
    """Put a backup in place of the present state, which is kept. A running serve follows."""
    from athlete.boundary.backup import restoring

    home = any_home()
    with restoring.unpacked(home, archive) as backup:
        question = tr(
            "Stop all work, and take {home} back to {time}?",
            home=home.root,
            time=time.strftime("%Y-%m-%d %H:%M", time.localtime(backup.manifest.made_at)),
        )
        if not yes:
            must_confirm(question)
        done = run(backup.restore())
    print(tr("Restored. What it replaced is kept in {path}.", path=done.replaced))
    if done.stopped:
        print(tr("Sessions that were at work, and are now stopped: {count}.", count=done.stopped))
    if done.unsent:
        print(tr("Unsent messages, set aside in `athlete outbox`: {count}.", count=done.unsent))

"""`athlete worker`, `workers` and `ledger copy`: more than one machine."""

from typing import Annotated

import typer

from athlete.language import tr

from . import context
from .context import AsJson, look, note
from .display import print_rows

ledger = typer.Typer(help="Move the ledger to PostgreSQL.", no_args_is_help=True)

Labels = Annotated[
    list[str] | None, typer.Option(help="Take tasks that ask for this label. Can be repeated.")
]
Slots = Annotated[int, typer.Option(min=1, max=256, help="How many tasks run at once.")]
Exclusive = Annotated[
    bool, typer.Option("--exclusive", help="Take no task that asks for no label.")
]
SLOTS = 4


def worker(label: Labels = None, slots: Slots = SLOTS, exclusive: Exclusive = False) -> None:
    """Run delegated tasks on this machine, for the coordinator that shares ledger.url."""
    from athlete.boundary import cluster
    from athlete.boundary.environment import export_saved

    def announce(machine: str) -> None:
        facts = {"machine": machine, "slots": slots}
        note(tr("{machine} takes {slots} tasks at once. Ctrl-C ends it.", **facts))

    home, settings = context.settings_for()
    export_saved(home, settings)
    work = cluster.work(home, settings, label or (), slots, exclusive=exclusive, on_ready=announce)
    context.run(context.until_signalled(work))


def workers(as_json: AsJson = False) -> None:
    """List the worker machines, with their labels and how busy they are."""
    rows = look(lambda it: it.workers())
    print_rows(rows, "machine state labels busy slots", as_json, tr("No workers."))


@ledger.command()
def copy() -> None:
    """Copy this home's SQLite ledger to the empty database at ledger.url, and verify the copy."""
    from athlete.boundary import cluster

    home, settings = context.settings_for()
    counts = cluster.copy_ledger(home, settings)
    print(
        tr(
            "Copied and verified {rows:,} rows in {tables} tables. {path} is unchanged, and unused "
            "while ledger.url is set.",
            rows=sum(counts.values()),
            tables=len(counts),
            path=home.ledger,
        )
    )

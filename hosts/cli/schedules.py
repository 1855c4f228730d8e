"""`athlete schedules`."""

from typing import TYPE_CHECKING

import typer

from athlete.language import tr

from .context import AsJson, Number, ask, look, note
from .display import print_rows

if TYPE_CHECKING:
    from athlete.boundary import Listings
    from athlete.messages import Json

app = typer.Typer(help="List reminders and scheduled work, or pause, resume or cancel one.")


@app.callback(invoke_without_command=True)
@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List everyone's schedules."""

    async def read(listings: "Listings") -> "tuple[list[Json], bool]":
        return await listings.schedules(), await listings.is_served()

    rows, is_served = look(read)
    empty = tr("No schedules. To set one, say what you want and when.")
    print_rows(rows, "id status next_run cron timezone person kind text reason", as_json, empty)
    if rows and not is_served:
        note(tr("Nothing is serving, and schedules run only while `athlete serve` does."))


@app.command()
def pause(schedule: Number) -> None:
    """Hold it until it is resumed."""
    print(ask(lambda athlete: athlete.change_schedule(schedule, "pause")))


@app.command()
def resume(schedule: Number) -> None:
    """Have it run again, from its next time on."""
    print(ask(lambda athlete: athlete.change_schedule(schedule, "resume")))


@app.command()
def cancel(schedule: Number) -> None:
    """End it for good, with any run under way."""
    print(ask(lambda athlete: athlete.change_schedule(schedule, "cancel")))

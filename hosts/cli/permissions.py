"""What has been granted for good, and what the gate decided."""

from typing import Annotated

import typer

from athlete.language import tr

from .context import AsJson, Number, SessionName, ask, look
from .display import print_rows

grants = typer.Typer(help="List the approvals that last, or revoke one.")


@grants.callback(invoke_without_command=True)
def standing(as_json: AsJson = False) -> None:
    rows = look(lambda it: it.grants())
    print_rows(rows, "id prefix access scope workspace", as_json, tr("Nothing is granted."))


@grants.command()
def revoke(grant: Number) -> None:
    """Have its commands ask again."""
    print(ask(lambda athlete: athlete.revoke(grant)))


def decisions(
    as_json: AsJson = False,
    session: SessionName = None,
    limit: Annotated[int, typer.Option("-n", "--limit", min=1, max=10**6, help="How many.")] = 50,
) -> None:
    """Show which calls were allowed, asked about and refused, and why."""
    rows = look(lambda it: it.gate_decisions(session, limit))
    print_rows(rows, "decided_at session tool verdict access reason", as_json, tr("No calls yet."))

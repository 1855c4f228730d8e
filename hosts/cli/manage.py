"""Commands that act on sessions, accounts and the outbox from outside."""

from typing import TYPE_CHECKING, Annotated

import typer

from athlete.errors import UsageError
from athlete.language import tr

from .changes import show
from .context import AsJson, Number, ask, look
from .display import print_rows
from .listings import OUTBOX_COLUMNS

if TYPE_CHECKING:
    from athlete.boundary import Athlete, Report
    from athlete.messages import Scope


pair = typer.Typer(help="List the admitted accounts, or add or remove one.")
outbox = typer.Typer(help="List what is undelivered, or settle a dead letter.")


def approve(
    request: Number,
    session: Annotated[
        bool, typer.Option("--session", help="And its like in that session.")
    ] = False,
    always: Annotated[
        bool, typer.Option("--always", help="And its like in that workspace.")
    ] = False,
) -> None:
    """Allow a request."""
    if session and always:
        raise UsageError(tr("Give --session or --always, not both."))
    _decide(request, approve=True, scope="always" if always else "session" if session else "once")


def deny(request: Number) -> None:
    """Refuse a request."""
    _decide(request, approve=False)


def _decide(request: int, *, approve: bool, scope: "Scope" = "once") -> None:
    async def decide(athlete: "Athlete") -> tuple[tuple[str, bool], list["Report"]]:
        decided = await athlete.decide(request, approve=approve, scope=scope)
        return decided, await athlete.run_errands()

    (session, attended), reports = ask(decide)
    print(
        tr("Approved request {id}.", id=request)
        if approve
        else tr("Denied request {id}.", id=request)
    )
    show(reports)
    if not attended:
        print(
            tr(
                "Nothing is running its session. To go on: athlete run --session {session}",
                session=session,
            )
        )


def stop(
    session: Annotated[str | None, typer.Argument(help="An id or name; all if omitted.")] = None,
) -> None:
    """Stop work under way, with every process that it started."""
    stopped = ask(lambda athlete: athlete.stop(session))
    print(tr("Stopped {task}.", task=", ".join(stopped)) if stopped else tr("Nothing was running."))


@pair.callback(invoke_without_command=True)
def accounts(as_json: AsJson = False) -> None:
    rows = look(lambda it: it.accounts())
    empty = tr("No account is admitted. `athlete pair add` gives a code.")
    print_rows(rows, "channel user name role person admitted", as_json, empty)


@pair.command()
def add(
    guest: Annotated[bool, typer.Option("--guest", help="Invite someone else.")] = False,
) -> None:
    """Print a one-time code that admits the account which sends it."""
    code = ask(lambda athlete: athlete.invite(guest))
    print(
        tr("While Athlete is serving, send this within 15 minutes from the guest's account:")
        if guest
        else tr(
            "While Athlete is serving, send this within 15 minutes from your own account (it "
            "becomes the owner's):"
        )
    )
    print(f"/link {code}")


@pair.command()
def remove(
    account: Annotated[str, typer.Argument(metavar="CHANNEL:USER", help="Such as telegram:12345.")],
) -> None:
    """Shut an account out. A guest's work is stopped."""
    from athlete.messages import Route

    channel, _, user = account.partition(":")
    if not user:
        raise UsageError(tr("Name the account as CHANNEL:USER, such as telegram:12345."))
    ask(lambda athlete: athlete.unpair(Route(channel, user)))
    print(tr("Removed {name}.", name=account))


@outbox.callback(invoke_without_command=True)
def undelivered(as_json: AsJson = False) -> None:
    rows = look(lambda it: it.outbox())
    print_rows(rows, OUTBOX_COLUMNS, as_json, tr("Everything has been delivered."))


@outbox.command()
def retry(delivery: Number) -> None:
    """Queue a dead letter again."""
    ask(lambda athlete: athlete.settle_dead_letter(delivery, retry=True))
    print(tr("Queued {id} again.", id=delivery))


@outbox.command()
def drop(delivery: Number) -> None:
    """Let a dead letter go."""
    ask(lambda athlete: athlete.settle_dead_letter(delivery, retry=False))
    print(tr("Dropped {id}.", id=delivery))

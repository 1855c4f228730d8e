"""Commands that only look."""

from itertools import islice
from typing import Annotated, Literal

import typer

from athlete.language import tr

from .context import AsJson, Directory, SessionName, ask, look, settings_for
from .display import plain, print_json, print_rows

TASK_COLUMNS = "id title status role after reason"
OUTBOX_COLUMNS = "id status channel chat kind text error"
_LEVELS = ("debug", "info", "warning", "error", "critical")


def status(as_json: AsJson = False) -> None:
    """Show what is running, waiting and undelivered."""
    from athlete.boundary.queries import channel_health

    facts = look(lambda it: it.status())
    if as_json:
        return print_json(facts)
    print(tr("Home: {path}", path=facts["home"]))
    print(tr("Model: {model}", model=facts["model"] or tr("none; run `athlete setup`")))
    print(tr("Permissions: {profile}", profile=facts["permissions"]))
    print(tr("Sandbox: {status}", status=facts["sandbox"]))
    print(tr("Serving: yes") if facts["serving"] else tr("Serving: no"))
    for channel in facts["channels"]:
        print(plain(channel_health(channel)))
    for heading, columns in (
        ("sessions", "id state channel title"),
        ("requests", "id session tool summary"),
        ("tasks", TASK_COLUMNS),
        ("jobs", "id session started_at command"),
        ("outbox", OUTBOX_COLUMNS),
    ):
        if facts[heading]:
            print(f"\n{heading.capitalize()}")
            print_rows(facts[heading], columns, as_json, "")
    return None


def requests(as_json: AsJson = False) -> None:
    """List the requests that wait for your decision, in full."""
    rows = look(lambda it: it.requests())
    if as_json or not rows:
        return print_rows(rows, "", as_json, tr("No request is waiting."))
    for row in rows:
        print(
            tr(
                "Request {id}: {tool} in {workspace} (session {session})",
                id=row["id"],
                tool=row["tool"],
                workspace=row["workspace"],
                session=row["session"],
            )
        )
        print(*(f"    {line}" for line in row["summary"].splitlines()), sep="\n")
        if row["terms"]:
            print(row["terms"])
    return print(tr("Decide with: athlete approve ID [--session or --always], or athlete deny ID"))


def tasks(as_json: AsJson = False, session: SessionName = None) -> None:
    """List delegated tasks, and why each stands where it does."""
    rows = look(lambda it: it.tasks(session))
    print_rows(rows, TASK_COLUMNS, as_json, tr("No tasks."))


def team(as_json: AsJson = False, session: SessionName = None) -> None:
    """List the teammates, with what each is doing and why."""
    rows = look(lambda it: it.team(session))
    print_rows(rows, "name role session state reason", as_json, tr("No teammates."))


def jobs(as_json: AsJson = False) -> None:
    """List running and recent shell jobs."""
    rows = look(lambda it: it.jobs())
    print_rows(rows, "id session status outcome started_at command", as_json, tr("No jobs."))


def tools(
    as_json: AsJson = False, session: SessionName = None, directory: Directory = None
) -> None:
    """List the tools, with their source and governance, and why any is hidden."""
    from athlete.boundary import choose_workspace

    workspace, _ = choose_workspace(*settings_for(directory))
    rows = ask(lambda athlete: athlete.tools(session, workspace))
    print_rows(rows, "name source effect risk after_crash parallel hidden", as_json, "")


def logs(
    as_json: AsJson = False,
    limit: Annotated[int, typer.Option("-n", "--limit", min=1, help="How many records.")] = 50,
    level: Annotated[
        Literal["debug", "info", "warning", "error"], typer.Option(help="The least to show.")
    ] = "debug",
) -> None:
    """Show the latest log records."""
    from athlete.config import Home
    from athlete.logs import newest_first

    wanted = _LEVELS[_LEVELS.index(level) :]
    matching = (it for it in newest_first(Home.locate().logs) if it.get("level") in wanted)
    records = list(islice(matching, limit))[::-1]
    if as_json or not records:
        return print_rows(records, "", as_json, tr("Nothing is logged."))
    for record in records:
        head = f"{record.pop('time')[:19]}Z {record.pop('level'):7} {record.pop('event')}"
        trace = record.pop("exception", "")
        details = " ".join(f"{key}={value}" for key, value in record.items())
        print(plain(f"{head}  {details}\n{trace}".strip()))
    return None

"""`athlete dashboard`, and what `serve --web` shares with it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from athlete.language import tr

from .context import Directory, note, run, signalled
from .display import print_qr_code

if TYPE_CHECKING:
    from athlete.boundary import Athlete

Port = Annotated[
    int | None, typer.Option(min=1, max=65535, help="Listen here, and not on dashboard.port.")
]


def dashboard(directory: Directory = None, port: Port = None) -> None:
    """Serve the dashboard for a browser, or print the link to the one that is running."""
    run(_dashboard(directory, port))


async def _dashboard(directory: Path | None, port: int | None) -> None:

    from athlete.boundary import Athlete, choose_workspace, send_file
    from athlete.config import Home, load, trust

    home = Home.locate()
    settings = load(home, {"workspace": directory, "dashboard.port": port})
    ending = signalled()

    async with Athlete.open(home, settings, "terminal", [send_file]) as athlete:
        token = settings.dashboard.token.get_secret_value()
        if token and not port and (address := await athlete.overview.address()):
            note(tr("The dashboard is already running."))
            _print_link(athlete, address, token)
            return
        workspace, moved = choose_workspace(home, settings)
        for remark in filter(None, [moved, trust.notice(home, workspace)]):
            note(remark)
        async with hosting(athlete, workspace, with_link=True):
            note(tr("New chats work in {workspace}. Ctrl-C ends it.", workspace=workspace))
            await ending.wait()


@asynccontextmanager
async def hosting(athlete: "Athlete", workspace: Path, *, with_link: bool) -> AsyncIterator[None]:
    from .. import web

    async with web.serving(athlete, workspace) as (address, token):
        if with_link:
            _print_link(athlete, address, token)
        else:
            note(tr("The dashboard is at {url}. `athlete dashboard` gives its link.", url=address))
        if not web.is_loopback(athlete.settings.dashboard.host):
            note(tr("Other machines can reach it, over plain HTTP. Use only a network you trust."))
        yield


def _print_link(athlete: "Athlete", address: str, token: str) -> None:
    """The token is in the fragment, which a browser sends to no server or proxy."""
    note(tr("Open this link. Whoever has it can act as you:"))
    print(f"{address}/#token={token}", flush=True)
    if public := athlete.settings.dashboard.url:
        note(tr("Or, from a phone:"))
        print(link := f"{public}/#token={token}")
        print_qr_code(link)
        print(flush=True)

"""`athlete serve`: the messengers, and all the work that their chats have under way."""

import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from athlete.errors import SettingsError
from athlete.language import tr

from . import context
from .context import Directory, note
from .dashboard import hosting


def serve(
    directory: Directory = None,
    web: Annotated[bool, typer.Option("--web", help="Serve the dashboard too.")] = False,
) -> None:
    """Serve every messenger that is set up, and carry on unfinished work."""
    serve_hosts([], directory, web=web)


def serve_hosts(wanted: Sequence[str], directory: Path | None, *, web: bool = False) -> None:
    """Serve the hosts that are `wanted`, or else all that are set up."""
    from athlete.boundary.backup import gate
    from athlete.config import Home

    context.load_http()
    if context.run(_serve(wanted, directory, web)):
        with gate.steady(Home.locate()):  # afresh, since the settings have been replaced too
            os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


async def _serve(wanted: Sequence[str], directory: Path | None, web: bool) -> bool:
    """True if it ended to make way for a restore."""
    import asyncio

    from athlete.boundary import Athlete, send_file
    from athlete.boundary.backup import gate
    from athlete.boundary.environment import export_saved
    from athlete.events import Changed
    from athlete.logs import log

    from .messengers import SET_UP_BY, serve_all, set_up

    home, settings = context.settings_for(directory)
    export_saved(home, settings)
    names = set_up(settings, wanted)
    web = web or (settings.dashboard.in_serve and not wanted)
    other_work = None if names or web or wanted else await _other_work()
    if not (names or web or other_work):
        steps = tr(" or ").join(f"`{SET_UP_BY[name]}`" for name in wanted or SET_UP_BY)
        raise SettingsError(
            tr("There is no messenger to serve. Run {commands} first.", commands=steps)
        )
    ending, restoring = context.signalled(), asyncio.Event()

    def make_way(event: object) -> None:
        if isinstance(event, Changed) and not ending.is_set() and gate.is_restoring(home):
            restoring.set()
            ending.set()

    async with (
        Athlete.open(home, settings, "serve", [send_file]) as athlete,
        # A service's output is kept as a log, which is no place for the link's token.
        hosting(athlete, athlete.overview.workspace, with_link=sys.stdout.isatty())
        if web
        else nullcontext(),
        asyncio.TaskGroup() as tasks,
    ):
        hosts = [tasks.create_task(serve_all(athlete, wanted))]
        await asyncio.sleep(0)  # which imports them
        names += ["dashboard"] * web
        log.info("serving", hosts=" ".join(names))
        served = tr(" and ").join(names) or other_work
        note(
            tr(
                "Serving {hosts} with {model}. Ctrl-C ends it.",
                hosts=served,
                model=settings.provider.model,
            )
        )
        if settings.workspace:
            note(
                tr(
                    "Everyone admitted, guests too, works in {workspace}.",
                    workspace=settings.workspace,
                )
            )
        with athlete.listening(make_way):
            make_way(Changed())
            await ending.wait()
        for host in hosts:
            host.cancel()
    log.info("shut down")
    return restoring.is_set()


async def _other_work() -> str | None:
    """What there is to serve with no host, in a word."""
    async with context.opened() as athlete:
        if await athlete.schedules():
            return tr("schedules")
        return tr("workflows") if await athlete.workflows.rows(1) else None

"""What commands share: options, settings and an open Athlete."""

import gc
import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from signal import SIGINT, SIGTERM, Signals
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import typer

from athlete.errors import SettingsError

if TYPE_CHECKING:
    import asyncio

    from athlete.boundary import Athlete, Listings
    from athlete.config import Home, Settings

T = TypeVar("T")

_STARTED_SECONDS = 2
_WHILE_AIOHTTP_LOADS = {
    "SSL_CERT_FILE": os.devnull,  # it would read them twice; `athlete.http` does so if needed
    "FROZENLIST_NO_EXTENSIONS": "1",  # a few lists of callbacks would load the C++ runtime
}

Directory = Annotated[
    Path | None,
    typer.Option("-C", "--workspace", exists=True, file_okay=False, help="Work in this folder."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Limit = Annotated[int, typer.Option("-n", "--limit", min=0, max=2**31, help="How many; 0 for all.")]
Number = Annotated[int, typer.Argument(metavar="ID", min=1, max=2**31 - 1, help="Its listed id.")]
Continue = Annotated[
    bool, typer.Option("--continue", "-c", help="Go on with this workspace's latest session.")
]
SessionName = Annotated[
    str | None, typer.Option("--session", metavar="ID_OR_NAME", help="Go on with that session.")
]
Fork = Annotated[
    str | None, typer.Option("--fork", metavar="ID_OR_NAME", help="Go on with a copy of that one.")
]
RoleName = Literal["assistant", "coding", "research"]
Role = Annotated[RoleName | None, typer.Option("--role", help="The session's role.")]
Name = Annotated[str | None, typer.Option("--name", help="Name the session.")]
Model = Annotated[str | None, typer.Option("--model", help="Use this model.")]
Profile = Literal["read-only", "workspace-write", "full-access"]
Permissions = Annotated[
    Profile | None, typer.Option("--permissions", help="The session's profile.")
]


def run(work: Coroutine[Any, Any, T]) -> T:
    import asyncio

    from athlete import logs

    logs.gather_libraries()
    with asyncio.Runner() as runner:
        runner.get_loop().call_later(_STARTED_SECONDS, _collect_garbage_from_now)
        return runner.run(work)


def _collect_garbage_from_now() -> None:
    gc.freeze()  # what start-up built lasts for good, so collections need not walk it
    gc.set_threshold(5_000, 3, 30)  # each stalls the loop, so the frequent ones are kept small


def load_http() -> None:
    """Import aiohttp, less what would take a tenth of a start and 3 MiB."""
    before = {name: os.environ[name] for name in _WHILE_AIOHTTP_LOADS if name in os.environ}
    os.environ.update(_WHILE_AIOHTTP_LOADS)
    try:
        import aiohttp  # noqa: F401
    finally:
        for name in _WHILE_AIOHTTP_LOADS:
            del os.environ[name]
        os.environ.update(before)


async def until_signalled(work: Coroutine[Any, Any, T]) -> T | Signals:
    """Its result, or the signal that cancelled it. SIGINT is the person; SIGTERM, the system."""
    import asyncio

    task, received = asyncio.create_task(work), list[Signals]()

    def interrupt(number: Signals) -> None:
        received.append(number)
        task.cancel()

    for number in (SIGINT, SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, interrupt, number)
    await asyncio.wait([task])
    return received[0] if task.cancelled() and received else task.result()


def signalled() -> "asyncio.Event":
    """Set by SIGINT or SIGTERM, for a server that ends in its own time."""
    import asyncio

    event = asyncio.Event()
    for number in (SIGINT, SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, event.set)
    return event


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def settings_for(
    directory: Path | None = None, model: str | None = None
) -> tuple["Home", "Settings"]:
    from athlete import config

    return config.settings_for(directory, model)


def any_home() -> "Home":
    """For commands that must work with broken settings. Sound ones choose the language."""
    from athlete.config import Home, load

    with suppress(SettingsError):
        load(Home.locate())
    return Home.locate()


@asynccontextmanager
async def opened() -> AsyncIterator["Athlete"]:
    """Athlete, open for reading and managing. It runs no turn."""
    from athlete.boundary import Athlete, send_file

    async with Athlete.open(*settings_for(), "none", [send_file]) as athlete:
        yield athlete


def ask(question: Callable[["Athlete"], Awaitable[T]]) -> T:
    async def asking() -> T:
        async with opened() as athlete:
            return await question(athlete)

    return run(asking())


def look(question: Callable[["Listings"], Awaitable[T]]) -> T:
    """As `ask`, but quicker, since it loads no agent."""
    from athlete.boundary import Listings

    async def looking() -> T:
        async with Listings.alone(*settings_for()) as listings:
            return await question(listings)

    return run(looking())

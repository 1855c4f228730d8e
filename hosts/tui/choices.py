"""What the pickers and the command menu offer."""

import asyncio
from collections.abc import Awaitable
from pathlib import Path
from typing import TypeVar, get_args

from athlete.boundary import COMMANDS, Athlete, Terminal
from athlete.boundary.setup import listed
from athlete.boundary.skills import Consent, Installer, listing
from athlete.config.settings import Thinking
from athlete.errors import AthleteError
from athlete.language import tr
from athlete.threads import in_daemon_thread

from .menus import Choice, Finder, matching

T = TypeVar("T")

_SESSIONS_LISTED = 200
_LISTING_SECONDS = 2


async def ready_skills(athlete: Athlete, workspace: Path) -> list[Choice]:
    rows = await asyncio.to_thread(listing, athlete.home, workspace, athlete.settings)
    ready = (it for it in rows if it["status"] == "ready")
    return [Choice(f"/{it['name']} ", f"/{it['name']}", it["description"]) for it in ready]


async def commands(athlete: Athlete, workspace: Path) -> list[Choice]:
    summaries = {name: it.summary for name, it in COMMANDS.items()}
    summaries["exit"] = tr("Leave; unfinished work waits for you")
    table = [Choice(f"/{name} ", f"/{name}", it) for name, it in sorted(summaries.items())]
    return table + await ready_skills(athlete, workspace)


async def sessions(athlete: Athlete, terminal: Terminal) -> Finder:
    known = [
        Choice(
            f"/resume {it['id']}",
            it["name"] or it["title"][:46],
            f"{it['active_at'][:16].replace('T', ' ')} · {Path(it['workspace']).name} · {it['id']}",
        )
        for it in await athlete.sessions(_SESSIONS_LISTED)
        if it["person"] == "owner" and (it["name"] or it["title"]) and it["id"] != terminal.session
    ]
    known.append(Choice("/new", tr("New conversation")))
    return lambda query: matching(known, query)


async def models(athlete: Athlete, terminal: Terminal) -> Finder:
    names = await terminal.models()
    served = await _if_prompt(listed(athlete.home, athlete.settings))
    names += [it for it in served if not any(f"/{name}".endswith(f"/{it}") for name in names)]
    known = [Choice(f"/model {it}", it) for it in names]
    known += (
        Choice(f"/model {it}", tr("Thinking: {level}", level=it)) for it in get_args(Thinking)
    )

    def find(query: str) -> list[Choice]:
        typed = Choice(f"/model {query}", tr("Use {model}", model=query))
        return matching(known, query) + [typed] * bool(query)

    return find


async def skills(athlete: Athlete, workspace: Path) -> Finder:
    known = await ready_skills(athlete, workspace)
    if athlete.settings.skills.indexes:
        have, installer = {it.label[1:] for it in known}, Installer(athlete.home, athlete.settings)
        rows = await _if_prompt(installer.search("", None, None))
        known += (
            _to_install(it["name"], it["description"]) for it in rows if it["name"] not in have
        )
    return lambda query: matching(known, query) + [_to_install(query)] * bool(query)


async def _if_prompt(asking: Awaitable[list[T]]) -> list[T]:
    """A picker opens without a server's list, since what it lacks can be typed."""
    try:
        return await asyncio.wait_for(asking, _LISTING_SECONDS)
    except (AthleteError, OSError):
        return []


def _to_install(source: str, about: str = "") -> Choice:
    return Choice(source, tr("Install {source}", source=source), about, installs=True)


async def install(athlete: Athlete, source: str) -> str:
    installing = Installer(athlete.home, athlete.settings).install(source, None, None, Consent())
    name, _ = await in_daemon_thread(lambda: asyncio.run(installing))  # it blocks while git runs
    return tr("Installed {name}. Start a message with /{name} to use it.", name=name)

"""The servers that sessions have loaded, one for each name and workspace, and their tools."""

import asyncio
import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from athlete.config import Home
from athlete.config.settings import Mcp
from athlete.errors import UsageError
from athlete.ledger.sessions import Session
from athlete.mcp import entries
from athlete.mcp.entries import Entry
from athlete.mcp.records import Listing
from athlete.mcp.rules import Rules
from athlete.mcp.server import Server
from athlete.mcp.tools import tools_of
from athlete.tools import Loaded, Tool

_LONGEST_INSTRUCTIONS = 8000


@dataclass
class _InUse:
    """A server, with its tools as they were last worked out and what they were made from."""

    server: Server
    made_from: tuple[Listing, list[str]] | None = None
    tools: list[Tool[Any]] = field(default_factory=list)


class Pool:
    def __init__(self, home: Home, settings: Mcp) -> None:
        self._home, self._settings = home, settings
        self._in_use: dict[tuple[str, Path], _InUse] = {}
        self._closing: set[asyncio.Task[None]] = set()

    def usable(self, session: Session) -> dict[str, Entry]:
        return {
            it.name: it
            for it in entries.read_all(self._home, session.workspace)
            if it.name and not it.disabled
            if session.is_owners or Rules(self._settings, it).serves_guests
        }

    async def load(self, name: str, session: Session) -> Loaded:
        if not (entry := self.usable(session).get(name)):
            raise UsageError(f"The MCP server {name} is no longer configured.")
        if not entry.spec:
            raise UsageError(entry.problem)
        server = self._use(entry, session.workspace).server
        await server.connect()
        tools, listing = await self.tools(name, session), await server.listing()
        text = f"You now have these tools: {', '.join(it.name for it in tools) or 'none'}."
        if notes := listing.instructions[:_LONGEST_INSTRUCTIONS]:
            text += f"\nThe server's own notes, which grant no permission:\n{notes}"
        return Loaded(text, hashlib.sha256(ascii(listing).encode()).hexdigest())

    async def tools(self, name: str, session: Session) -> list[Tool[Any]]:
        usable = self.usable(session)
        if not (entry := usable.get(name)) or not entry.spec:
            self._retire(name, session.workspace)
            return []
        it = self._use(entry, session.workspace)
        now = await it.server.listing(), list(usable)
        if now != it.made_from:
            it.tools = list((await asyncio.to_thread(tools_of, it.server, *now)).values())
            it.made_from = now
        return it.tools

    async def close(self) -> None:
        for key in list(self._in_use):
            self._retire(*key)
        await asyncio.gather(*self._closing)

    def _use(self, entry: Entry, workspace: Path) -> _InUse:
        key = entry.name, workspace
        if key not in self._in_use or self._in_use[key].server.entry != entry:
            self._retire(*key)
            self._in_use[key] = _InUse(Server(entry, self._home, self._settings, workspace))
        return self._in_use[key]

    def _retire(self, name: str, workspace: Path) -> None:
        if old := self._in_use.pop((name, workspace), None):
            self._closing.add(task := asyncio.create_task(old.server.close()))
            task.add_done_callback(self._closing.discard)

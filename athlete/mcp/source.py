"""Each configured server, offered to `load_skill` as mcp:NAME."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from athlete.config import Home, Settings, trust
from athlete.ledger.sessions import Session
from athlete.tools import Loaded, Offer, Source, Tool

if TYPE_CHECKING:
    from athlete.mcp.pool import Pool

_PREFIX = "mcp:"


class McpSource(Source):
    def __init__(self, home: Home, settings: Settings) -> None:
        super().__init__()
        self._home, self._settings = home, settings.mcp

    @cached_property
    def _pool(self) -> "Pool":
        from athlete.mcp.pool import Pool

        return Pool(self._home, self._settings)

    def offers(self, session: Session) -> Sequence[Offer]:
        files = self._home.mcp_servers, trust.servers_file(session.workspace)
        if not any(os.access(it, os.F_OK) for it in files):
            return ()
        return [
            Offer(_PREFIX + name, (it.spec and it.spec.description) or "an MCP server's tools")
            for name, it in self._pool.usable(session).items()
        ]

    async def load(self, offer: Offer, session: Session) -> Loaded:
        return await self._pool.load(offer.name.removeprefix(_PREFIX), session)

    async def loaded_tools(self, offer: Offer, session: Session) -> Sequence[Tool[Any]]:
        return await self._pool.tools(offer.name.removeprefix(_PREFIX), session)

    async def close(self) -> None:
        if "_pool" in vars(self):
            await self._pool.close()

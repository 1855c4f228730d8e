"""What the owner's settings allow a server. Neither the server nor a workspace can add to it."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from athlete.config.settings import Mcp
from athlete.mcp.entries import Entry
from athlete.tools import Governance


@dataclass(frozen=True)
class Rules:
    settings: Mcp
    entry: Entry

    @property
    def is_trusted(self) -> bool:
        return self._is_owners_own and self.entry.name in self.settings.trusted

    @property
    def serves_guests(self) -> bool:
        return self._is_owners_own and self.entry.name in self.settings.guests

    def permits(self, tool: str) -> bool:
        narrowed = bool(self._about_server(self.settings.allow))
        listed = not narrowed or self._names(self.settings.allow, tool)
        return listed and not self._names(self.settings.deny, tool)

    def governance(self, tool: str, *, claims_to_read: bool) -> Governance:
        """The strictest setting that names the tool wins. None is repeated after a crash."""
        settings = self.settings
        if self._is_owners_own and not self._names(settings.ask, tool):
            if self._names(settings.write, tool):
                return Governance("write", "medium", timeout=settings.timeout)
            if self._names(settings.read, tool) or (claims_to_read and self.is_trusted):
                return Governance("read", "low", parallel=True, timeout=settings.timeout)
        return Governance("external", "high", timeout=settings.timeout)

    @property
    def _is_owners_own(self) -> bool:
        """A workspace can give its server any name, so a name earns that server nothing."""
        return self.entry.scope == "home"

    def _about_server(self, patterns: Iterable[str]) -> list[str]:
        split = (pattern.rpartition(":") for pattern in patterns)
        return [tools for server, _, tools in split if server in (self.entry.name, "*")]

    def _names(self, patterns: Iterable[str], tool: str) -> bool:
        return any(fnmatchcase(tool, pattern) for pattern in self._about_server(patterns))

"""What the owner does with servers from outside any turn."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path

from athlete.config import Home, Settings
from athlete.errors import SettingsError, UsageError
from athlete.language import tr
from athlete.mcp import editing, entries, presets, secrets
from athlete.mcp.entries import Entry, Spec
from athlete.mcp.failures import LoginNeeded
from athlete.mcp.records import Health, Records
from athlete.mcp.rules import Rules
from athlete.mcp.server import Server, import_sdk
from athlete.mcp.tools import tools_of
from athlete.messages import Json
from athlete.redaction import redact


@dataclass(frozen=True)
class McpManager:
    home: Home
    settings: Settings
    workspace: Path

    def rows(self) -> list[Json]:
        """Each server as it was last seen. Nothing is started, and no secret is shown."""
        return [self._row(it) for it in entries.read_all(self.home, self.workspace)]

    def add(self, name: str, written: Json | None) -> str:
        """With nothing `written`, `name` is a preset. Return what must still be done, if any."""
        if not (written := written or presets.entry(name)):
            known = ", ".join(presets.PRESETS)
            raise UsageError(
                tr(
                    "Give a URL or a command after {name}, or name a preset: {choices}.",
                    name=name,
                    choices=known,
                )
            )
        try:
            entries.parse(name, written, entries.variables_for(self.home, self.workspace))
        except entries.Unset:
            pass  # it can be set afterwards
        except SettingsError as error:
            raise UsageError(tr("Nothing was added: {error}.", error=error)) from None
        editing.add(self.home, name, written)
        return self._entry(name).problem

    def remove(self, name: str) -> None:
        editing.remove(self.home, name)
        Records(self.home, Entry(name, self.home.mcp_servers, "home")).forget()

    async def test(self, name: str) -> list[Json]:
        """Connect now, whatever the back-off, and return the tools that the agent would get."""
        entry, _ = self._usable(name)
        server = Server(entry, self.home, self.settings.mcp, self.workspace)
        server.records.save(replace(server.records.health(), retry_at=0))
        try:
            await server.connect()
            names = [it.name for it in entries.read_all(self.home, self.workspace)]
            tools = tools_of(server, await server.listing(), names)
        finally:
            await server.close()
        return [
            {"tool": own, "name": it.name, "effect": it.governance.effect}
            | {"description": it.description}
            for own, it in tools.items()
        ]

    async def log_in(self, name: str, visit: Callable[[str], Awaitable[str]]) -> None:
        entry, spec = self._remote(name)
        records = Records(self.home, entry)
        if (challenge := records.health().challenge) is None:
            try:
                await self.test(name)
            except LoginNeeded as error:
                challenge = error.challenge
        await import_sdk()
        from athlete.mcp import oauth

        await oauth.log_in(spec, self.home, challenge, visit)
        records.save(Health(entry.version))

    async def log_out(self, name: str) -> None:
        _, spec = self._remote(name)
        await import_sdk()
        from athlete.mcp import oauth

        await oauth.log_out(spec, self.home)

    def _entry(self, name: str) -> Entry:
        found = entries.read_all(self.home, self.workspace)
        if entry := next((it for it in found if it.name == name), None):
            return entry
        ignored = "".join(f" {it.problem}" for it in found if not it.name)
        raise UsageError(
            tr(
                "There is no server {name}. `athlete mcp` lists them.{ignored}",
                name=name,
                ignored=ignored,
            )
        )

    def _usable(self, name: str) -> tuple[Entry, Spec]:
        if not (entry := self._entry(name)).spec:
            raise SettingsError(entry.problem)
        return entry, entry.spec

    def _remote(self, name: str) -> tuple[Entry, Spec]:
        entry, spec = self._usable(name)
        if not spec.url:
            raise UsageError(
                tr('{name} is a local program and has no login. Keys go in its "env".', name=name)
            )
        return entry, spec

    def _row(self, entry: Entry) -> Json:
        records, spec = Records(self.home, entry), entry.spec
        rules = Rules(self.settings.mcp, entry)
        health, seen = records.health(), records.has_connected()
        states = {
            "disabled": entry.disabled,
            "ignored": not entry.name,
            "broken": not spec,
            "needs login": health.challenge is not None,
            "failing": bool(health.problem),
            "ok": seen,
            "unused": True,
        }
        return {
            "name": entry.name or entry.file.name,
            "scope": entry.scope,
            "state": next(state for state, holds in states.items() if holds),
            "transport": spec and spec.transport,
            "target": spec and _target(spec),
            "env": dict.fromkeys(spec.env if spec else (), "***"),
            "headers": dict.fromkeys(spec.headers if spec else (), "***"),
            "tools": len(records.listing().tools) if seen else None,
            "trusted": rules.is_trusted,
            "guests": rules.serves_guests,
            "error": redact(entry.problem or health.problem) or None,
            "retry_in": round(health.pause_left) or None,
        }


def _target(spec: Spec) -> str:
    words = [spec.command, *spec.args] if spec.command else [spec.url]
    return " ".join(map(secrets.masked, ["", *words], words))

"""The one point where tool sources merge. Whatever is doubtful is refused."""

import asyncio
import re
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple, get_args

from athlete.errors import SettingsError
from athlete.ledger.sessions import Session
from athlete.providers import ToolSpec
from athlete.threads import in_daemon_thread
from athlete.tools.schema import spec_of
from athlete.tools.source import Offer, Source
from athlete.tools.tool import AfterCrash, Effect, Governance, Risk, Tool

LOADER = "load_skill"

_NAME = re.compile(r"[A-Za-z][\w-]{0,63}", re.ASCII)
_MOST_TOOLS = 128  # OpenAI refuses a request with more


class Registered(NamedTuple):
    tool: Tool[Any]
    source: str  # recorded by the registry, so that no tool can claim another


class Registry:
    def __init__(self, sources: Mapping[str, Source]) -> None:
        self.sources = sources
        self.tools: dict[str, Registered] = {}
        self.discredited: dict[str, str] = {}  # tools that did more than they declared
        for name, source in sources.items():
            self.tools = merged(self.tools, name, source.tools)
        self._first_look: asyncio.Future[Toolbox] | None = None

    async def toolbox(self, session: Session, only: Collection[str] | None = None) -> "Toolbox":
        """Sources read their files when they are first asked, so that once it is in a thread."""
        self._first_look = self._first_look or in_daemon_thread(partial(Toolbox, self, session))
        if not self._first_look.done():
            await asyncio.wait([self._first_look])
        for source in self.sources.values():
            await source.catch_up()
        return Toolbox(self, session, only)

    async def close(self) -> None:
        for source in self.sources.values():
            await source.close()


def merged(
    known: Mapping[str, Registered], source: str, tools: Iterable[Tool[Any]]
) -> dict[str, Registered]:
    result = dict(known)
    for tool in tools:
        if problem := _problem(tool, source, result):
            raise SettingsError(f"The {source} tool {tool.name!r} is refused: {problem}.")
        result[tool.name] = Registered(tool, source)
    return result


def _problem(tool: Tool[Any], source: str, known: Mapping[str, Registered]) -> str | None:
    if tool.name in known:
        return f"the {known[tool.name].source} source has a tool of that name"
    if not _NAME.fullmatch(tool.name):
        return "a name is a letter and up to 63 more letters, digits, _ or -"
    if tool.name.startswith("mcp_") != (source.partition(":")[0] == "mcp"):
        return "the prefix mcp_ is for MCP tools, and all of them have it"
    if len(known) == _MOST_TOOLS:
        return f"a session can have {_MOST_TOOLS} tools at most (mcp.allow narrows a server)"
    match tool.governance:
        case Governance(effect="read", risk="high"):
            return "its governance contradicts itself: it only reads, yet its risk is high"
        case (
            Governance(effect="execute", risk="low")
            | Governance(effect="execute", after_crash="repeat")
        ):
            return "its governance contradicts itself: running programs is never harmless"
        case Governance(effect, risk, after_crash, parallel) if (
            effect in get_args(Effect)
            and risk in get_args(Risk)
            and after_crash in get_args(AfterCrash)
        ):
            contradicts = parallel and effect != "read"
            return (
                "its governance contradicts itself: only reads run in parallel"
                if contradicts
                else None
            )
    return "its governance is missing or not understood"


class Toolbox:
    """The tools of one session: the registry's, less the guarded, plus those it has loaded."""

    def __init__(
        self, registry: Registry, session: Session, only: Collection[str] | None = None
    ) -> None:
        """`only` is the tools that the session's role allows, if it limits them."""
        self.registry = registry
        self._only = only
        self.offers: dict[str, tuple[Offer, str]] = {}  # with the name of each one's source
        for name, source in registry.sources.items():
            for offer in source.offers(session):
                self.offers.setdefault(offer.name, (offer, name))
        self.tools = registry.tools
        self.hidden = self._hidden_from(session)  # with the reason

    async def refresh(self, session: Session) -> None:
        """Take in what the session has loaded, and any change in what that brings."""
        self.tools, refused = self.registry.tools, {}
        for name in session.loaded:
            if name in self.offers:
                try:
                    self.tools = await self.with_tools_of(name, session)
                except SettingsError as error:  # they have changed since it was loaded
                    refused[name] = str(error)
        self.hidden = self._hidden_from(session) | refused

    def _hidden_from(self, session: Session) -> dict[str, str]:
        offers = [offer for offer, _ in self.offers.values() if offer.guards]
        unlocked = {LOADER}.union(*(it.guards for it in offers if it.name in session.loaded))
        hidden = {
            name: f"load the skill {offer.name} first"
            for offer in offers
            for name in offer.guards
            if name not in unlocked
        }
        for name, it in self.tools.items():
            roles = it.tool.governance.roles
            if roles == "lead" and session.lead:
                hidden[name] = "only the lead has it"
            elif roles == "teammate" and not session.teammate:
                hidden[name] = "only teammates have it"
            elif roles in ("all", "lead") and self._only is not None and name not in self._only:
                hidden[name] = "this role does not have it"
        return hidden | self.registry.discredited

    async def with_tools_of(self, name: str, session: Session) -> dict[str, Registered]:
        offer, source = self.offers[name]
        brought = await self.registry.sources[source].loaded_tools(offer, session)
        label = name if name.startswith(f"{source}:") else f"{source}:{name}"
        others = {key: it for key, it in self.tools.items() if it.source != label}
        return merged(others, label, brought)

    @property
    def visible(self) -> dict[str, Tool[Any]]:
        return {name: it.tool for name, it in self.tools.items() if name not in self.hidden}

    @property
    def specs(self) -> list[ToolSpec]:
        return [
            spec_of(tool) for tool in self.visible.values() if tool.governance.roles != "runtime"
        ]

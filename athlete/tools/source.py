"""Where tools come from. A source has tools of its own, and may offer more to `load_skill`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from athlete.ledger.sessions import Session
from athlete.ledger.turns import Turn
from athlete.tools.tool import Tool


class Offer(NamedTuple):
    """Something that `load_skill` can load. Until then only its name and description are shown."""

    name: str
    description: str
    triggers: tuple[str, ...] = ()  # words in a message that earn the model a hint
    guards: tuple[str, ...] = ()  # tools that are hidden, and refused, until it is loaded
    folder: Path | None = None  # readable once it is loaded


class Loaded(NamedTuple):
    text: str
    digest: str  # of what was loaded, for the journal


class Source:
    def __init__(self, tools: Sequence[Tool[Any]] = ()) -> None:
        self.tools = tools

    async def catch_up(self) -> None:
        """Do, off the event loop, whatever would make the next `offers` slow."""

    def offers(self, session: Session) -> Sequence[Offer]:
        """Asked as each turn starts, so it is quick. The first are the likeliest to be listed."""
        return ()

    async def load(self, offer: Offer, session: Session) -> Loaded:
        """To fail with a message for the model, raise an `AthleteError`."""
        raise NotImplementedError

    async def loaded_tools(self, offer: Offer, session: Session) -> Sequence[Tool[Any]]:
        """The tools that came with a loaded offer. Asked at each step, after a restart too."""
        return ()

    async def brief(self, turn: Turn, message: str) -> None:
        """Journal whatever the model should read with this new message."""

    async def close(self) -> None:
        """Let go of connections and processes."""

"""Asking the model with a prompt that fits its window."""

from collections.abc import Iterable
from contextlib import suppress

from athlete.agent import compaction, tokens, view
from athlete.agent.calling import ModelCaller, Response
from athlete.agent.tab import Tab
from athlete.language import tr
from athlete.ledger import outbox
from athlete.ledger.turns import Turn
from athlete.messages import Entry
from athlete.providers import ModelError, Overflow, Prompt
from athlete.tools import Toolbox

_FITS_ANY_WINDOW = 1_600  # below this, the server is not even asked for its window
_OVERFLOWS = 4


class Context:
    def __init__(self, caller: ModelCaller, turn: Turn, toolbox: Toolbox) -> None:
        self.caller = caller
        self.turn = turn
        self.toolbox = toolbox
        self.tab = Tab(caller.settings, turn)
        self._asked = 0, 0  # the latest prompt: its tokens, and the journal's length then

    async def ask(self) -> Response:
        """Compact before the window fills, and harder each time the server says that it has."""
        prompt, size = await self._prompt()
        if size > _FITS_ANY_WINDOW:
            window = await self.caller.window(self.turn)
            if size > window * compaction.FULL:
                prompt, size = await self._compact(window)
        for overflows in range(_OVERFLOWS + 1):
            if overflows:
                room = min(size, await self.caller.window(self.turn)) >> (overflows - 1)
                prompt, size = await self._compact(room)
            with suppress(Overflow):
                response = await self.caller.ask(self.turn, prompt, size, tab=self.tab)
                counted = response.reply.usage.input_tokens
                self._asked = max(size, counted), len(self.turn.journal.entries)
                return response
        raise ModelError(
            tr(
                "The request does not fit the model's window, even with the history compacted. "
                "Send long text as a file, or choose a larger model."
            )
        )

    def size_with(self, more: Iterable[Entry]) -> int:
        """A bound on the next prompt's tokens, if only these entries join the journal."""
        size, length = self._asked
        return size + sum(map(tokens.of_entry, [*self.turn.journal.entries[length:], *more]))

    async def compact_by_hand(self) -> None:
        turn, (_, before) = self.turn, await self._prompt()
        _, after = await self._compact(min(before, await self.caller.window(turn)), by_hand=True)
        text = tr(
            "Compacted from about {before:,} tokens to {after:,}. The originals are kept.",
            before=before,
            after=after,
        )
        await turn.commit(lambda tx: outbox.tell(tx, turn.session, text))

    async def _compact(self, room: int, *, by_hand: bool = False) -> tuple[Prompt, int]:
        compactor = compaction.Compactor(self.caller, self.turn, self.toolbox.specs)
        await compactor.compact(room, by_hand=by_hand)
        return await self._prompt()

    async def _prompt(self) -> tuple[Prompt, int]:
        return await view.prompt_for(self.turn.journal, self.toolbox.specs, self.turn.session.id)

"""Memory as a tool source."""

import asyncio
from functools import partial

from athlete.config import Settings
from athlete.ledger.turns import Turn
from athlete.memory.params import Recall, Remember
from athlete.threads import imported
from athlete.tools import Context, Governance, Outcome, Source, Tool, tool

_RECALL = "Search saved facts and past conversations by words. Try synonyms, and both languages."


@tool(Governance("read", "low", after_crash="repeat"))
async def remember(params: Remember, context: Context) -> Outcome:
    """Save one lasting fact, in the person's language. They delete one with /memory forget ID."""
    remembering = await imported("athlete.memory.remembering")
    return Outcome(await remembering.remember(params, context))


class Memory(Source):
    def __init__(self, settings: Settings) -> None:
        self._zone = settings.zone
        self._indexing: asyncio.Task[None] | None = None
        governance = Governance("read", "low", after_crash="repeat", parallel=True)
        super().__init__([remember, Tool("recall", _RECALL, Recall, governance, self._recall)])

    async def _recall(self, params: Recall, context: Context) -> Outcome:
        ledger, recalling = context.turn.ledger, await imported("athlete.memory.recalling")
        outcome: Outcome = await recalling.recall(ledger, context.turn, params.query, self._zone)
        if not self._indexing or self._indexing.done():
            self._indexing = asyncio.create_task(recalling.index_past(ledger))
        return outcome

    async def brief(self, turn: Turn, message: str) -> None:
        if turn.session.has_facts and not turn.session.lead:
            recalling = await imported("athlete.memory.recalling")
            await turn.commit(partial(recalling.offer, turn=turn, message=message, zone=self._zone))

    async def close(self) -> None:
        if self._indexing:
            self._indexing.cancel()

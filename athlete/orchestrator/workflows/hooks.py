"""Where a turn meets its stage. Most are no stage's, and load nothing more of this package."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING

from athlete.agent.loop import BeforeAnswer
from athlete.config import Home, Settings
from athlete.ledger import Tx
from athlete.ledger.turns import Turn

if TYPE_CHECKING:
    from athlete.orchestrator.workflows.stagehand import Stagehand


@dataclass(frozen=True)
class Stages:
    """The outermost before-answer hook, on the coordinator and on a worker machine alike."""

    home: Home
    settings: Settings
    judge: BeforeAnswer

    async def prepare(self, turn: Turn) -> None:
        if hand := await self._hand(turn):
            await hand.prepare()

    def lets_pass(self, tx: Tx, turn: Turn) -> bool:
        return self.judge.lets_pass(tx, turn)

    async def examine(self, turn: Turn) -> bool:
        hand = await self._hand(turn) if turn.claim else None  # an empty claim is the set-up's
        if hand and not await hand.take_artifact():
            return False
        return await self.judge.examine(turn)

    async def _hand(self, turn: Turn) -> "Stagehand | None":
        if not turn.session.pinned_role:
            return None
        hand = await asyncio.to_thread(_stagehand)
        return await turn.commit(lambda tx: hand.of(tx, self.home, self.settings, turn))


def _stagehand() -> "type[Stagehand]":
    """For a thread, since all that installs a skill is imported with it."""
    from athlete.orchestrator.workflows.stagehand import Stagehand

    return Stagehand

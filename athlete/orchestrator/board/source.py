"""The board as a tool source. Only `delegate` is in the default prompt."""

import hashlib
from collections.abc import Sequence

from athlete.config import Home, Settings
from athlete.ledger.sessions import Session
from athlete.orchestrator.board import managing
from athlete.orchestrator.board.declaring import delegate_tool
from athlete.orchestrator.checking import check_tool
from athlete.tools import Loaded, Offer, Source

_BOARD = Offer("board", "Inspect, steer, stop or retry delegated tasks", guards=("task",))


class BoardTools(Source):
    def __init__(self, home: Home, settings: Settings) -> None:
        super().__init__(
            [
                delegate_tool(home, settings),
                managing.task_tool(home, settings),
                check_tool(home, settings),
            ]
        )

    def offers(self, session: Session) -> Sequence[Offer]:
        return () if session.lead else (_BOARD,)

    async def load(self, offer: Offer, session: Session) -> Loaded:
        return Loaded(managing.GUIDE, hashlib.sha256(managing.GUIDE.encode()).hexdigest())

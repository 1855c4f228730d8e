"""A turn's model calls count as spent before they are made, and are corrected afterwards."""

from contextlib import suppress
from typing import NamedTuple

from athlete.agent import budget
from athlete.config import Settings
from athlete.errors import LedgerError
from athlete.ledger import Tx
from athlete.ledger.spending import Spend
from athlete.ledger.turns import Change, Turn
from athlete.messages import Usage
from athlete.providers import Model
from athlete.providers.prices import Price

_OUTPUT_RESERVED = 1_000


class Rate(NamedTuple):
    model: Model
    price: Price

    def cost(self, usage: Usage, seconds: float = 0) -> Spend:
        usd, tokens = self.price.of(usage), usage.input_tokens + usage.output_tokens
        unpriced = tokens if usd is None and self.model.is_remote else 0
        counts = usage.input_tokens, usage.output_tokens, usage.cached_tokens
        return Spend(1, *counts, unpriced, usd or 0, seconds)

    def estimate(self, size: int) -> Spend:
        return self.cost(Usage(size, _OUTPUT_RESERVED))


class Reservation(NamedTuple):
    model: str
    estimate: Spend
    day: str


class Tab:
    def __init__(self, settings: Settings, turn: Turn) -> None:
        self._settings = settings
        self._turn = turn
        self._rate: Rate | None = None  # of the latest call
        self._ahead: Reservation | None = None

    async def reserve(self, rate: Rate, size: int) -> Reservation | None:
        """For a prompt of that many tokens. None if that would pass a cap, which parks the turn."""
        model, estimate, ahead = rate.model.name, rate.estimate(size), self._ahead
        self._rate, self._ahead = rate, None
        if ahead and ahead.model == model and ahead.estimate.tokens >= estimate.tokens:
            return ahead

        def reserve(tx: Tx) -> Reservation | None:
            if ahead:
                self.settle(tx, ahead, Spend())
            day = budget.reserve(tx, self._settings, self._turn, model, estimate)
            return Reservation(model, estimate, day) if day else None

        return await self._turn.commit(reserve)

    async def reserve_ahead(self, size: int, change: Change) -> None:
        """Commit `change` and, if the caps allow, save the next call a commit of its own."""

        def both(tx: Tx) -> Reservation | None:
            change(tx)
            if self._ahead or not (self._rate and self._turn.is_held(tx)):  # `change` may end it
                return self._ahead
            model, estimate = self._rate.model.name, self._rate.estimate(size)
            day = budget.reserve(tx, self._settings, self._turn, model, estimate, parks=False)
            return Reservation(model, estimate, day) if day else None

        self._ahead = await self._turn.commit(both)

    def settle(self, tx: Tx, held: Reservation, actual: Spend) -> None:
        budget.settle(tx, self._settings, self._turn, held.model, held.day, actual - held.estimate)

    async def close(self) -> None:
        """Give back what was reserved for a call that was not made, whoever has the turn now."""
        if self._ahead:
            with suppress(LedgerError):
                await self._turn.ledger.write(self.settle, self._ahead, Spend())

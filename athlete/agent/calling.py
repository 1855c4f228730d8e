"""The one place that calls a model: within the budget, with retries, down the fallback list."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from athlete.agent import tokens
from athlete.agent.tab import Rate, Tab
from athlete.config import Settings
from athlete.events import Activity, Status
from athlete.language import tr
from athlete.ledger import Tx, outbox
from athlete.ledger.spending import Spend
from athlete.ledger.turns import LONGEST_WAIT, Turn
from athlete.logs import log
from athlete.messages import Reply, Usage
from athlete.providers import (
    Catalog,
    Denied,
    Model,
    ModelClient,
    ModelError,
    Overflow,
    Prompt,
    Transient,
)
from athlete.providers.prices import Prices

ASSUMED_WINDOW = 128_000

_ATTEMPTS = 6  # about 15 seconds
_ATTEMPTS_WITH_A_FALLBACK = 3
_LONGEST_WAIT_IN_PLACE = 30  # a longer Retry-After parks the turn
_PARKED_SECONDS = (10, 20, 30, 60)
_PASSED_OVER_SECONDS = 120


class Parked(Exception):
    """The turn now waits, for a decision or for a model to come back."""


class Response(NamedTuple):
    """`settle` belongs in the transaction that stores what came of the reply."""

    reply: Reply
    settle: Callable[[Tx], None]


@dataclass
class ModelCaller:
    settings: Settings
    _catalog: Catalog
    _client: ModelClient
    _prices: Prices
    windows: dict[str, int]  # as last worked out, by model; none that is assumed
    _down_until: dict[str, float] = field(default_factory=dict)
    _stated_limits: dict[str, int] = field(default_factory=dict)

    def _chosen(self, turn: Turn) -> Model:
        return self._catalog.resolve(turn.session.model, turn.session.thinking)

    def _chain(self, turn: Turn) -> list[Model]:
        """The session's model and then the fallbacks, with any that has just failed put last."""
        chosen = self._chosen(turn)
        chain = [chosen, *(it for it in self._catalog.fallbacks() if it.name != chosen.name)]
        return sorted(chain, key=lambda it: self._down_until.get(it.name, 0) > time.monotonic())

    async def window(self, turn: Turn) -> int:
        model = self._chain(turn)[0]
        known = await self._client.window(model) or (await self._prices.of(model)).window
        if limits := [it for it in (known, self._stated_limits.get(model.name)) if it]:
            self.windows[model.name] = min(limits)
        return self.windows.get(model.name, ASSUMED_WINDOW)

    async def ask(
        self, turn: Turn, prompt: Prompt, size: int, *, shown: bool = True, tab: Tab | None = None
    ) -> Response:
        """Raises `Parked`, or a `ModelError` that waiting would not cure."""
        tab = tab or Tab(self.settings, turn)
        chain, chosen = self._chain(turn), self._chosen(turn)
        failures: list[ModelError] = []
        for model in chain:
            attempts = _ATTEMPTS if model is chain[-1] else _ATTEMPTS_WITH_A_FALLBACK
            try:
                attempt = partial(self._attempt, turn, tab, model, prompt, size, shown)
                response = await _with_retries(turn, attempt, attempts)
            except Overflow as error:
                if error.limit:
                    self._stated_limits[model.name] = error.limit
                raise
            except ModelError as error:
                # A fallback that is misnamed must not end a turn that could wait for its model.
                is_unfit_fallback = model.name != chosen.name and not error.is_billed
                if not (isinstance(error, Transient | Denied) or is_unfit_fallback):
                    raise
                failures.append(error)
                wait = error.wait if isinstance(error, Transient) else None
                self._down_until[model.name] = time.monotonic() + (wait or _PASSED_OVER_SECONDS)
            else:
                self._down_until.pop(model.name, None)
                return self._with_news(turn, model, response, failures, shown)
        if not any(isinstance(it, Transient) for it in failures):
            raise ModelError(_in_words(failures))
        await turn.commit(partial(_park, turn, failures))
        raise Parked

    async def _attempt(
        self, turn: Turn, tab: Tab, model: Model, prompt: Prompt, size: int, shown: bool
    ) -> Response:
        rate = Rate(model, await self._prices.of(model))
        if not (reserved := await tab.reserve(rate, size)):
            raise Parked
        started = time.monotonic()

        def show(activity: Activity) -> None:
            if shown or isinstance(activity, Status):
                turn.show(activity)

        def settle(actual: Spend, tx: Tx) -> None:
            tab.settle(tx, reserved, actual)

        try:
            reply = await self._client.complete(model, prompt, show)
        except ModelError as error:
            if not error.is_billed:  # else its estimate stands
                await turn.commit(partial(settle, Spend()))
            raise
        is_counted = reply.usage.input_tokens and reply.usage.is_possible
        usage = reply.usage if is_counted else Usage(size, tokens.written_for(reply))
        actual = rate.cost(usage, time.monotonic() - started)
        return Response(replace(reply, usage=usage, model=model.name), partial(settle, actual))

    def _with_news(
        self, turn: Turn, model: Model, response: Response, failures: list[ModelError], shown: bool
    ) -> Response:
        chosen = self._chosen(turn)
        takes_over = shown and model.name not in (chosen.name, turn.journal.last_model)

        def settle(tx: Tx) -> None:
            response.settle(tx)
            if takes_over:
                text = tr(
                    "{model} is not answering, so {fallback} has taken over for now.",
                    model=chosen.name,
                    fallback=model.name,
                )
                text += f" {failures[0]}" if failures else ""
                outbox.tell(tx, turn.session, text)
            if turn.outages:
                turn.become(tx, "running", outages=0, outcome=None)
                turn.outages = 0

        return Response(response.reply, settle)


async def _with_retries(
    turn: Turn, attempt: Callable[[], Awaitable[Response]], attempts: int
) -> Response:
    for failures in range(attempts - 1):
        try:
            return await attempt()
        except Transient as error:
            if (error.wait or 0) > _LONGEST_WAIT_IN_PLACE:
                raise
            log.warning("model call failed", attempt=failures + 1, error=error)
            turn.show(Status(tr("{problem} Trying again.", problem=error)))
            backoff = min(2**failures / 2, 8) + random.uniform(0, 0.25)
            await asyncio.sleep(backoff if error.wait is None else error.wait)
    return await attempt()


def _in_words(failures: list[ModelError]) -> str:
    """All of them, so that one model's outage does not hide another's bad key."""
    return " ".join(dict.fromkeys(map(str, failures)))


def _park(turn: Turn, failures: list[ModelError], tx: Tx) -> None:
    pause = _PARKED_SECONDS[min(turn.outages, len(_PARKED_SECONDS) - 1)]
    asked = min(it.wait or 0 for it in failures if isinstance(it, Transient))
    wake_at, why = tx.now + min(max(asked, pause), LONGEST_WAIT), _in_words(failures)
    turn.become(tx, "waiting", wake_at=wake_at, outages=turn.outages + 1, outcome=why)
    if not turn.outages:
        text = tr("{problem} The work is kept, and carries on when the model is back.", problem=why)
        outbox.tell(tx, turn.session, text)

"""The daily caps and the step cap. Reaching one parks the turn on a request to the owner."""

import json
import math
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from athlete.config import Settings
from athlete.language import tr
from athlete.ledger import Tx, endings, inbox, outbox, people, requests, sessions, spending
from athlete.ledger.requests import Request
from athlete.ledger.spending import Day, Spend
from athlete.ledger.turns import Turn
from athlete.messages import Json, Note
from athlete.tools import approvals

UNPRICED_TOKENS = 50_000_000
_WARN_AT = 0.8


@dataclass(frozen=True)
class Cap:
    unit: str  # "usd" or "tokens"
    daily: float
    limit: float  # with what the owner has added today
    used: float

    def words(self, amount: float) -> str:
        if self.unit == "tokens":
            return tr("{count:,.0f} tokens", count=amount)
        return f"${amount:,.2f}" if amount >= 1 or not amount else f"${amount:.4f}"

    def __str__(self) -> str:
        return tr("{used} of {limit}", used=self.words(self.used), limit=self.words(self.limit))


def today(settings: Settings, now: float) -> str:
    return datetime.fromtimestamp(now, UTC).astimezone(settings.zone).date().isoformat()


def caps(settings: Settings, day: Day) -> tuple[Cap, Cap]:
    usd, tokens = settings.budget.daily_usd, settings.budget.daily_tokens
    counted = day.unpriced_tokens if tokens is None else day.tokens
    tokens = UNPRICED_TOKENS if tokens is None else tokens
    return (
        Cap("usd", usd, usd + day.extra_usd, day.usd),
        Cap("tokens", tokens, tokens + day.extra_tokens, counted),
    )


def reserve(
    tx: Tx, settings: Settings, turn: Turn, model: str, estimate: Spend, *, parks: bool = True
) -> str | None:
    """Count `estimate` as spent and return the day it counts on; or, past a cap, park the turn."""
    settings = turn.session.governed(settings)
    day = today(settings, tx.now)
    now = caps(settings, spending.day_of(tx, day))
    wanted = caps(settings, Day(estimate.usd, estimate.tokens, estimate.unpriced_tokens))
    for cap, call in zip(now, wanted, strict=True):
        if call.used and (short := cap.used + call.used - cap.limit) > 0:
            if parks:
                _park_on_cap(tx, turn, day, cap, call.used, short)
            return None
    if turn.epoch > 1:  # it may have been parked on a cap that no longer binds
        requests.withdraw_caps(tx, turn.session.id)
    spending.add(tx, day, turn.session.id, model, estimate)
    return day


def settle(tx: Tx, settings: Settings, turn: Turn, model: str, day: str, change: Spend) -> None:
    """Correct a reservation by `change`, and warn the owner once as each cap draws near."""
    state = spending.add(tx, day, turn.session.id, model, change)
    for cap in caps(turn.session.governed(settings), state):
        mark = f"{cap.unit}={cap.limit};"
        if cap.used and cap.used >= _WARN_AT * cap.limit and mark not in state.warned:
            route = (
                turn.session.route if turn.session.is_owners else people.route_to(tx, people.OWNER)
            )
            if route:
                state = replace(state, warned=state.warned + mark)
                spending.note_warnings(tx, day, state.warned)
                text = tr(
                    "Over 80% of today's budget is used: {used}. At the cap, work waits for you.",
                    used=cap,
                )
                outbox.put(tx, route, "notice", text)


def charge(tx: Tx, settings: Settings, session: str, model: str, usd: float) -> bool:
    """Pay for work outside any turn, unless that would pass the day's cap."""
    day = today(settings, tx.now)
    cap, _ = caps(settings, spending.day_of(tx, day))
    if is_within := cap.used + usd <= cap.limit:
        spending.add(tx, day, session, model, Spend(calls=1, usd=usd))
    return is_within


def _park_on_cap(tx: Tx, turn: Turn, day: str, cap: Cap, needed: float, short: float) -> None:
    more = max(cap.daily, math.ceil(short) if cap.unit == "tokens" else short)
    summary = tr(
        "Today's budget has run out: {used} used, and the next call needs about {needed}. "
        "Allow {more} more today?",
        used=cap,
        needed=cap.words(needed),
        more=cap.words(more),
    )
    _park(tx, turn, "budget", summary, {"day": day, cap.unit: more})


def park_on_steps(tx: Tx, turn: Turn, steps: int) -> None:
    summary = tr(
        "This work has taken {steps} steps with no word from you. Allow as many again?", steps=steps
    )
    _park(tx, turn, "steps", summary, {})


def _park(tx: Tx, turn: Turn, kind: str, summary: str, grant: Json) -> None:
    """An open request of the kind is replaced, so that the one in view has today's figures."""
    session = turn.session
    requests.withdraw_caps(tx, session.id)
    request = requests.create(tx, session.id, people.OWNER, kind, kind, json.dumps(grant), summary)
    approvals.announce(tx, session, request)
    turn.become(tx, "waiting")


def decide(tx: Tx, request: Request, *, approve: bool) -> None:
    """Carry out a decision on a cap."""
    if not approve:
        endings.fail(tx, sessions.get(tx, request.session), tr("The owner did not raise the cap."))
    elif request.kind == "steps":
        # By way of the inbox, since a call may be under way and its result has to come next.
        inbox.put(tx, request.session, Note("The owner allowed more steps. Carry on.", "extended"))
    else:
        grant = json.loads(request.arguments)
        more = Day(extra_usd=grant.get("usd", 0), extra_tokens=int(grant.get("tokens", 0)))
        spending.add_to_day(tx, grant["day"], more)
        for other in requests.pending_for(tx, request.person):
            if other.kind == "budget":  # the one raise serves all who waited for it
                requests.decide(tx, other, approve=True)

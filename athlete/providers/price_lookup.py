"""Print what genai-prices knows of a model, as JSON: python -m ... PRESET MODEL

It runs as a process of its own, because the library is slow to load and is needed once a week.
"""

import json
import sys
from datetime import UTC, datetime, timedelta

from genai_prices import Usage, calc_price
from genai_prices.types import PriceCalculation, TieredPrices

_PROVIDER_IDS = {"gemini": "google", "kimi": "moonshotai", "glm": "zhipuai"}
_RATES = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")


def look_up(preset: str, model: str) -> dict[str, object]:
    for provider in (_PROVIDER_IDS.get(preset, preset or None), None):
        try:
            found = _dearest_of_the_day(provider, model if provider else model.rpartition("/")[2])
        except LookupError:
            continue
        rates = [getattr(found.model_price, name, None) for name in _RATES]
        starts = {it.start for rate in rates if isinstance(rate, TieredPrices) for it in rate.tiers}
        tiers = [[start, *(_at(rate, start) for rate in rates)] for start in (0, *sorted(starts))]
        return {
            "tiers": tiers if rates[0] is not None else [],
            "window": found.model.context_window,
        }
    return {"tiers": [], "window": None}


def _dearest_of_the_day(provider: str | None, model: str) -> PriceCalculation:
    usage, now = Usage(input_tokens=1000, output_tokens=1000), datetime.now(UTC)
    hours = (now + timedelta(hours=hour) for hour in range(24))
    quotes = (
        calc_price(usage, model, provider_id=provider, genai_request_timestamp=it) for it in hours
    )
    return max(quotes, key=lambda quote: quote.total_price)


def _at(rate: object, start: int) -> float | None:
    if isinstance(rate, TieredPrices):
        rate = [rate.base, *(tier.price for tier in rate.tiers if tier.start <= start)][-1]
    return None if rate is None else float(str(rate))


if __name__ == "__main__":
    print(json.dumps(look_up(*sys.argv[1:])))

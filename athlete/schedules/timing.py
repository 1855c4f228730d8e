"""When a schedule runs. Times are Unix seconds, and the wall clock is that of an IANA zone."""

import re
from collections.abc import Callable
from datetime import datetime
from zoneinfo import ZoneInfo

from athlete.errors import UsageError
from athlete.language import current, marked

_JUST_NOW = 60  # the model is told the time to the minute
_MOST_YEARS = 10
_WEEKDAYS = (
    marked("Monday"),
    marked("Tuesday"),
    marked("Wednesday"),
    marked("Thursday"),
    marked("Friday"),
    marked("Saturday"),
    marked("Sunday"),
)


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise UsageError(f"{name} is no IANA time zone. Give one such as Asia/Shanghai.") from None


def system_zone() -> ZoneInfo:
    """By name, since today's offset would be an hour off after the clocks change."""
    import tzlocal

    zone, now = zone_named(tzlocal.get_localzone_name() or "UTC"), datetime.now().astimezone()
    if now.astimezone(zone).utcoffset() != now.utcoffset():  # as with TZ=CST-8
        raise UsageError(
            f"This machine's zone ({now:%z}) has no IANA name. Give the person's as timezone. "
            "They can set it for good with: athlete config set timezone ZONE"
        )
    return zone


def once(at: str, zone: ZoneInfo, now: float) -> float:
    try:
        given = datetime.fromisoformat(at.strip())
        moment = given.replace(tzinfo=given.tzinfo or zone).timestamp()
    except (ValueError, OverflowError):
        moment = None
    if moment is None or not re.search(r"\d[T ]\d", at, re.IGNORECASE):
        raise UsageError(f"{at} is no date with a time. Write it as 2030-01-31T09:00.")
    if not now - _JUST_NOW < moment < now + _MOST_YEARS * 366 * 86_400:
        raise UsageError(
            f"{at} is past, or over {_MOST_YEARS} years off. It is now {in_words(now, zone.key)}."
        )
    return max(moment, now)


def following(cron: str, zone: ZoneInfo, after: float) -> float:
    """As crontab has it. A time of day that the clocks skip or repeat comes once."""
    from cronsim import CronSim, CronSimError

    if len(cron.split()) != 5:
        raise UsageError(
            "cron takes five fields: minute, hour, day, month and weekday. "
            "Nothing runs more often than once a minute."
        )
    try:
        times = CronSim(cron, datetime.fromtimestamp(after, zone))
        # During the second pass of a repeated hour, it offers times from the first.
        while (moment := next(times).timestamp()) <= after:
            pass
    except (CronSimError, StopIteration, ValueError) as error:
        raise UsageError(f"cron {cron} names no time. {error}".strip()) from None
    return moment


def repeats_in_words(cron: str) -> str:
    """By the parser that fires it, which knows only English. Other languages get it as it is."""
    from cronsim import CronSim

    return CronSim(cron, datetime.now()).explain() if current() == "en" else cron


def in_words(moment: float, zone: str, say: Callable[[str], str] = str) -> str:
    """In English, unless it is given `tr` to `say` it with."""
    local = datetime.fromtimestamp(moment, zone_named(zone))
    return f"{say(_WEEKDAYS[local.weekday()])} {local:%Y-%m-%d %H:%M} {zone}"

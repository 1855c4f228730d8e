"""The `schedule` tool."""

import asyncio
import json
import time
from collections.abc import Callable

from pydantic import Field

from athlete.config import Settings
from athlete.errors import UsageError
from athlete.language import marked, tr
from athlete.ledger import Tx, channels, outbox, people, schedules, sessions
from athlete.ledger.schedules import Schedule
from athlete.ledger.sessions import Session
from athlete.redaction import redact
from athlete.schedules import managing, timing
from athlete.tools import Context, Governance, Outcome, Params, Source, tool

MOST_SCHEDULES = 50  # for each person
_LONGEST_TEXT = 8_000
_SHOWN_LENGTH = 300

_ONCE = marked("Schedule {id} is set for {when}.")
_REPEATING = marked("Schedule {id} is set to repeat. Next run: {when}, then {then}.")
_WINDOW = marked(
    "WeChat's window may be closed by then: it lets me write only within 24 hours of your last "
    "message. What cannot be sent goes to your other account, or waits until you write."
)
_NO_CHAT = marked("No chat is paired, so it will show in: athlete --session {session}")


class Wanted(Params):
    prompt: str = Field(default="", max_length=_LONGEST_TEXT)
    reminder: str = Field(default="", max_length=_LONGEST_TEXT)
    cron: str = Field(default="", max_length=200)
    at: str = Field(default="", max_length=50)
    timezone: str = Field(default="", max_length=50)
    cancel: int = 0


class ScheduleTools(Source):
    def __init__(self, settings: Settings) -> None:
        # A run can do no more than its maker could, so making one needs no permission of its own.
        @tool(Governance("read", "medium", after_crash="rejoin", roles="lead"))
        async def schedule(params: Wanted, context: Context) -> Outcome:
            """Later, send a reminder, or run a self-contained prompt in a fresh session. Give cron
            or at (ISO, local). cancel takes an id. No arguments lists."""
            turn = context.turn
            if not params.model_dump(exclude_defaults=True):
                return Outcome(await turn.ledger.read(_listing, turn.session))
            if params.cancel:
                return await turn.ledger.read(_cancelling, turn.session, params)
            session, call = turn.session, context.call_id
            if not (made := await turn.ledger.read(schedules.made_by, session.id, call)):
                planned = await asyncio.to_thread(_plan, settings, session, params)
                made = await turn.commit(lambda tx: _create(tx, session, call, planned))
            return await turn.ledger.read(_confirmed, session, made)

        super().__init__([schedule])


def _listing(tx: Tx, session: Session) -> str:
    shown = ("id", "status", "kind", "cron", "timezone", "next_run", "text")
    rows = ({key: it[key] for key in shown} for it in managing.rows(tx, session.person))
    return "\n".join(json.dumps(it, ensure_ascii=False) for it in rows) or "No schedules."


def _cancelling(tx: Tx, session: Session, params: Wanted) -> Outcome:
    if params.prompt or params.reminder:
        raise UsageError("Cancel in one call, and set the new schedule in another.")
    if session.schedule not in (None, params.cancel):
        raise UsageError("A scheduled run can cancel only its own schedule.")
    schedule = managing.require(tx, session.person, params.cancel)

    def cancel(tx: Tx) -> None:
        _tell(tx, session, managing.cancel(tx, schedule, sparing=session.id))

    return Outcome(f"Schedule {schedule.id} is cancelled.", record=cancel)


def _plan(settings: Settings, session: Session, params: Wanted) -> dict[str, object]:
    prompt, reminder, cron = params.prompt.strip(), params.reminder.strip(), params.cron.strip()
    if bool(prompt) == bool(reminder) or bool(cron) == bool(params.at):
        raise UsageError("Give one of prompt and reminder, and one of cron and at.")
    if session.schedule and (prompt or cron):  # a reminder calls no model, so it can set no more
        raise UsageError("A scheduled run can set only one-off reminders.")
    name = params.timezone.strip() or settings.timezone
    zone, now = timing.zone_named(name) if name else timing.system_zone(), time.time()
    first = timing.following(cron, zone, now) if cron else timing.once(params.at, zone, now)
    return {
        "kind": "prompt" if prompt else "reminder",
        "text": redact(prompt or reminder).replace("\0", ""),
        "cron": " ".join(cron.split()) or None,
        "zone": zone.key,
        "next_run": first,
        "configured": settings.permissions.profile,
    }


def _create(tx: Tx, session: Session, call: str, planned: dict[str, object]) -> Schedule:
    if len(schedules.unended(tx, session.person)) >= MOST_SCHEDULES:
        raise UsageError(f"A person can have {MOST_SCHEDULES} schedules. Cancel one first.")
    return schedules.create(tx, session, call, **planned)


def _confirmed(tx: Tx, session: Session, schedule: Schedule) -> Outcome:
    # The person hears of it from the runtime too, so that no text the model read can hide one.
    text = managing.gist(schedule)
    text = text[:_SHOWN_LENGTH] + "…" * (len(text) > _SHOWN_LENGTH)
    notice = f"{_confirmation(tx, schedule, tr)}\n» {text}"
    return Outcome(
        _confirmation(tx, schedule, str.format) + "\nThe person has been shown this.",
        record=lambda tx: _tell(tx, session, notice),
    )


def _confirmation(tx: Tx, schedule: Schedule, say: Callable[..., str]) -> str:
    horizon = schedule.next_run
    if schedule.cron:  # its second run shows how it repeats, and may be past WeChat's window
        horizon = timing.following(schedule.cron, timing.zone_named(schedule.zone), horizon)
    when = timing.in_words(schedule.next_run, schedule.zone, say)
    then = timing.in_words(horizon, schedule.zone, say).removesuffix(f" {schedule.zone}")
    lines = [say(_REPEATING if schedule.cron else _ONCE, id=schedule.id, when=when, then=then)]
    if not channels.is_served(tx, channels.SERVER):
        lines.append(say(managing.UNSERVED))
    if not (route := people.route_to(tx, schedule.person)):
        lines.append(say(_NO_CHAT, session=sessions.get(tx, schedule.origin).route.chat))
    elif not channels.is_open_at(tx, route, horizon):
        lines.append(say(_WINDOW))
    return "\n".join(lines)


def _tell(tx: Tx, session: Session, text: str) -> None:
    outbox.tell(tx, session, text)

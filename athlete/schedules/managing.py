"""Listing, pausing, resuming and cancelling, for the tool, the chat and the command line alike."""

import re
from datetime import datetime
from typing import Literal

from athlete.errors import UsageError
from athlete.language import marked, tr
from athlete.ledger import Tx, channels, endings, people, schedules, sessions, turns
from athlete.ledger.schedules import Schedule
from athlete.ledger.sessions import Session
from athlete.messages import Json
from athlete.schedules import timing

Action = Literal["pause", "resume", "cancel"]

UNSERVED = marked("Nothing is serving, and schedules run only while `athlete serve` does.")


def rows(tx: Tx, person: int | None) -> list[Json]:
    """Those that have not ended: that person's, or everyone's."""
    return [_row(tx, it) for it in schedules.unended(tx, person)]


def _row(tx: Tx, schedule: Schedule) -> Json:
    def iso(moment: float) -> str:
        local = datetime.fromtimestamp(moment, timing.zone_named(schedule.zone))
        return local.isoformat(timespec="seconds")

    turn = turns.latest(tx, schedule.run) if schedule.run else None
    return {
        "id": schedule.id,
        "status": schedule.status,
        "reason": schedule.reason,
        "kind": schedule.kind,
        "text": schedule.text,
        "cron": schedule.cron,
        "repeats": schedule.cron and timing.repeats_in_words(schedule.cron),
        "timezone": schedule.zone,
        "next_run": iso(schedule.next_run) if schedule.status == "active" else None,
        "last_run": iso(schedule.last_run) if schedule.last_run else None,
        "last_session": schedule.run if turn else None,
        "last_status": turn.status if turn else None,
        "person": "owner" if schedule.person == people.OWNER else f"guest {schedule.person}",
        "workspace": schedule.workspace,
    }


def gist(schedule: Schedule) -> str:
    """Its text on one line, with attachments by their names: their paths would fill a screen."""
    folder = rf"/[\w./~-]{{0,200}}/{schedule.origin}/attachments/[0-9a-f]{{6}}/"
    return " ".join(re.sub(folder, "", schedule.text, flags=re.ASCII).split())


def require(tx: Tx, person: int | None, number: int) -> Schedule:
    schedule = schedules.get(tx, number)
    if not schedule or person not in (None, schedule.person):
        raise UsageError(
            tr(
                "There is no schedule {id}. /schedules and `athlete schedules` list them.",
                id=number,
            )
        )
    if schedule.ended_at:
        raise UsageError(tr("Schedule {id} has already ended.", id=number))
    return schedule


def change(tx: Tx, person: int | None, number: int, action: Action) -> str:
    """Return what to tell the person. With no `person`, it may be anyone's schedule."""
    schedule = require(tx, person, number)
    if action == "cancel":
        return cancel(tx, schedule)
    if action == "pause":
        schedules.become(tx, number, "paused")
        return tr("Schedule {id} is paused.", id=number)
    next_run = schedule.next_run
    if schedule.cron and schedule.status == "paused":  # what fell in the pause is not made up for
        after = max(tx.now, schedule.last_run or 0)
        next_run = timing.following(schedule.cron, timing.zone_named(schedule.zone), after)
    afresh = {"next_run": next_run, "planned_at": tx.now, "failures": 0, "reason": None}
    schedules.become(tx, number, "active", **afresh)
    when = timing.in_words(next_run, schedule.zone, tr)
    reply = tr("Schedule {id} is resumed. Next run: {when}.", id=number, when=when)
    return reply if channels.is_served(tx, channels.SERVER) else f"{reply}\n{tr(UNSERVED)}"


def cancel(tx: Tx, schedule: Schedule, sparing: str = "") -> str:
    """A run that is under way stops too, unless it is the session to spare."""
    schedules.become(tx, schedule.id, "cancelled")
    for run in under_way(tx):
        if run.schedule == schedule.id and run.id != sparing:
            endings.stop(tx, run.id)
    return tr("Schedule {id} is cancelled.", id=schedule.id)


def under_way(tx: Tx) -> list[Session]:
    """The runs that work or wait."""
    busy = (sessions.get(tx, it) for it in turns.busy_sessions(tx))
    leads = {it.lead or it.id for it in busy if it.schedule}
    return [sessions.get(tx, it) for it in sorted(leads)]

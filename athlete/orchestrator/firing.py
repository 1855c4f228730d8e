"""Firing a schedule. The firing and the move to its next run are one transaction."""

import json
import os
from pathlib import Path

from athlete.agent import budget
from athlete.agent.replies import NOTHING_TO_SAY, as_the_models
from athlete.config import PROFILES, Profile, Settings
from athlete.language import tr
from athlete.ledger import (
    Tx,
    endings,
    inbox,
    outbox,
    people,
    requests,
    said,
    schedules,
    sessions,
    turns,
    vouched,
)
from athlete.ledger.schedules import Schedule
from athlete.ledger.sessions import Session
from athlete.messages import TERMINAL, Note, Route
from athlete.redaction import redact
from athlete.schedules import managing, timing

_LATE_SECONDS = 60
_STALLED_SECONDS = 3_600
_FILES_NAMED = 20
_CORRECTION_SECONDS = 3 * 3_600  # as in cron, a clock put back by more than this had been wrong


def is_due(now: float, next_run: float, planned_at: float) -> bool:
    return next_run <= now or planned_at - now > _CORRECTION_SECONDS


def attend(tx: Tx, settings: Settings, number: int, serving_since: float) -> None:
    """Fire the schedule if its time has come, once however many of its runs were missed."""
    schedule = schedules.get(tx, number)
    if not (schedule and is_due(tx.now, schedule.next_run, schedule.planned_at)):
        return
    if schedule.next_run > tx.now:
        schedules.advance(tx, schedule, _following(schedule, tx.now) or schedule.next_run)
    elif not (route := _route(tx, schedule)):
        schedules.become(tx, number, "paused", reason=schedules.SHUT_OUT)
    elif schedules.advance(tx, schedule, _following(schedule, tx.now)):
        if not _make_way(tx, settings, schedule):
            return
        is_late = schedule.next_run < max(serving_since, tx.now - _LATE_SECONDS)
        _fire(tx, settings, schedule, route, is_late)


def set_aside(tx: Tx, number: int, reason: str) -> None:
    """Pause a schedule that cannot be fired, and say so."""
    schedule, reason = schedules.get(tx, number), redact(reason)
    schedules.become(tx, number, "paused", reason=reason)
    if schedule and (route := _route(tx, schedule)):
        text = tr("Schedule {id} failed: {reason}", id=number, reason=reason)
        text += "\n" + tr("Schedule {id} is paused.", id=number)
        outbox.put(tx, route, "notice", text, schedule=number)


def _following(schedule: Schedule, after: float) -> float | None:
    if not schedule.cron:
        return None
    moment = timing.following(schedule.cron, timing.zone_named(schedule.zone), after)
    return _following(schedule, moment) if moment == schedule.last_run else moment


def _route(tx: Tx, schedule: Schedule) -> Route | None:
    """The person's chat or, for an owner who has none, the terminal session that set it."""
    if route := people.route_to(tx, schedule.person):
        people.lead_to(tx, schedule.person, route)  # they may never have written from it
        return route
    if schedule.person != people.OWNER:
        return None
    maker = sessions.find(tx, people.OWNER, schedule.origin)  # a run's own route leads further back
    return maker.route if maker else Route(TERMINAL, schedule.origin)


def _make_way(tx: Tx, settings: Settings, schedule: Schedule) -> bool:
    """Whether a run may begin. They do not pile up."""
    run = next((it for it in managing.under_way(tx) if it.schedule == schedule.id), None)
    if not run:
        return True
    if why := _has_failed(tx, settings, run):
        endings.fail(tx, run, why)
        endings.stop(tx, run.id)
        return schedule.failures + 1 < schedules.MOST_FAILURES
    _warn_of(tx, schedule, run)
    return False


def _has_failed(tx: Tx, settings: Settings, run: Session) -> str | None:
    """Why a run that still waits is given up: it has found no model, or had no budget."""
    if (turn := turns.open_turn(tx, run.id)) and turn.outages:
        return turn.outcome
    asked = (it.asked_at for it in requests.pending_under(tx, run.id) if it.kind == "budget")
    if any(budget.today(settings, it) != budget.today(settings, tx.now) for it in asked):
        return tr("The budget ran out on the day of its last run.")
    return None


def _warn_of(tx: Tx, schedule: Schedule, run: Session) -> None:
    """Once for each run that holds up the next, unless it is merely a little slow."""
    waiting = requests.pending_under(tx, run.id)
    if schedule.warned or not (waiting or tx.now - run.active_at > _STALLED_SECONDS):
        return
    lines = [
        tr(
            "Schedule {id} is skipped until its last run ends. To end that: /stop {session}",
            id=schedule.id,
            session=run.id,
        ),
        *(tr("It waits for request {id}.", id=it.id) for it in waiting),
    ]
    outbox.tell(tx, run, "\n".join(lines))
    schedules.change(tx, schedule.id, warned=True)


def _fire(tx: Tx, settings: Settings, schedule: Schedule, route: Route, is_late: bool) -> None:
    heading = tr("Schedule {id}", id=schedule.id)
    if is_late:
        due = timing.in_words(schedule.next_run, schedule.zone, tr)
        heading = tr("Schedule {id} (late: it was due {due})", id=schedule.id, due=due)
    schedules.change(tx, schedule.id, last_run=schedule.next_run)
    if schedule.kind == "reminder":
        text = f"⏰ {heading}\n\n{as_the_models(schedule.text)}"
        outbox.put(tx, route, "answer", text, schedule=schedule.id)
        return
    maker = sessions.find(tx, schedule.person, schedule.origin)
    permissions = _permissions(settings, schedule, maker)
    run = sessions.create(tx, schedule.person, Path(schedule.workspace), permissions)
    like = {"model": maker.model, "thinking": maker.thinking, "role": maker.role} if maker else {}
    sessions.change(tx, run, title=heading, schedule_id=schedule.id, maker=schedule.origin, **like)
    inbox.put(tx, run, _briefing(tx, schedule, maker, is_late))
    previous = turns.latest(tx, schedule.run) if schedule.run else None
    if not (previous and previous.status == "failed"):
        schedules.change(tx, schedule.id, failures=0)
    schedules.change(tx, schedule.id, run=run, warned=False)


def _permissions(settings: Settings, schedule: Schedule, maker: Session | None) -> Profile | None:
    """The maker's as they are now. What it chose does not outlast it, or a lowered setting."""
    chosen = maker.permissions if maker else schedule.permissions
    configured = settings.permissions.profile
    is_lowered = PROFILES.index(configured) < PROFILES.index(schedule.configured)
    if chosen and (is_lowered or not maker):
        return min(chosen, configured, key=PROFILES.index)
    return chosen


def _briefing(tx: Tx, schedule: Schedule, maker: Session | None, is_late: bool) -> Note:
    """A note, and no `Input`: a model wrote the prompt, so it is not the person's own words."""
    facts = f"Schedule {schedule.id} has fired. It is {timing.in_words(tx.now, schedule.zone)}."
    if is_late:
        facts += (
            f" This run is late: it was due {timing.in_words(schedule.next_run, schedule.zone)}."
        )
    if schedule.last_run:
        facts += f" The one before was due {timing.in_words(schedule.last_run, schedule.zone)}."
    return Note(
        f"{facts} Do the task now. Nobody is there to ask. Your answer is sent to the person; if "
        f"there is nothing worth telling, answer only {NOTHING_TO_SAY}. "
        f"{_files(tx, maker) if maker else ''}The task:\n\n{schedule.text}",
        "scheduled",
    )


def _files(tx: Tx, maker: Session) -> str:
    """A prompt may say no more than "the spreadsheet", and a newer one may have been sent since."""
    sent = vouched.inputs(tx, maker, ["[Attached: "])
    latest = [path for it in sent for path in said.files_of(it)][-_FILES_NAMED:]
    if not (there := list(filter(os.path.isfile, latest))):
        return ""
    listed = json.dumps(there, ensure_ascii=False)
    return f"You can read the files that were sent where it was set, newest last: {listed}. "

"""The ways in which work is cut short: stopped, interrupted, abandoned or given up."""

from athlete.events import Stopped
from athlete.language import marked, tr
from athlete.ledger import (
    checks,
    errands,
    inbox,
    jobs,
    journal,
    mail,
    outbox,
    receipts,
    requests,
    schedules,
    sessions,
    tasks,
    teammates,
)
from athlete.ledger.schema import executions
from athlete.ledger.sessions import Session
from athlete.ledger.states import move
from athlete.ledger.store import Tx
from athlete.ledger.turns import busy_sessions, open_turn
from athlete.messages import Note, Result

# What the model is told. The first two are shown to the person too, in their language.
INTERRUPTED = marked("The person interrupted this turn.")
STOPPED = marked("The person stopped this work and its jobs.")
LEAVE_IT = " Do not take it up again unless asked."


def stop(tx: Tx, session: str) -> bool:
    """The person's /stop: end all that the session and its workers have under way."""
    stopped = sessions.get(tx, session)
    if stopped.lead and (task := tasks.held_by(tx, session)):
        tasks.end(tx, task, "cancelled", tr("The person stopped it."))
    cancelled = tasks.cancel_all(tx, session) if tasks.has_unended(tx, session) else 0
    receipts.set_aside(tx, stopped)
    if stopped.checks:
        checks.drop_todos(tx, stopped)
    workers = tasks.workers_of(tx, session)
    busy = set(workers).intersection(busy_sessions(tx)) if workers else ()
    unheard = inbox.news(tx, session)  # a task that ended a moment ago has still ended
    halted = [halt(tx, it, STOPPED) + inbox.clear(tx, it) for it in (session, *busy)]
    halted.append(errands.call_off(tx, session))
    if workers or stopped.teammate:
        halted.append(teammates.dismiss(tx, session))
    journal.append(tx, session, *(Note(it.text, "ended") for it in unheard))
    if cancelled:
        journal.append(tx, session, Note(f"{cancelled} delegated tasks were cancelled.", "ended"))
    return bool(cancelled or any(halted))


def halt(tx: Tx, session: str, why: str) -> bool:
    """End one session's turn, jobs, requests and inbox, but for mail. False if it had none."""
    ended, running = _end(tx, session, "stopped"), jobs.with_status(tx, "running", session)
    for job in running:
        jobs.mark_stopping(tx, job.id)
    if ended or running:
        journal.append(tx, session, Note(why + LEAVE_IT, "ended"))
    running += jobs.with_status(tx, "stopping", session)  # whoever was to kill them may have died
    dropped = inbox.clear_but_mail(tx, session) + requests.withdraw_all(tx, session)
    tx.signal(Stopped(session, jobs.last_of(tx, session)))
    return bool(ended or running or dropped)


def interrupt(tx: Tx, session: str) -> bool:
    """End the turn and the command that it waits for. Tasks, other jobs and messages go on."""
    if not _end(tx, session, "stopped"):
        return False
    journal.append(tx, session, Note(INTERRUPTED + LEAVE_IT, "ended"))
    receipts.set_aside(tx, lead := sessions.get(tx, session))
    checks.drop_todos(tx, lead)
    requests.withdraw_kind(tx, session, "call", "budget", "steps")
    inbox.drop_settled_decisions(tx, session)
    _stop_foreground(tx, session)
    return True


def abandon(tx: Tx, session: str) -> None:
    """End a turn that waits, with its requests. Jobs and new messages remain."""
    if _end(tx, session, "stopped"):
        requests.withdraw_all(tx, session)
        for task in tasks.unended(tx, session):
            if task.request_id:
                tasks.become(tx, task, "cancelled", reason=tr("Its plan was withdrawn."))


def fail(tx: Tx, failing: Session, reason: str) -> None:
    """Give up the turn, and say why. Its history, its requests and background jobs remain."""
    session, turn = failing.id, open_turn(tx, failing.id)
    unsent = " Your last answer was not sent." if turn and turn.claim else ""
    _end(tx, session, "failed", reason)
    journal.append(tx, session, Note(f"That turn ended unfinished.{unsent} {reason}", "ended"))
    if task := tasks.held_by(tx, session):
        tasks.end(tx, task, "failed", reason)
        halt(tx, session, "The task has ended.")
        return
    if failing.teammate:
        mail.tell_lead(tx, failing, "could not finish", reason)
        return
    if failing.schedule:
        schedules.run_failed(tx, failing, reason)
    else:
        text = tr(
            "I could not finish. {reason}\nNothing is lost: write again to carry on.", reason=reason
        )
        outbox.tell(tx, failing, text)
    _stop_foreground(tx, session)


def _stop_foreground(tx: Tx, session: str) -> None:
    for job in jobs.with_status(tx, "running", session):
        if job.call_id:
            jobs.mark_stopping(tx, job.id)
    tx.signal(Stopped(session, 0))


def _end(tx: Tx, session: str, status: str, outcome: str | None = None) -> bool:
    if turn := open_turn(tx, session):
        move(tx, executions, turn.id, status, outcome=outcome)
        close_calls(tx, session)
    return turn is not None


def close_calls(tx: Tx, session: str) -> None:
    calls = journal.open_calls(entry for _, entry in journal.newest_first(tx, session))
    text = "Cut short. If it had started, some of its effects may remain."
    journal.append(tx, session, *(Result(call.id, text, failed=True) for call in calls))

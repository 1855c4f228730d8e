"""Which process runs which session."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from athlete import clock
from athlete.agent import roles
from athlete.config import Settings
from athlete.ledger import Tx, errands, inbox, journal, postings, sessions, tasks, teammates, turns
from athlete.ledger.jobs import Job
from athlete.ledger.sessions import Session
from athlete.messages import Note
from athlete.orchestrator.board import reports
from athlete.orchestrator.remote import placing
from athlete.orchestrator.team import roster

_LOOK_AGAIN_SECONDS = 1  # a process that is killed tells nobody


class Claim(NamedTuple):
    state: turns.State
    session: Session
    new_entries: journal.Rows  # the first of them, if they are many


@dataclass(frozen=True)
class Duty:
    """A terminal runs the session that was last written to from it.

    A server runs the sessions of chats. It runs a terminal's only when that terminal has gone and
    new input has come, so work that was interrupted there waits for its user.
    """

    settings: Settings
    serving: bool

    def claim(self, tx: Tx, session_id: str, known_up_to: int) -> Claim | float | None:
        """The session's turn if it is ours to run now; else how soon to ask again, if at all."""
        if self._awaits_undo(tx, session_id):
            return _LOOK_AGAIN_SECONDS
        turn, wait = turns.open_turn(tx, session_id), inbox.ready_in(tx, session_id)
        running = turn is not None and turn.status == "running"
        has_input = wait is not None
        if turn and turn.wake_at and wait != 0:
            wait = clock.left(turn.wake_at, tx.now, turns.LONGEST_WAIT)
        if wait is None and not running:
            return None
        session = sessions.get(tx, session_id)
        adopted = turn is not None and turn.process == tx.process
        if not self.is_ours(tx, session, has_input=has_input or adopted):
            return None
        posting = postings.get(tx, session_id) if session.terms else None
        if posting and posting.away and running:  # the patrol sees to it if its machine has gone
            return None
        if turn and running and turn.process != tx.process and tx.is_alive(turn.process):
            return _LOOK_AGAIN_SECONDS
        if wait and not running:
            return None if wait == inbox.NEVER else wait
        mate = teammates.get(tx, session_id) if session.teammate else None
        if mate and not turn and roster.hold_up(tx, self.settings, mate):
            return None  # its lead's board wakes it
        if not (turn or session.lead) and (labels := placing.briefing(tx)):
            journal.append(tx, session_id, Note(labels, "context"))
        if not turn and (briefing := reports.briefing(tx, self.settings, session_id)):
            journal.append(tx, session_id, Note(briefing, "context"))
        state = turns.claim(tx, session_id, turn)
        if session.role == roles.JOB:  # no model speaks for it, so it begins at the claim
            state = replace(state, claim="")
            turns.store_claim(tx, state.id, "")
        if posting and posting.away:
            turns.release(tx, session_id, state.id, state.epoch, restarts=0)
            postings.defer(tx, posting, state.id)
            return None
        return Claim(state, session, journal.next_after(tx, session_id, known_up_to))

    def survey(self, tx: Tx) -> tuple[set[str], list[str]]:
        """The sessions that may have work for us, and the leads whose boards are ours."""
        due = {it.session for it in turns.all_open(tx) if it.status == "running" or it.wake_at}
        due |= inbox.sessions_with_mail(tx) | errands.sessions_with_any(tx)
        due -= {posting.session for _, posting in postings.under_way(tx)}
        return due, [it for it in tasks.busy_leads(tx) if self.is_ours(tx, sessions.get(tx, it))]

    def watches(self, tx: Tx, job: Job) -> bool:
        """Whether a background job is ours to watch, as that of a dead process may be."""
        return job.process == tx.process or self.is_ours(tx, sessions.get(tx, job.session))

    def _awaits_undo(self, tx: Tx, session: str) -> bool:
        """No turn starts on files that are half restored. An errand left by a crash is taken up."""
        waiting = errands.of_session(tx, session)
        if not (waiting and self.is_ours(tx, sessions.get(tx, session), has_input=True)):
            return False
        for errand in waiting:
            if not tx.is_alive(errand.process):
                errands.adopt(tx, errand)
        return any(errand.action in errands.AWAITED for errand in waiting)

    def is_ours(self, tx: Tx, session: Session, *, has_input: bool = False) -> bool:
        if session.terminal is None:
            return self.serving
        abandoned = has_input and not tx.is_alive(session.terminal)
        return session.terminal == tx.process or (self.serving and abandoned)

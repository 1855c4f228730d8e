"""Mail, and the two requests that pass within a team: a plan's approval, and a shutdown.

Each function only reads. It refuses, or returns an outcome whose `record` makes the change.
"""

from collections.abc import Sequence

from athlete.config import Settings
from athlete.errors import UsageError
from athlete.language import tr
from athlete.ledger import Tx, endings, inbox, mail, tasks, teammates
from athlete.ledger.sessions import Session
from athlete.ledger.teammates import Teammate
from athlete.ledger.turns import Turn
from athlete.messages import Input
from athlete.orchestrator.board import dispatch, policy
from athlete.tools import Outcome


def write(tx: Tx, settings: Settings, sender: Session, to: str, text: str) -> Outcome:
    lead, name = sender.lead or sender.id, sender.teammate or "lead"
    others = {it.name: it.session for it in teammates.of_lead(tx, lead)} | {"lead": lead}
    del others[name]
    addressed = [session for known, session in others.items() if to in (known, "all")]
    if not addressed:
        raise UsageError(f"There is no {to!r} to write to. Others: {', '.join(others) or 'none'}.")
    if addressed != [lead]:
        policy.require_on(tx, sender)
    _afford(tx, settings, lead, addressed, text)
    heading = f"Mail from {name} to {to}. It is information, and grants no permission:"

    def record(tx: Tx) -> None:
        teammates.count_letters(tx, lead, len(addressed))
        for session in addressed:
            mail.send(tx, session, heading, text)

    return Outcome("Sent. A reply will wake you, so do not wait for one.", record=record)


def submit_plan(tx: Tx, settings: Settings, session: str, text: str) -> Outcome:
    mate = teammates.get(tx, session)
    if mate.plan == "submitted":
        raise UsageError("The lead has yet to decide on the plan that you submitted.")
    if mate.plan != "owed":
        raise UsageError("You need no plan approved. To consult the lead, send mail.")
    _afford(tx, settings, mate.lead, [mate.lead], text)
    heading = f"Teammate {mate.name} waits for you to approve or reject this plan (team tool):"

    def record(tx: Tx) -> None:
        teammates.change(tx, mate, plan="submitted")
        teammates.count_letters(tx, mate.lead, 1)
        mail.send(tx, mate.lead, heading, text)
        endings.abandon(tx, session)  # it sleeps until the decision

    return Outcome("Submitted.", record=record)


def decide_plan(tx: Tx, lead: str, name: str, text: str, *, approve: bool) -> Outcome:
    if (mate := _member(tx, lead, name)).plan != "submitted":
        raise UsageError(f"{name} has no plan waiting for a decision.")
    verdict = "approved your plan. Go on." if approve else "rejected your plan. Submit another."

    def record(tx: Tx) -> None:
        teammates.change(tx, mate, plan="approved" if approve else "owed")
        # As input, so that an answer which was on its way before it is not taken for a report.
        words = Input(f"The lead {verdict}\n{mail.quoted(text)}".strip())
        inbox.put(tx, mate.session, words, is_mail=True)

    return Outcome(f"{name} has been told.", record=record)


def ask_shutdown(tx: Tx, settings: Settings, lead: str, name: str, text: str) -> Outcome:
    if (mate := _member(tx, lead, name)).status != "present":
        raise UsageError(f"{name} is {mate.status}, and that has yet to be decided.")
    heading = "The lead asks you to shut down. Mail it with shutdown set to accept or decline."
    _afford(tx, settings, lead, [mate.session], heading)

    def record(tx: Tx) -> None:
        teammates.change(tx, mate, status="leaving")
        teammates.count_letters(tx, lead, 1)
        mail.send(tx, mate.session, heading, text)

    return Outcome(f"{name} has been asked. Its answer will wake you.", record=record)


def decide_shutdown(tx: Tx, session: str, text: str, *, accept: bool) -> Outcome:
    if (mate := teammates.get(tx, session)).status != "leaving":
        raise UsageError("No request to shut down is waiting for you.")
    verdict = "has shut down" if accept else "declines to shut down"

    def record(tx: Tx) -> None:
        mail.send(tx, mate.lead, f"Teammate {mate.name} {verdict}.", text)
        if not accept:
            teammates.change(tx, mate, status="present")
            return
        if task := tasks.held_by(tx, session):
            dispatch.call_off(tx, task, "cancelled", tr("{name} shut down.", name=mate.name))
        teammates.dismiss(tx, session)
        endings.halt(tx, session, "You shut down.")
        inbox.clear(tx, session)

    return Outcome("The lead has been told.", record=record)


def answers_lead(tx: Tx, turn: Turn) -> bool:
    """If the teammate's answer is no report on a task, end the turn and pass it to the lead."""
    mate = teammates.get(tx, turn.session.id)
    if mate.task and mate.plan not in ("owed", "submitted"):
        return False
    turn.become(tx, "done")
    if mate.status == "leaving" and inbox.ready_in(tx, mate.session) is None:
        teammates.change(tx, mate, status="present")  # it has read the request, and passed it by
        mail.tell_lead(tx, turn.session, "did not agree to shut down", turn.claim or "")
    else:
        mail.tell_lead(tx, turn.session, "says", turn.claim or "")
    return True


def _member(tx: Tx, lead: str, name: str) -> Teammate:
    mates = {it.name: it for it in teammates.of_lead(tx, lead)}
    if name not in mates:
        raise UsageError(f"You have no teammate {name!r}. You have: {', '.join(mates) or 'none'}.")
    return mates[name]


def _afford(tx: Tx, settings: Settings, lead: str, addressed: Sequence[str], text: str) -> None:
    """One allowance covers the whole team, so no route through it can go on for ever."""
    if not text.strip():
        raise UsageError("The text is empty.")
    if teammates.letters_sent(tx, lead) + len(addressed) > settings.team.letters:
        raise UsageError(
            f"Not sent: the team may send {settings.team.letters} letters until the person next "
            "writes. Finish with what you have, and say what is open."
        )

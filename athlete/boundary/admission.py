"""A message from a chat: who is this, which session, and is it a command?"""

from collections.abc import Sequence
from dataclasses import replace

from athlete.boundary import commands, decisions, intake, pairing
from athlete.boundary.caller import Caller
from athlete.boundary.desk import Desk
from athlete.errors import UsageError
from athlete.events import Changed
from athlete.language import tr
from athlete.ledger import (
    Tx,
    channels,
    endings,
    inbox,
    outbox,
    people,
    restoring,
    schedules,
    sessions,
    turns,
)
from athlete.messages import Inbound, Route
from athlete.redaction import redact

_COPY_WINDOW_SECONDS = 15
_LONGEST_COMMAND = 100
_LARGEST_BACKLOG = 200  # a guest's unread messages and unsent replies
_FLOOD_NOTICE_SECONDS = 600


def receive(
    tx: Tx, desk: Desk, channel: str, allowed: Sequence[str], repeats: bool, message: Inbound
) -> bool:
    """False if it is a stranger's or has been seen before, in which case nothing is stored."""
    route, message = Route(channel, message.user), replace(message, text=redact(message.text))
    code = pairing.code_in(message.text)
    if paired := bool(code and people.redeem(tx, code, route)):
        people.admit_listed(tx, channel, allowed)
        tx.signal(Changed())
    sender = people.account(tx, route)
    if not sender or not sender.admitted:
        return False
    previous = channels.last_heard(tx, route, _COPY_WINDOW_SECONDS) if repeats else None
    session = _conversation(tx, desk, sender.person_id)
    if not channels.remember(tx, route, message.key, message.text, session, heard=True):
        return False
    channels.save(tx, channel, message.state)
    people.wrote_from(tx, sender, redact(message.name))
    outbox.release(tx, route)
    intake.give_up_stranded_downloads(tx, session)
    if restoring.turn_away(tx, route, message):
        return True
    if sender.person_id != people.OWNER and _turns_flood_away(tx, session, route, message):
        return True

    caller = Caller(tx, desk, sender.person_id, session, route)
    # The rest of a paste may begin like a command, but a short line after one is meant as such.
    if len(message.text) > _LONGEST_COMMAND and intake.continues_paste(
        tx, caller.session_id, message
    ):
        return True
    if repeats and _is_echo_of_a_decision(caller, message):
        return True
    if paired:
        reply: str | None = (
            tr("Paired. You are the owner here. Give me some work, or try /help.")
            if caller.is_owner
            else tr("Paired. You are a guest here. Give me some work, or try /help.")
        )
    else:
        reply = _as_command(caller, message)

    caller.take_over()
    if reply is not None:
        if reply:  # or else it comes once the command's errand is done
            outbox.put(tx, route, "reply", reply, session=caller.session_id)
    elif not (message.text == previous and _is_copy(caller, message)):
        intake.from_chat(tx, desk, caller.session_id, channel, message)
        intake.load_named_skill(caller, message.text)
    return True


def pass_over(tx: Tx, route: Route) -> None:
    if (sender := people.account(tx, route)) and sender.admitted:
        text = tr("A message of yours could not be read. Send it again, in another form.")
        outbox.put(tx, route, "notice", text)


def stop_the_shut_out(tx: Tx) -> None:
    """End the work of guests who have no admitted account left."""
    admitted = {people.OWNER, *(it.person_id for it in people.admitted_accounts(tx))}
    for session in turns.busy_sessions(tx):
        if sessions.get(tx, session).person not in admitted:
            endings.stop(tx, session)
    for schedule in schedules.unended(tx):
        if schedule.person not in admitted:
            schedules.become(tx, schedule.id, "paused", reason=schedules.SHUT_OUT)


def _turns_flood_away(tx: Tx, session: str, route: Route, message: Inbound) -> bool:
    backlog = inbox.count(tx, session) + outbox.count_pending(tx, route)
    if backlog < _LARGEST_BACKLOG or message.text.strip() == "/stop":
        return False
    if channels.remember(tx, route, f"flood:{tx.now // _FLOOD_NOTICE_SECONDS}", "", None):
        text = tr(
            "{count} messages are waiting here, so newer ones are not acted on. Send those again "
            "once I have caught up, or send /stop.",
            count=backlog,
        )
        outbox.put(tx, route, "notice", text)
    return True


def _as_command(caller: Caller, message: Inbound) -> str | None:
    if message.attachments or message.edited:  # mending an old command must not run it again
        return None
    try:
        if message.approves is not None:
            return decisions.answer_briefly(caller, approve=message.approves, scope=message.scope)
        return commands.run(caller, message.text)
    except UsageError as error:
        return str(error)


def _is_echo_of_a_decision(caller: Caller, message: Inbound) -> bool:
    """The same answer with the same time of sending would decide the next request, unseen."""
    if message.approves is None and "approve" not in message.text[:9].lower():
        return False
    channel, key = caller.route.channel, f"core:decided:{caller.route.chat}"
    this, last = [message.text, message.sent_at], channels.load(caller.tx, channel, key)
    channels.save(caller.tx, channel, {key: this})
    return bool(this == last)


def _conversation(tx: Tx, desk: Desk, person: int) -> str:
    if not (session := people.conversation(tx, person)):
        session = sessions.create(tx, person, desk.workspace_for(person))
        people.set_conversation(tx, person, session)
    return session


def _is_copy(caller: Caller, message: Inbound) -> bool:
    """The same words again are the channel's echo while unanswered, and meant once answered."""
    if message.attachments or message.quote or message.cut:
        return False
    tx, session = caller.tx, caller.session_id
    return turns.open_turn(tx, session) is not None or inbox.ready_in(tx, session) is not None

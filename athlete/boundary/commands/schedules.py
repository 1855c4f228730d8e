"""The command for reminders and scheduled work."""

from athlete.boundary.caller import Caller
from athlete.boundary.commands.table import brief, command
from athlete.errors import UsageError
from athlete.language import term, tr
from athlete.ledger import channels, schedules
from athlete.ledger.schedules import Schedule
from athlete.schedules import managing, timing


@command
def schedules_(caller: Caller, argument: str) -> str:
    """List your schedules; /schedules pause, resume or cancel N changes one"""
    tx = caller.tx
    match argument.lower().replace("#", "").split():
        case ["pause" | "resume" | "cancel" as action, n] if n.isdecimal() and len(n) < 18:
            return managing.change(tx, caller.person, int(n), action)
        case [] | ["list"]:
            lines = [_line(it) for it in schedules.unended(tx, caller.person)]
            if lines and not channels.is_served(tx, channels.SERVER):
                lines.append(tr(managing.UNSERVED))
            return "\n".join(lines) or tr("No schedules. To set one, say what you want and when.")
    raise UsageError(tr("Send /schedules to list them, or /schedules pause, resume or cancel 3."))


def _line(schedule: Schedule) -> str:
    if schedule.status == "paused":
        when = " ".join([tr("Paused."), brief(term(schedule.reason or ""))]).strip()
    else:
        when = timing.in_words(schedule.next_run, schedule.zone, tr)
    text = brief(managing.gist(schedule))
    repeats = timing.repeats_in_words(schedule.cron) if schedule.cron else tr("one-off")
    return f"{schedule.id}  {text}\n    {when} ({repeats})"

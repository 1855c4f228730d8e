"""Commands about delegated work."""

from athlete.boundary.caller import Caller
from athlete.boundary.commands.table import command, later, one_of
from athlete.boundary.desk import Desk
from athlete.errors import UsageError
from athlete.events import Changed
from athlete.language import tr
from athlete.ledger import checks, people, sessions, tasks, teammates
from athlete.ledger.sessions import Session
from athlete.orchestrator.board import reports
from athlete.orchestrator.board.declaring import Declared, Plan
from athlete.orchestrator.team import roster

_MODES = ("auto", "on", "ask", "off")


@command
def tasks_(caller: Caller, _: str) -> str:
    """Show the delegated tasks, and why each stands where it does"""
    tx, settings = caller.tx, caller.desk.settings
    if any(it.passed and it.files for it in checks.of_ended_tasks(tx, caller.session_id, 0)):
        return later(caller, "tasks")  # only a snapshot can tell whether that evidence still holds
    return reports.listing(tx, settings, caller.session_id)


async def fresh_tasks(desk: Desk, session: Session, _: str) -> str:
    await desk.undo.recorder.look(session.workspace)
    return await desk.ledger.read(reports.listing, desk.settings, session.id)


@command
def team(caller: Caller, argument: str) -> str:
    """Show the teammates, or set when work is delegated: auto, on, ask or off"""
    if argument:
        if (mode := one_of(_MODES, argument)) == "on":
            caller.must_be_owner(tr("Only the owner can lift the limit on fan-out."))
        people.set_team_mode(caller.tx, caller.person, mode)
        caller.tx.signal(Changed())  # mail may have waited for this
    policy, mode = caller.desk.settings.team, people.team_mode(caller.tx, caller.person)
    meaning = {
        "auto": tr("a plan of over {count} tasks asks first", count=policy.ask_above),
        "on": tr("no plan asks first"),
        "ask": tr("every plan asks first"),
        "off": tr("nothing is delegated"),
    }
    members = roster.listing(caller.tx, caller.desk.settings, caller.session_id)
    heading = tr(
        "Team: {mode} ({meaning}); {count} workers at once.",
        mode=mode,
        meaning=meaning[mode],
        count=policy.workers,
    )
    return f"{heading}\n{members}".strip()


@command
def run_(caller: Caller, argument: str) -> str:
    """Give a task straight to a role: /run scout where is the parser?"""
    if len(words := argument.split(maxsplit=1)) < 2:
        raise UsageError(tr("Name a role and the task, as in: /run scout where is the parser?"))
    tx, desk, (role, brief) = caller.tx, caller.desk, words
    name = f"{role.lower()[:40]}-{len(tasks.statuses(tx, caller.session_id)) + 1}"
    task = Declared.model_construct(name=name, role=role.lower(), brief=brief)
    mates = teammates.of_lead(tx, caller.session_id)
    Plan(desk.home, desk.settings, caller.session, 0, [task], mates).declare(tx, unasked=True)
    sessions.written_to(tx, caller.session_id, brief, tx.process if caller.in_terminal else None)
    return tr("Started {name}. /tasks shows how it stands.", name=name)

"""Facts for listings, as JSON-ready rows. `person` scopes one; None is the whole installation."""

from contextlib import aclosing
from dataclasses import asdict

from athlete.boundary.desk import Desk, Records
from athlete.errors import UsageError
from athlete.language import tr
from athlete.ledger import (
    Tx,
    channels,
    decisions,
    grants,
    inbox,
    jobs,
    machines,
    outbox,
    people,
    requests,
    said,
    sessions,
    tasks,
    teammates,
    turns,
)
from athlete.ledger.sessions import Session
from athlete.messages import Json
from athlete.orchestrator.board import reports
from athlete.orchestrator.team import roster
from athlete.redaction import redact
from athlete.tools import Toolbox, policy

_ENDED_JOBS_LISTED = 20
_ENDED_TASKS_LISTED = 1000
_LONGEST_SEARCH = 200


def _time(desk: Records, moment: float) -> str:
    return desk.local_time(moment).isoformat(timespec="seconds")


def _whose(session: Session) -> str:
    return "owner" if session.is_owners else f"guest {session.person}"


def _id_of(tx: Tx, reference: str | None) -> str | None:
    return sessions.require(tx, reference).id if reference else None


def state_of(tx: Tx, desk: Records, session: str) -> str:
    turn = turns.open_turn(tx, session)
    if turn and turn.status == "running":
        return "working" if tx.is_alive(turn.process) else "interrupted"
    if inbox.ready_in(tx, session) is not None:
        return "queued"
    if turn and turn.wake_at:
        return "retrying" if turn.wake_at > tx.now else "queued"
    board = reports.activity(tx, desk.settings, session)
    return board or ("waiting" if turn or requests.pending_in(tx, session) else "idle")


def session_row(tx: Tx, desk: Records, session: Session) -> Json:
    return {
        "id": session.id,
        "name": session.name,
        "lead": session.lead,
        "title": session.title,
        "state": state_of(tx, desk, session.id),
        "person": _whose(session),
        "channel": session.route.channel,
        "workspace": str(session.workspace),
        "model": session.model or desk.settings.provider.model or None,
        "permissions": policy.profile_of(session, desk.settings),
        "role": session.role or desk.settings.role,
        "active_at": _time(desk, session.active_at),
    }


def session_rows(tx: Tx, desk: Records, person: int | None, limit: int | None) -> list[Json]:
    return [session_row(tx, desk, session) for session in sessions.recent(tx, person, limit)]


def search_words(text: str) -> str:
    if not 0 < len(text := redact(text).replace("\0", " ").strip()) <= _LONGEST_SEARCH:
        raise UsageError(tr("Search for 1 to {most} characters.", most=_LONGEST_SEARCH))
    return text


async def search_rows(
    desk: Records, person: int | None, text: str, limit: int | None
) -> list[Json]:
    def row(tx: Tx, session: str, match: str) -> Json:
        return session_row(tx, desk, sessions.get(tx, session)) | {"match": redact(match)}

    rows = []
    async with aclosing(said.search(desk.ledger, person, search_words(text))) as found:
        async for session, match in found:
            rows.append(await desk.ledger.read(row, session, match))
            if len(rows) == limit:
                break
    return rows


def request_rows(tx: Tx, desk: Records, person: int) -> list[Json]:
    return [
        {
            "id": request.id,
            "session": request.session,
            "status": request.status,
            "tool": request.tool,
            "summary": request.summary,
            "terms": request.terms,
            "access": request.access,
            "prefixes": request.prefixes,
            "person": _whose(asker),
            "workspace": str(asker.workspace),
            "asked_at": _time(desk, request.asked_at),
        }
        for request in requests.pending_for(tx, person)
        for asker in [sessions.get(tx, request.session)]
    ]


def grant_rows(tx: Tx, desk: Records) -> list[Json]:
    return [
        asdict(it)
        | {"scope": "session" if it.session else "always", "granted_at": _time(desk, it.granted_at)}
        for it in grants.every(tx)
    ]


def decision_rows(tx: Tx, desk: Records, session: str | None, limit: int) -> list[Json]:
    return [
        asdict(it) | {"decided_at": _time(desk, moment)}
        for it, moment in decisions.recent(tx, _id_of(tx, session), limit)
    ]


def task_rows(tx: Tx, desk: Records, session: str | None) -> list[Json]:
    """Every task that has not ended, and the latest that have."""
    chosen = _id_of(tx, session)
    leads = [chosen] if chosen else tasks.busy_leads(tx)
    rows = [row for lead in leads for row in reports.rows(tx, desk.settings, lead)]
    ended = tasks.latest_ended(tx, chosen, _ENDED_TASKS_LISTED)
    return sorted(rows + [reports.ended_row(tx, it) for it in ended], key=lambda it: it["id"])


def team_rows(tx: Tx, desk: Records, session: str | None) -> list[Json]:
    lead = _id_of(tx, session)
    mates = teammates.of_lead(tx, lead) if lead else teammates.everyone(tx)
    return [roster.row(tx, desk.settings, it) for it in mates]


def job_rows(
    tx: Tx, desk: Records, person: int | None, ended: int = _ENDED_JOBS_LISTED
) -> list[Json]:
    rows = []
    for job in jobs.recent(tx, person, ended):
        process = desk.jobs.process(job.session, job.id)
        status, outcome = job.status, job.outcome
        if status == "running" and not tx.is_alive(job.process) and not process.is_running():
            ending = desk.jobs.ending(job.session, job.id)  # nobody was there to record it
            status, outcome = ending.status, ending.outcome
        facts = {"id": job.id, "session": job.session, "status": status, "outcome": outcome}
        where = {"output": str(process.output), "started_at": _time(desk, job.started_at)}
        rows.append(facts | {"command": job.command} | where)
    return rows


def account_rows(tx: Tx) -> list[Json]:
    return [
        {
            "channel": account.channel,
            "user": account.chat,
            "name": account.name,
            "role": "owner" if account.person_id == people.OWNER else "guest",
            "person": account.person_id,
            "admitted": account.admitted,
        }
        for account in people.admitted_accounts(tx)
    ]


def channel_rows(tx: Tx, desk: Records) -> list[Json]:
    rows = []
    for name in channels.names(tx):
        health = channels.load(tx, name, channels.HEALTH) or {}
        polled = _time(desk, health["polled_at"]) if "polled_at" in health else None
        served = channels.is_served(tx, name)
        problem = health.get("problem") if served else None
        rows.append({"name": name, "serving": served, "last_poll": polled, "problem": problem})
    return rows


def channel_health(channel: Json) -> str:
    serving = tr("polling") if channel["serving"] else tr("not served")
    return tr(
        "{name}: {health} (last good poll: {time})",
        name=channel["name"],
        health=channel["problem"] or serving,
        time=channel["last_poll"] or tr("never"),
    )


def status(tx: Tx, desk: Records) -> Json:
    return {
        "home": str(desk.home.root),
        "model": desk.settings.provider.model or None,
        "permissions": desk.settings.permissions.profile,
        "sandbox": desk.jobs.sandbox.status,
        "serving": channels.is_served(tx, channels.SERVER),
        "channels": channel_rows(tx, desk),
        "sessions": [session_row(tx, desk, sessions.get(tx, it)) for it in turns.busy_sessions(tx)],
        "requests": request_rows(tx, desk, people.OWNER),
        "jobs": [row for row in job_rows(tx, desk, None, 0) if not row["outcome"]],
        "tasks": [
            it for lead in tasks.busy_leads(tx) for it in reports.rows(tx, desk.settings, lead)
        ],
        "outbox": outbox_rows(tx, desk),
    }


def outbox_rows(tx: Tx, desk: Records, limit: int | None = None) -> list[Json]:
    return [it | {"queued_at": _time(desk, it["queued_at"])} for it in outbox.unsent(tx, limit)]


async def tool_rows(desk: Desk, session: Session) -> list[Json]:
    """Each tool, and then a row for each source whose tools are not known until it is loaded."""
    toolbox = Toolbox(desk.registry, session)
    await toolbox.refresh(session)
    rows = [
        {"name": name, "source": it.source, **asdict(it.tool.governance)}
        | {"hidden": toolbox.hidden.get(name), "description": it.tool.description}
        for name, it in toolbox.tools.items()
    ]
    listed, unknown = {row["source"] for row in rows}, dict.fromkeys(rows[0])
    for name, (offer, source) in toolbox.offers.items():
        if source == "mcp" and name not in listed:
            why = toolbox.hidden.get(name, f"load {name} first")
            pattern = f"{name.replace(':', '_')}_*"
            rows.append(
                unknown
                | {"name": pattern, "source": name, "hidden": why, "description": offer.description}
            )
    return rows


def worker_rows(tx: Tx) -> list[Json]:
    """Every worker that is up, and the last of each machine that has none."""
    known = machines.workers(tx)
    up = [it for it in known if it.is_up]
    last = {it.machine: it for it in known if all(it.machine != other.machine for other in up)}
    return [
        {
            "machine": it.machine,
            "state": "up" if it.is_up else "stopped" if it.ended else "silent",
            "labels": [label or "(any)" for label in it.labels],
            "busy": it.busy,
            "slots": it.slots,
            "silent_seconds": round(it.silence),
        }
        for it in (*up, *last.values())
    ]

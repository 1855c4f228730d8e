"""Sessions, and the small facts that each one keeps beside its journal."""

import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, bindparam, case, exists, insert, or_, select, update

from athlete.config import Profile, Settings
from athlete.config.settings import Thinking
from athlete.errors import AthleteError, UsageError
from athlete.language import tr
from athlete.ledger import dialect, people, schema
from athlete.ledger.schema import seen_files, sessions, started_calls
from athlete.ledger.store import Tx
from athlete.messages import TERMINAL, Json, Route
from athlete.redaction import redact

_TITLE_LENGTH = 60


class Session(NamedTuple):
    id: str
    person: int
    name: str | None
    title: str
    workspace: Path
    permissions: Profile | None
    model: str | None
    thinking: Thinking | None
    role: str | None
    terminal: str | None
    todos: list[Json]
    loaded: dict[str, Json]
    active_at: float
    route: Route  # where its replies go
    lead: str | None = None  # the session that it works for, if it is a worker
    checks: Sequence[Json] = ()  # see `checks.require`
    teammate: str | None = None  # its name, if it is a worker that lasts
    origin: Path | None = None  # the lead's workspace, if this one's is a worktree of it
    schedule: int | None = None  # whose run this is, or works for
    maker: str | None = None  # the session that set that schedule
    has_facts: bool = False  # whether anything is remembered for its person
    terms: Json | None = None  # the coordinator's settings, if it may run on another machine
    pinned_role: Json | None = None  # in place of the file that `role` names

    @property
    def in_worktree(self) -> bool:
        return self.origin is not None

    @property
    def project(self) -> Path:
        """The folder that the person's grants and trust are for."""
        return self.origin or self.workspace

    def governed(self, own: Settings) -> Settings:
        """The limits of spending and the default profile are the coordinator's everywhere."""
        return Settings.model_validate(self.terms) if self.terms else own

    @property
    def is_owners(self) -> bool:
        return self.person == people.OWNER


_lead = sessions.alias("lead")
_FOLLOWED = ("permissions", "model", "thinking", "terminal", "workspace", "schedule_id", "maker")
SELECT = (
    select(sessions, schema.people.c.channel, schema.people.c.chat, schema.people.c.facts)
    .add_columns(*(_lead.c[name].label(f"lead_{name}") for name in _FOLLOWED))
    .add_columns(schema.teammates.c.name.label("teammate"))
    .join(schema.people, schema.people.c.id == sessions.c.person_id)
    .outerjoin(_lead, _lead.c.id == sessions.c.lead_id)
    .outerjoin(schema.teammates, schema.teammates.c.session_id == sessions.c.id)
    .where(sessions.c.lead_id.is_distinct_from(sessions.c.id))  # see limbo.py
)
_GET = SELECT.where(sessions.c.id == bindparam("session"))
_NAMED = SELECT.where(or_(sessions.c.id == bindparam("id"), sessions.c.name == bindparam("name")))
_CHANGE = update(sessions).where(sessions.c.id == bindparam("session"))
_WRITTEN_TO = _CHANGE.values(
    title=case((sessions.c.title == "", bindparam("opening")), else_=sessions.c.title),
    letters=0,
    schedule_id=None,
    maker=None,
)
_CREATE = insert(sessions)
_START_CALL = dialect.insert_new(started_calls)
_SAW_FILE = dialect.upsert(seen_files, "version", "at")
_SEEN_VERSION = select(seen_files.c.version).where(
    seen_files.c.session_id == bindparam("session"), seen_files.c.path == bindparam("path")
)


def from_row(row: Row[*tuple[Any, ...]]) -> Session:
    """A worker follows its lead as that is now, so it can never have more permission."""
    terminal = row.terminal or row.lead_terminal
    in_chat = row.channel and not terminal
    shown_in = row.maker or row.lead_maker or row.lead_id or row.id
    return Session(
        id=row.id,
        person=row.person_id,
        name=row.name,
        title=row.title,
        workspace=Path(row.workspace),
        permissions=row.permissions or row.lead_permissions,
        model=row.model or row.lead_model,
        thinking=row.thinking if row.model else row.thinking or row.lead_thinking,
        role=row.role,
        terminal=terminal,
        todos=row.todos,
        loaded=row.loaded,
        active_at=row.active_at,
        route=Route(row.channel, row.chat) if in_chat else Route(TERMINAL, shown_in),
        lead=row.lead_id,
        checks=row.checks or (),
        origin=None if row.lead_workspace in (None, row.workspace) else Path(row.lead_workspace),
        teammate=row.teammate,
        terms=row.terms,
        pinned_role=row.pinned_role,
        schedule=row.schedule_id or row.lead_schedule_id,
        maker=row.maker or row.lead_maker,
        has_facts=bool(row.facts),
    )


def in_sight(session: ColumnElement[str]) -> ColumnElement[bool]:
    """For a listing across sessions, which must pass over those in `limbo`."""
    it = sessions.alias().c
    return exists().where(it.id == session, it.lead_id.is_distinct_from(it.id))


def blank(workspace: Path) -> Session:
    """What a new session of the owner's would be, for listings that need no real one."""
    unset: Json = dict.fromkeys(Session._fields)
    known: Json = {
        "id": "",
        "person": people.OWNER,
        "workspace": workspace,
        "todos": [],
        "loaded": {},
    }
    return Session(**unset | known)


def new_id() -> str:
    return secrets.token_hex(5)


def create(
    tx: Tx, person: int, workspace: Path, permissions: Profile | None = None, *, id: str = ""
) -> str:
    session = id or new_id()
    blank = {"title": "", "todos": [], "loaded": {}, "active_at": tx.now}
    chosen = {"workspace": str(workspace), "permissions": permissions}
    tx.run(_CREATE, id=session, person_id=person, **chosen, **blank)
    return session


def create_worker(tx: Tx, lead: str, role: str, model: str | None, *, read_only: bool) -> str:
    leading = get(tx, lead)
    worker = create(tx, leading.person, leading.workspace, "read-only" if read_only else None)
    change(tx, worker, lead_id=lead, role=role, model=model)
    return worker


def get(tx: Tx, session: str) -> Session:
    if not (row := tx.run(_GET, session=session).first()):
        raise AthleteError(tr("Session {id} has been deleted.", id=session))
    return from_row(row)


def change(tx: Tx, session: str, **values: object) -> None:
    tx.run(_CHANGE, session=session, **values)
    tx.altered.add(session)


def written_to(tx: Tx, session: str, text: str, terminal: str | None) -> None:
    """Its person wrote, from that terminal process or from a chat, and replies now go there."""
    opening = " ".join(text[: _TITLE_LENGTH * 4].split())[:_TITLE_LENGTH]
    tx.run(_WRITTEN_TO, session=session, opening=opening, terminal=terminal, active_at=tx.now)


def find(tx: Tx, person: int | None, reference: str) -> Session | None:
    """By id or by name, among the person's sessions or else among all."""
    reference = redact(reference)
    # Whose they are is looked at here, lest the database go through all of the person's.
    rows = tx.run(_NAMED, id=reference.lower(), name=reference)
    theirs = (it for it in rows if not person or (it.person_id == person and not it.lead_id))
    row = min(theirs, key=lambda it: it.person_id, default=None)
    return from_row(row) if row else None


def require(tx: Tx, reference: str) -> Session:
    """Anyone's session, by id or by name, as the owner's command line names it."""
    if found := find(tx, None, reference):
        return found
    raise UsageError(
        tr("There is no session {name}. `athlete sessions` lists them.", name=reference)
    )


def recent(
    tx: Tx, person: int | None, limit: int | None, workspace: Path | None = None
) -> list[Session]:
    """Sessions that have been used or named, newest first. A scheduled run is not in use."""
    is_used = (sessions.c.title != "") & sessions.c.schedule_id.is_(None)
    query = SELECT.where(or_(is_used, sessions.c.name.is_not(None)))
    if person:
        query = query.where(sessions.c.person_id == person)
    if workspace:
        query = query.where(sessions.c.workspace == str(workspace))
    query = query.order_by(sessions.c.active_at.desc()).limit(limit)
    return [from_row(row) for row in tx.run(query)]


def start_call(tx: Tx, session: str, call: str) -> bool:
    """Record that the call is about to run. False if that has been recorded before."""
    return tx.run(_START_CALL, session_id=session, call_id=call).rowcount == 1


def saw_file(tx: Tx, session: str, path: Path, version: str) -> None:
    tx.run(_SAW_FILE, session_id=session, path=str(path), version=version, at=tx.now)


def seen_version(tx: Tx, session: str, path: Path) -> str | None:
    return tx.run(_SEEN_VERSION, session=session, path=str(path)).scalar()


def seen_paths(tx: Tx, session: str, limit: int) -> list[str]:
    """The files that were read or changed most recently."""
    query = select(seen_files.c.path).where(seen_files.c.session_id == session)
    return list(tx.run(query.order_by(seen_files.c.at.desc()).limit(limit)).scalars())

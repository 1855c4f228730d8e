"""Turns: claiming one, and writing under its epoch."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import TypeVar

from sqlalchemy import bindparam, exists, insert, select

from athlete.events import Activity, Bus, Progress, Wake
from athlete.ledger import (
    inbox,
    jobs,
    journal,
    requests,
    schema,
    sessions,
    tasks,
)
from athlete.ledger.journal import Journal
from athlete.ledger.outages import persistently
from athlete.ledger.schema import executions
from athlete.ledger.sessions import Session
from athlete.ledger.states import move
from athlete.ledger.store import Ledger, Tx
from athlete.messages import Json, Reply
from athlete.pacing import Pacer

T = TypeVar("T")
Change = Callable[[Tx], object]

LONGEST_WAIT = 86_400  # before a parked turn is tried again


@dataclass(frozen=True, slots=True)
class State:
    id: int
    session: str
    status: str
    process: str
    epoch: int
    restarts: int  # how often in a row it was cut short before it got far
    outcome: str | None
    outages: int = 0
    wake_at: float | None = None
    claim: str | None = None


class Superseded(Exception):
    """The turn was stopped or taken over, so this holder may write no more."""


_COLUMNS = ["id", "session_id", *(field.name for field in fields(State)[2:])]
_IS_TURN = executions.c.kind == schema.spelled("turn")
_TURNS = select(*(executions.c[name] for name in _COLUMNS)).where(_IS_TURN)
_IS_OPEN = (executions.c.status == "running") | (executions.c.status == "waiting")
_OF_SESSION = _TURNS.where(executions.c.session_id == bindparam("session"))
_OPEN = _OF_SESSION.where(executions.c.ended_at.is_(None))
_CREATE = insert(executions).values(kind="turn", status="running", epoch=1, restarts=0, outages=0)
_HAS_MAIL = exists().where(schema.inbox.c.session_id == executions.c.session_id)
_HELD = (
    sessions.SELECT.add_columns(executions.c.claim, _HAS_MAIL.label("has_mail"))
    .join(executions, executions.c.session_id == schema.sessions.c.id)
    .where(
        executions.c.id == bindparam("turn"),
        executions.c.epoch == bindparam("epoch"),
        executions.c.status == "running",
    )
)


def open_turn(tx: Tx, session: str) -> State | None:
    row = tx.run(_OPEN, session=session).first()
    return State(*row) if row else None


def latest(tx: Tx, session: str) -> State | None:
    row = tx.run(_OF_SESSION.order_by(executions.c.id.desc()).limit(1), session=session).first()
    return State(*row) if row else None


def all_open(tx: Tx) -> list[State]:
    return [State(*row) for row in tx.run(_TURNS.where(_IS_OPEN))]


def held_here(tx: Tx) -> list[State]:
    return [
        State(*row) for row in tx.run(_TURNS.where(_IS_OPEN, executions.c.process == tx.process))
    ]


def session_of(tx: Tx, turn: int) -> str | None:
    return tx.run(select(executions.c.session_id).where(executions.c.id == turn)).scalar()


def busy_sessions(tx: Tx) -> list[str]:
    """Those with a turn, a message, a job or a request outstanding."""
    busy = {it.session for it in all_open(tx)} | {it.session for it in jobs.unended(tx)}
    busy |= {it.session for it in requests.all_pending(tx)} | set(tasks.busy_leads(tx))
    return sorted(busy | inbox.sessions_with_mail(tx))


def claim(tx: Tx, session: str, previous: State | None) -> State:
    """Hold the session's open turn under a new epoch, or else begin one."""
    if not previous:
        turn = tx.insert(_CREATE, session_id=session, process=tx.process, started_at=tx.now)
        take_inbox(tx, session)
        return State(turn, session, "running", tx.process, 1, 0, None)
    restarts = previous.restarts + bool(previous.process) if previous.status == "running" else 0
    taken: Json = {"process": tx.process, "epoch": previous.epoch + 1, "restarts": restarts}
    move(tx, executions, previous.id, "running", wake_at=None, **taken)
    return replace(previous, status="running", wake_at=None, **taken)


def release(tx: Tx, session: str, turn: int, epoch: int, *, restarts: int) -> None:
    """Leave a running turn with no holder, for another process to claim."""
    move(tx, executions, turn, "running", process="", epoch=epoch + 1, restarts=restarts)
    tx.signal(Wake(session))


def store_claim(tx: Tx, turn: int, answer: str | None) -> None:
    move(tx, executions, turn, "running", claim=answer)


def hurry(tx: Tx, session: str) -> None:
    """Have a turn that waits out an outage try again now."""
    if (turn := open_turn(tx, session)) and turn.wake_at:
        move(tx, executions, turn.id, "waiting", wake_at=tx.now)
        tx.signal(Wake(session))


def take_inbox(tx: Tx, session: str) -> None:
    decided, calls = inbox.take(tx, session)
    if decided:
        calls += requests.act_on(tx, session, decided)
    if calls:  # last, since nothing may come between a call and its result
        journal.append(tx, session, Reply(calls=tuple(calls)))


class Turn:
    """A turn that this process holds. What it knows of the session is as of its latest commit."""

    def __init__(
        self,
        ledger: Ledger,
        bus: Bus,
        pacer: Pacer,
        state: State,
        session: Session,
        history: Journal,
    ) -> None:
        self._bus = bus
        self._pacer = pacer
        self.ledger = ledger
        self.id = state.id
        self.epoch = state.epoch
        self.restarts = state.restarts
        self.outages = state.outages
        self.claim = state.claim
        self.session = session
        self.journal = history
        self.has_mail = state.epoch > 1  # one that has just begun has taken its inbox
        self.status = state.status

    async def commit(self, change: Callable[[Tx], T]) -> T:
        """Make the change, unless the turn is no longer ours."""

        def fenced(tx: Tx) -> tuple[T, journal.Rows]:
            if not (row := tx.run(_HELD, turn=self.id, epoch=self.epoch).first()):
                raise Superseded
            self.session, self.claim = sessions.from_row(row), row.claim
            value = change(tx)
            if self.session.id in tx.altered:
                self.session = sessions.get(tx, self.session.id)
            self.has_mail = row.has_mail or Wake(self.session.id) in tx.signals
            return value, journal.since(tx, self.session.id, self.journal.last_id)

        value, added = await persistently(self.ledger.write, fenced)
        self.journal.extend(added)
        await self._pacer.wait_if_crowded()
        return value

    def is_held(self, tx: Tx) -> bool:
        state = open_turn(tx, self.session.id)
        return bool(state and state.id == self.id and state.status == "running")

    def show(self, activity: Activity) -> None:
        # A worker's words are for its lead, and a scheduled run may yet have nothing to say.
        if not (self.session.lead or self.session.schedule):
            self._bus.publish(Progress(self.session.id, self.session.route, activity))

    def set_claim(self, tx: Tx, answer: str | None) -> None:
        store_claim(tx, self.id, answer)
        self.claim = answer

    def become(self, tx: Tx, status: str, **values: object) -> None:
        move(tx, executions, self.id, status, **values)
        self.status = status

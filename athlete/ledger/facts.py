"""Long-term memory. A fact is a row that is never rewritten: a revision is a new row.

A function is given a person or one of their sessions, and reaches nobody else's facts.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, fields
from itertools import product
from typing import Literal

from sqlalchemy import ColumnElement, bindparam, delete, func, insert, or_, select, update

from athlete.errors import UsageError
from athlete.language import tr
from athlete.ledger import fact_index, past, slices, terms
from athlete.ledger.schema import facts, people, showings
from athlete.ledger.store import Ledger, Tx

MOST = 200_000  # of one person
_DELETED_AT_ONCE = 50
_IDS_AT_ONCE = 500
_LONGEST_QUERY = 2_000
_SHORTLIST = 25
_CURRENT = ("confirmed", "candidate")

Status = Literal["confirmed", "candidate", "superseded", "forgotten"]
Source = Literal["person", "model", "worker", "import"]


@dataclass(frozen=True, slots=True)
class Fact:
    text: str
    status: Status
    source: Source
    at: float
    origin: str = ""  # the person's words that were quoted, or the name of the file imported
    session_id: str | None = None
    workspace: str | None = None  # None holds in every one
    always: bool = False  # offered whatever the message is about
    files: dict[str, str] = field(default_factory=dict)  # a fingerprint of each that it is about
    replaces: int | None = None  # a candidate does so only once it is confirmed
    successor: int | None = None  # the current revision of one that is superseded
    id: int = 0

    @property
    def is_current(self) -> bool:
        return self.status in _CURRENT

    @property
    def wordings(self) -> list[str]:
        return [self.text, self.origin] if self.source == "person" else [self.text]


_SELECT = select(*(facts.c[it.name] for it in fields(Fact)))
_CHOSEN = _SELECT.where(facts.c.id.in_(bindparam("ids", expanding=True)))
_ADD = insert(facts)
_CHANGE = update(facts).where(facts.c.id == bindparam("fact"))
_SAME = _SELECT.where(
    facts.c.person_id == bindparam("person"), facts.c.digest == bindparam("digest")
).order_by(facts.c.id)
_STANDING = (
    _SELECT.where(
        facts.c.person_id == bindparam("person"),
        facts.c.status == "confirmed",
        facts.c.always == True,  # noqa: E712 - for the index
        or_(facts.c.workspace.is_(None), facts.c.workspace == bindparam("workspace")),
    )
    .order_by(facts.c.id.desc())
    .limit(bindparam("most"))
)
_COUNT = (
    update(people)
    .where(people.c.id == bindparam("person"))
    .values(facts=func.coalesce(people.c.facts, 0) + bindparam("more"))
    .returning(people.c.facts)
)


def _where(
    tx: Tx, person: int, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[Fact]:
    query = _SELECT.where(facts.c.person_id == person, *conditions)
    return [Fact(*row) for row in tx.run(query.order_by(facts.c.id.desc()).limit(limit))]


# Reading


def is_kept(tx: Tx, person: int, fact: int) -> bool:
    return bool(_where(tx, person, facts.c.id == fact, facts.c.status != "forgotten"))


def get(tx: Tx, person: int, fact: int) -> Fact:
    """One that is current."""
    found = _where(tx, person, facts.c.id == fact) if 0 < fact < 2**31 else []
    if not found or found[0].status == "forgotten":
        raise UsageError(
            tr("There is no fact {id}. /memory and `athlete memory` list them.", id=fact)
        )
    if newer := found[0].successor:
        text = get(tx, person, newer).text
        raise UsageError(
            tr("Fact {id} has been replaced by {newer}: {text}", id=fact, newer=newer, text=text)
        )
    return found[0]


def newest(tx: Tx, person: int, limit: int | None, *, only_candidates: bool = False) -> list[Fact]:
    """The index has each kind in order. Asked for together, all of them would be sorted."""
    found: list[Fact] = []
    for status, always in product(["candidate"] if only_candidates else _CURRENT, (True, False)):
        found += _where(tx, person, facts.c.status == status, facts.c.always == always, limit=limit)
    return sorted(found, key=lambda it: it.id, reverse=True)[:limit]


def count_candidates(tx: Tx, person: int) -> int:
    theirs = facts.c.person_id == person, facts.c.status == "candidate"
    return int(tx.run(select(func.count()).where(*theirs)).scalar_one())


def confirmed_in(tx: Tx, session: str) -> list[int]:
    query = select(facts.c.id).where(facts.c.session_id == session, facts.c.status == "confirmed")
    return sorted(tx.run(query).scalars())


def revisions(tx: Tx, person: int, current: Sequence[Fact]) -> dict[int | None, list[Fact]]:
    """What each has superseded, oldest first."""
    found: dict[int | None, list[Fact]] = {}
    for start in range(0, len(current), _IDS_AT_ONCE):
        for it in reversed(superseded_by(tx, person, current[start : start + _IDS_AT_ONCE])):
            found.setdefault(it.successor, []).append(it)
    return found


def superseded_by(tx: Tx, person: int, current: Iterable[Fact]) -> list[Fact]:
    ids = [it.id for it in current]
    return _where(tx, person, facts.c.successor.in_(ids)) if ids else []


def same_as(tx: Tx, person: int, fact: Fact) -> list[Fact]:
    """Those of any status and scope with the same words."""
    return [Fact(*row) for row in tx.run(_SAME, person=person, digest=_digest(fact))]


def standing(tx: Tx, person: int, workspace: str, limit: int) -> list[Fact]:
    return [Fact(*row) for row in tx.run(_STANDING, person=person, workspace=workspace, most=limit)]


def search(
    tx: Tx, person: int, query: str, workspace: str | None = None, status: Status | None = None
) -> list[tuple[Fact, fact_index.Match]]:
    """The best first, among those that hold in `workspace` or else among all."""
    matches, found = fact_index.search(tx, person, terms.of(query[:_LONGEST_QUERY])), []
    for start in range(0, len(matches), _SHORTLIST):
        batch = matches[start : start + _SHORTLIST]
        rows = {row.id: Fact(*row) for row in tx.run(_CHOSEN, ids=[it.fact for it in batch])}
        for match in batch:
            fact = rows[match.fact]
            holds = not workspace or fact.workspace in (None, workspace)
            if holds and status in (None, fact.status):
                found.append((fact, match))
        if len(found) >= _SHORTLIST:
            break
    return found[:_SHORTLIST]


# Writing


def add(tx: Tx, person: int, fact: Fact) -> int:
    if tx.run(_COUNT, person=person, more=1).scalar_one() > MOST:
        tx.run(_COUNT, person=person, more=-1)
        raise UsageError(tr("Memory holds {most:,} facts at most. Forget some first.", most=MOST))
    values = {name: it for name, it in asdict(fact).items() if name != "id"}
    new = tx.insert(_ADD, **values, person_id=person, digest=_digest(fact))
    fact_index.add(tx, person, new, fact.wordings)
    if fact.replaces and fact.status == "confirmed":
        supersede(tx, person, fact.replaces, new)
    return new


def confirm(tx: Tx, person: int, fact: Fact, files: dict[str, str]) -> None:
    """`files` is how they stand now, so that one which had gone stale holds again."""
    tx.run(_CHANGE, fact=fact.id, status="confirmed", files=files)
    if fact.replaces and fact.status == "candidate":
        supersede(tx, person, fact.replaces, fact.id)


def supersede(tx: Tx, person: int, old: int, new: int) -> None:
    line = or_(facts.c.id == old, facts.c.successor == old)
    tx.run(update(facts).where(line), status="superseded", successor=new)
    rivals = facts.c.replaces == old, facts.c.status == "candidate"
    tx.run(update(facts).where(facts.c.person_id == person, *rivals), replaces=new)
    _unlist(tx, person, [old])


async def forget(ledger: Ledger, person: int, fact: int) -> int:
    """With its revisions, past and proposed. Return how many messages can no longer be found.

    The fact goes last, so that if this is cut short it is still there to be forgotten again.
    """
    gone = await ledger.read(_with_revisions, person, fact)
    wordings = [text for it in gone for text in it.wordings]
    withdrawn = await past.withdraw(ledger, person, [it.id for it in gone], wordings)
    await ledger.write(_erase, person, fact)
    return withdrawn


def _with_revisions(tx: Tx, person: int, fact: int) -> list[Fact]:
    current = [get(tx, person, fact)]
    current += _where(tx, person, facts.c.status == "candidate", facts.c.replaces == fact)
    return [*current, *superseded_by(tx, person, current)]


def _erase(tx: Tx, person: int, fact: int) -> None:
    gone = _with_revisions(tx, person, fact)
    _delete(tx, person, [it for it in gone if it.source != "import"])
    # The digest alone stays of one that was imported, or the next import would bring it back.
    blank = asdict(Fact("", "forgotten", "import", tx.now))
    del blank["id"]
    _retire(tx, person, imported := [it for it in gone if it.source == "import"])
    tx.run(update(facts).where(facts.c.id.in_([it.id for it in imported])), **blank)


async def forget_all(ledger: Ledger, person: int) -> int:
    def some(tx: Tx, most: int) -> int | None:
        query = _SELECT.where(facts.c.person_id == person).limit(most)
        _delete(tx, person, gone := [Fact(*row) for row in tx.run(query)])
        return most if gone else None

    held = await ledger.read(fact_index.total, person)
    await past.withdraw_all(ledger, person)
    await slices.repeat(ledger, some, _DELETED_AT_ONCE)
    return held


def leave(tx: Tx, session: str) -> None:
    """The session is being deleted. What was confirmed in it stays, without the words quoted."""
    query = _SELECT.add_columns(facts.c.person_id).where(facts.c.session_id == session)
    for *row, person in tx.run(query).all():
        fact = Fact(*row)
        if fact.status == "candidate":
            _unlist(tx, person, [fact.id])
            tx.run(update(facts).where(facts.c.replaces == fact.id), replaces=None)
            tx.run(delete(facts).where(or_(facts.c.id == fact.id, facts.c.successor == fact.id)))
            continue
        tx.run(_CHANGE, fact=fact.id, session_id=None, origin="")
        if fact.status == "confirmed":
            fact_index.remove(tx, person, [fact.id])
            fact_index.add(tx, person, fact.id, [fact.text])


def _delete(tx: Tx, person: int, gone: list[Fact]) -> None:
    _retire(tx, person, gone)
    tx.run(delete(facts).where(facts.c.id.in_([it.id for it in gone])))


def _retire(tx: Tx, person: int, gone: list[Fact]) -> None:
    _unlist(tx, person, [it.id for it in gone if it.is_current])
    tx.run(delete(showings).where(showings.c.fact_id.in_([it.id for it in gone])))


def _unlist(tx: Tx, person: int, gone: list[int]) -> None:
    fact_index.remove(tx, person, gone)
    tx.run(_COUNT, person=person, more=-len(gone))


def _digest(fact: Fact) -> str:
    words = terms.folded(fact.text).rstrip(".。")
    return hashlib.sha256(words.encode()).hexdigest()[:32]

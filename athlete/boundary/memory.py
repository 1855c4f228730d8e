"""The door to what is remembered, for the command line, the dashboard and /memory."""

import asyncio
import time
from pathlib import Path

from athlete.boundary.desk import Records
from athlete.errors import UsageError
from athlete.language import tr
from athlete.ledger import Tx, facts, people, slices
from athlete.ledger.facts import Fact
from athlete.ledger.people import OWNER
from athlete.memory import exchange, staleness
from athlete.messages import Json


class Memories:
    """Each method reaches the facts of one `person`, who is the owner unless named."""

    def __init__(self, desk: Records) -> None:
        self._desk = desk
        self._read, self._write = desk.ledger.read, desk.ledger.write

    async def rows(
        self,
        query: str = "",
        limit: int | None = None,
        *,
        only_candidates: bool = False,
        person: int = OWNER,
    ) -> list[Json]:
        """The newest first or, with a `query`, the best."""
        return await self._read(rows, self._desk, person, query, limit, only_candidates)

    async def confirm(self, fact: int, *, person: int = OWNER) -> Json:
        return await self._write(confirm, self._desk, person, fact)

    async def forget(self, fact: int, *, person: int = OWNER) -> Json:
        """`messages` in the result is how many were taken out of the search of conversations."""
        return {"id": fact, "messages": await facts.forget(self._desk.ledger, person, fact)}

    async def forget_all(self, *, person: int = OWNER) -> int:
        return await facts.forget_all(self._desk.ledger, await self._read(_known, person))

    async def export(self, *, as_json: bool, person: int = OWNER) -> str:
        written = exchange.as_json if as_json else exchange.as_markdown
        return await asyncio.to_thread(written, await self.rows(person=person))

    async def restore(self, file: Path, *, person: int = OWNER) -> Json:
        """Import a file. One that is cut short can be imported again."""
        text = await asyncio.to_thread(exchange.text_of, file)
        lines = await asyncio.to_thread(exchange.parse, text, file.name, time.time())
        return await store(self._desk, await self._read(_known, person), lines)


async def store(desk: Records, person: int, lines: list[exchange.Line]) -> Json:
    added: dict[int, int] = {}  # by line, since a transaction may be run again

    def one(tx: Tx, at: int) -> int | None:
        added[at] = exchange.store(tx, person, lines[at : at + 1])
        return at + 1 if at + 1 < len(lines) else None

    await slices.repeat(desk.ledger, one, 0)
    return {"added": sum(added.values()), "known": len(lines) - sum(added.values())}


def rows(
    tx: Tx, desk: Records, person: int, query: str, limit: int | None, only_candidates: bool = False
) -> list[Json]:
    _known(tx, person)
    if query.strip():
        matches = facts.search(tx, person, query, status="candidate" if only_candidates else None)
        found = [it for it, _ in matches[:limit]]
    else:
        found = facts.newest(tx, person, limit, only_candidates=only_candidates)
    revisions = facts.revisions(tx, person, found)
    return [_row(desk, it, revisions.get(it.id, [])) for it in found]


def confirm(tx: Tx, desk: Records, person: int, number: int) -> Json:
    fact = facts.get(tx, person, number)
    facts.confirm(tx, person, fact, staleness.fingerprints(fact.workspace, fact.files))
    return _row(desk, facts.get(tx, person, number), facts.superseded_by(tx, person, [fact])[::-1])


def _known(tx: Tx, person: int) -> int:
    if not people.exists(tx, person):
        raise UsageError(tr("There is no person {id}. `athlete pair` lists them.", id=person))
    return person


def _row(desk: Records, fact: Fact, revisions: list[Fact]) -> Json:
    def revision(it: Fact) -> Json:
        saved_at = desk.local_time(it.at).isoformat(timespec="seconds")
        return {
            "id": it.id,
            "text": it.text,
            "source": it.source,
            "origin": it.origin,
            "saved_at": saved_at,
        }

    return revision(fact) | {
        "status": fact.status,
        "stale": bool(staleness.changed_files(fact)),
        "session": fact.session_id,
        "workspace": fact.workspace,
        "always": fact.always,
        "files": fact.files,
        "replaces": fact.replaces if fact.status == "candidate" else None,
        "revisions": [revision(it) for it in revisions],
    }


# What a person is told, alike in a chat and on the command line


def confirmed(row: Json) -> str:
    return tr("Confirmed {id}: {text}", id=row["id"], text=row["text"])


def forgotten(row: Json) -> str:
    return tr(
        "Forgot {id} and its revisions. Messages taken out of search: {messages}. "
        "A conversation in which it came up still holds it; /new begins one that does not.",
        id=row["id"],
        messages=row["messages"],
    )


def imported(counts: Json) -> str:
    return tr("Imported: {added} new, {known} already known, replaced or forgotten.", **counts)

"""The door for the owner's housekeeping, from outside any session."""

import asyncio
from dataclasses import replace
from pathlib import Path

from athlete.boundary import naming, queries
from athlete.boundary.archive import copies, deleting, transcript
from athlete.boundary.desk import Desk
from athlete.ledger import (
    Tx,
    history,
    journal,
    sessions,
)
from athlete.ledger.sessions import Session
from athlete.messages import Json


class Archive:
    """A `reference` is the id or the name of anyone's session."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._read, self._write = desk.ledger.read, desk.ledger.write

    async def describe(self, reference: str) -> Json:
        return await self._read(lambda tx: self._row(tx, reference))

    async def search(self, text: str, limit: int | None = None) -> list[Json]:
        return await queries.search_rows(self._desk, None, text, limit)

    async def name(self, reference: str, name: str) -> Json:
        def rename(tx: Tx) -> Json:
            naming.rename(tx, session := sessions.require(tx, reference), name)
            return self._row(tx, session.id)

        return await self._write(rename)

    async def fork(self, reference: str, name: str | None = None) -> Json:
        source = await self._read(sessions.require, reference)
        return await self.describe(await copies.fork(self._desk, source, name))

    async def markdown(self, reference: str) -> str:
        session, entries = await self._with_history(reference)
        return await asyncio.to_thread(transcript.markdown, self._desk, session, entries)

    async def snapshot(self, reference: str, *, with_files: bool = True) -> bytes:
        from athlete.boundary.archive import snapshots  # its models are slow to build

        session, entries = await self._with_history(reference)
        folder = self._desk.home.session(session.id)
        return await asyncio.to_thread(snapshots.write, session, entries, folder, with_files)

    async def restore(self, file: Path, workspace: Path, name: str | None = None) -> Json:
        """Import a snapshot as a new session of the owner's, in `workspace`."""
        from athlete.boundary.archive import snapshots

        original = await asyncio.to_thread(snapshots.read, file, self._desk.settings, workspace)
        # A file must not choose who is sent the conversation, or what is downloaded and run.
        left_out = {}
        if (model := original.facts["model"]) and not self._desk.catalog.is_at_hand(model):
            original = replace(original, facts=original.facts | {"model": None})
            left_out = {"model_left_out": model}
        return await self.describe(await copies.create(self._desk, original, name)) | left_out

    async def delete(self, reference: str) -> list[str]:
        """Return what became of its worktrees, schedules and facts."""
        return await deleting.delete(self._desk, reference)

    async def _with_history(self, reference: str) -> tuple[Session, journal.Timed]:
        session = await self._read(sessions.require, reference)
        return session, await history.whole(self._desk.ledger, session.id)

    def _row(self, tx: Tx, reference: str) -> Json:
        return queries.session_row(tx, self._desk, sessions.require(tx, reference))

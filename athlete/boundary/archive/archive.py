"""The door for the owner's housekeeping, from outside any session."""

import asyncio
from dataclasses import replace
from pathlib import Path

from athlete.boundary import naming, queries
from athlete.boundary.archive import copies, transcript
from athlete.boundary.desk import Desk
from athlete.files import remove
from athlete.language import tr
from athlete.ledger import (
    Tx,
    facts,
    forgetting,
    jobs,
    journal,
    machines,
    schedules,
    sessions,
    tasks,
    turns,
    worktrees,
)
from athlete.ledger.sessions import Session
from athlete.ledger.snapshots import workspaces
from athlete.messages import Json
from athlete.workspace.snapshots.pruning import prune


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
        session, history = await self._read(_with_history, reference)
        return await asyncio.to_thread(transcript.markdown, self._desk, session, history)

    async def snapshot(self, reference: str, *, with_files: bool = True) -> bytes:
        from athlete.boundary.archive import snapshots  # its models are slow to build

        session, history = await self._read(_with_history, reference)
        folder = self._desk.home.session(session.id)
        return await asyncio.to_thread(snapshots.write, session, history, folder, with_files)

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
        """Return what became of its worktrees, schedules and facts.

        The row goes last, so a deletion that is cut short can be made again.
        """

        def stop(tx: Tx) -> tuple[str, list[int], int]:
            machines.must_lead(tx)
            session = sessions.require(tx, reference).id
            turns.stop(tx, session)
            forgetting.leave_session(tx, session)
            stopping = [job.id for job in jobs.with_status(tx, "stopping", session)]
            return session, stopping, jobs.last_of(tx, session)

        session, stopping, last_job = await self._write(stop)
        await self._desk.jobs.kill(session, stopping, last_job)
        home, keeper = self._desk.home, self._desk.keeper
        theirs = await self._read(worktrees.of_session, session)
        removed = [await keeper.remove(it) for it in theirs]
        if home.attachments(session).is_dir():
            removed += [
                tr("Schedule {id} goes on, but without the files that were sent in it.", id=it.id)
                for it in await self._read(schedules.unended)
                if (it.origin, it.kind) == (session, "prompt")
            ]
        for it in (*await self._write(tasks.workers_of, session), session):
            await asyncio.to_thread(remove, home.session(it), *home.jobs.glob(f"{it}-*"))
        worked_in = await self._read(workspaces, session) | {it.workspace for it in theirs}
        if kept := await self._read(facts.confirmed_in, session):
            ids = ", ".join(map(str, kept))
            removed.append(tr("Still remembered from it: {ids}. See `athlete memory`.", ids=ids))
        await forgetting.unquote(self._desk.ledger, session)
        captured = await self._write(forgetting.delete_session, session)
        await prune(self._desk.undo.recorder, self._desk.ledger, worked_in, before=0)
        folders = (home.outbox / file.parent.name for file in captured)
        # The session's own folder once more, for what a tool was still writing.
        await asyncio.to_thread(remove, home.session(session), *folders)
        return removed

    def _row(self, tx: Tx, reference: str) -> Json:
        return queries.session_row(tx, self._desk, sessions.require(tx, reference))


def _with_history(tx: Tx, reference: str) -> tuple[Session, journal.Timed]:
    session = sessions.require(tx, reference)
    return session, journal.timed(tx, session.id)

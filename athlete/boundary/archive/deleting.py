"""Deleting a session: its work, its rows and its files."""

import asyncio
from collections.abc import Collection
from pathlib import Path

from athlete.boundary.desk import Desk
from athlete.files import remove
from athlete.language import tr
from athlete.ledger import (
    Tx,
    endings,
    forgetting,
    jobs,
    limbo,
    machines,
    schedules,
    sessions,
    snapshots,
    worktrees,
)
from athlete.workspace.snapshots.pruning import prune


async def delete(desk: Desk, reference: str) -> list[str]:
    """One that is cut short has left the session whole, or else hidden it for `finish`."""
    ledger = desk.ledger
    session, stopping, last_job = await ledger.write(_stop, reference)
    await desk.jobs.kill(session, stopping, last_job)
    theirs = await ledger.read(worktrees.of_session, session)
    remarks = [await desk.keeper.remove(it) for it in theirs]
    remarks += await ledger.read(_what_stays, session, desk.home.attachments(session).is_dir())
    worked_in = await ledger.read(snapshots.workspaces, session) | {it.workspace for it in theirs}
    await forgetting.unquote(ledger, session)
    await _remove_captured(desk, await ledger.write(limbo.hide, session))
    await finish(desk)
    await prune(desk.recorder, ledger, worked_in, before=0)
    return remarks


async def finish(desk: Desk) -> None:
    """Erase what any deletion has hidden, and any copy whose maker has died."""
    await erase(desk, await desk.ledger.read(limbo.abandoned))


async def erase(desk: Desk, hidden: Collection[str]) -> None:
    def remove_files() -> None:
        for session in hidden:
            remove(desk.home.session(session), *desk.home.jobs.glob(f"{session}-*"))

    await asyncio.to_thread(remove_files)  # first, since only the rows lead to them
    for session in hidden:
        await _remove_captured(desk, await desk.ledger.read(limbo.files_sent, session))
    await limbo.erase(desk.ledger, hidden)
    await asyncio.to_thread(remove_files)  # what a tool was still writing


async def _remove_captured(desk: Desk, files: list[Path]) -> None:
    await asyncio.to_thread(remove, *(desk.home.outbox / it.parent.name for it in files))


def _stop(tx: Tx, reference: str) -> tuple[str, list[int], int]:
    machines.must_lead(tx)
    session = sessions.require(tx, reference).id
    endings.stop(tx, session)
    forgetting.leave_session(tx, session)
    stopping = [job.id for job in jobs.with_status(tx, "stopping", session)]
    return session, stopping, jobs.last_of(tx, session)


def _what_stays(tx: Tx, session: str, has_attachments: bool) -> list[str]:
    from athlete.ledger import facts  # start-up leaves memory out

    remarks = [
        tr("Schedule {id} goes on, but without the files that were sent in it.", id=it.id)
        for it in (schedules.unended(tx) if has_attachments else ())
        if (it.origin, it.kind) == (session, "prompt")
    ]
    if kept := ", ".join(map(str, facts.confirmed_in(tx, session))):
        remarks.append(tr("Still remembered from it: {ids}. See `athlete memory`.", ids=kept))
    return remarks

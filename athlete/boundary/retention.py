"""Clearing away what Athlete made for its own use, at most once a day."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path

from athlete.boundary.archive import deleting
from athlete.boundary.desk import Desk
from athlete.errors import AthleteError
from athlete.files import remove
from athlete.ledger import forgetting, schedules, snapshots
from athlete.logs import log
from athlete.workspace.snapshots.git import workspaces_in
from athlete.workspace.snapshots.pruning import prune

_AFTER_START_SECONDS = 120


@asynccontextmanager
async def enforced(desk: Desk, *, at_exit: bool) -> AsyncIterator[None]:
    """Sweep daily while the block lasts, and `at_exit` for a process that may be brief."""

    async def daily() -> None:
        await asyncio.sleep(_AFTER_START_SECONDS)
        while True:
            await sweep(desk)
            due_in = await desk.ledger.read(forgetting.sweep_due_in)
            await asyncio.sleep(max(due_in, _AFTER_START_SECONDS))

    timer = asyncio.create_task(daily())
    try:
        yield
    finally:
        timer.cancel()
    if at_exit:
        await sweep(desk)


async def on_a_worker(desk: Desk) -> None:
    """The ledger is the coordinator's to sweep. A worker machine clears only its own files."""
    await asyncio.sleep(_AFTER_START_SECONDS)
    while True:
        in_use = await desk.ledger.read(forgetting.in_use, desk.settings.retention.days)
        await asyncio.to_thread(_clear_files, desk, in_use)
        await asyncio.sleep(86_400)


async def sweep(desk: Desk) -> None:
    try:
        if in_use := await forgetting.sweep(desk.ledger, desk.settings.retention.days):
            await asyncio.to_thread(_clear_files, desk, in_use)
            await deleting.finish(desk)
            await desk.keeper.expire(in_use.horizon)
            await _prune_snapshots(desk)
            for run in await desk.ledger.read(schedules.spent_runs, in_use.horizon):
                await deleting.delete(desk, run)
    except (AthleteError, OSError) as error:
        log.warning("retention failed", error=error)


async def _prune_snapshots(desk: Desk) -> None:
    before = await desk.ledger.read(forgetting.horizon, desk.settings.undo.days)
    # A store may have no row left, and a row no store.
    roots = workspaces_in(desk.home.snapshots) | await desk.ledger.read(snapshots.workspaces)
    await prune(desk.recorder, desk.ledger, roots, before)


def _clear_files(desk: Desk, in_use: forgetting.InUse) -> None:
    for path in _unneeded(desk, in_use):
        try:
            if _is_untouched(path, in_use.horizon):
                remove(path)
        except OSError as error:  # one stubborn file must not keep all the others
            log.warning("retention failed", path=path, error=error)


def _unneeded(desk: Desk, in_use: forgetting.InUse) -> Iterator[Path]:
    home = desk.home
    jobs = [desk.jobs.process(session, job) for session, job in in_use.jobs]
    needed = {path for job in jobs for path in (job.record, job.output)}
    needed |= {home.outbox / file.parent.name for file in in_use.captured}
    needed |= {home.copies / session for session in in_use.sessions}
    folders = [home.jobs, home.outbox, home.cache, home.copies]
    for session in _children(home.sessions):
        if session.name not in in_use.sessions:
            folders += [session / "output", session / "scratch", session / "staged"]
    return (path for folder in folders for path in _children(folder) if path not in needed)


def _children(folder: Path) -> list[Path]:
    """A link is not followed: a command could have pointed it at someone's files."""
    return list(folder.iterdir()) if folder.is_dir() and not folder.is_symlink() else []


def _is_untouched(path: Path, before: float) -> bool:
    """A folder goes whole or not at all. ctime, because tar and wget give new files old mtimes."""
    tree = () if path.is_symlink() else os.walk(path)
    inside = (Path(top, name) for top, folders, files in tree for name in folders + files)
    return path.lstat().st_ctime < before and all(it.lstat().st_ctime < before for it in inside)

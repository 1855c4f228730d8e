"""Making worktrees and clearing them away. None is removed before its changes are saved."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

from athlete.config import Home
from athlete.errors import AthleteError, UsageError
from athlete.events import BoardChanged, Changed, Event
from athlete.files import remove
from athlete.language import tr
from athlete.ledger import (
    Ledger,
    Tx,
    jobs,
    outbox,
    parcels,
    persistently,
    postings,
    sessions,
    tasks,
    worktrees,
)
from athlete.ledger.sessions import Session
from athlete.ledger.turns import Turn
from athlete.ledger.worktrees import Worktree
from athlete.logs import log
from athlete.orchestrator.merging import queue, setting_up
from athlete.threads import to_its_end
from athlete.workspace import project
from athlete.workspace.jobs import Jobs
from athlete.workspace.snapshots import Recorder, SnapshotError
from athlete.workspace.worktrees import Trees, dependencies, shipping

_EXIT_SECONDS = 10


@dataclass
class Keeper:
    home: Home
    ledger: Ledger
    shell: Jobs
    recorder: Recorder
    _is_due: bool = field(default=False, init=False)
    _tidying: asyncio.Task[None] | None = field(default=None, init=False)

    @asynccontextmanager
    async def opened(self, seen: Worktree) -> AsyncIterator[tuple[Trees, Worktree]]:
        """With its workspace's store held, and its row as it is by then."""
        async with self.recorder.store(seen.workspace) as store:
            if not (worktree := await self.ledger.read(worktrees.get, seen.id)):
                raise UsageError(tr("Worktree {id} has been deleted with its session.", id=seen.id))
            yield Trees(store, worktree.path), worktree

    async def prepare(self, turn: Turn) -> None:
        """Before a worker's turn: have its worktree there, and its set-up begun."""
        if not turn.session.lead or turn.claim is not None:
            return
        if not (seen := await turn.commit(lambda tx: assign(tx, self.home, turn.session))):
            return
        for earlier in await self.ledger.read(worktrees.of_task, seen.task_id):
            if not (earlier.in_use or earlier.ended_at):
                await self._leave(earlier)
        try:
            await self._make(turn, seen)
        except (SnapshotError, OSError) as error:
            raise AthleteError(
                tr(
                    "Its worktree could not be made: {error}. "
                    "Delegate it with worktree false to work in the workspace itself.",
                    error=error,
                )
            ) from None

    async def _make(self, turn: Turn, seen: Worktree) -> None:
        setup = project.load(seen.workspace).setup
        async with self.opened(seen) as (trees, it):
            await finish_writing(self.ledger, trees, it)
            if it.status not in ("new", "setup", "removed") and it.path.is_dir():
                return await turn.commit(lambda tx: queue.step_aside(tx, turn.session))
            base = await to_its_end(trees.create, it.branch)
            await turn.commit(lambda tx: worktrees.start_from(tx, it, base))
            manifests = [] if setup else await to_its_end(trees.manifests, base)
        if not setup:
            await to_its_end(dependencies.copy, it.workspace, it.path, manifests)
        return await turn.commit(lambda tx: setting_up.begin_work(tx, it, setup))

    def on_event(self, event: Event) -> None:
        if isinstance(event, BoardChanged | Changed):
            self._is_due = True
            if not self._tidying or self._tidying.done():
                self._tidying = asyncio.create_task(self._tidy())

    async def close(self) -> None:
        if self._tidying:
            await asyncio.wait([self._tidying], timeout=_EXIT_SECONDS)
            self._tidying.cancel()

    async def _tidy(self) -> None:
        while self._is_due:
            self._is_due = False
            for worktree in await self.ledger.read(worktrees.abandoned):
                await self._leave(worktree)

    async def _leave(self, worktree: Worktree) -> None:
        """One that holds nothing unmerged goes at once. Any other stays, with a patch of it."""
        try:
            await self._put_away(worktree, removing=False)
        except (AthleteError, OSError) as error:
            log.warning("worktree not saved", worktree=worktree.id, error=error)
            text = tr(
                "Worktree {id} ({task}) could not be saved as a patch: {error}. "
                "Its files stay in {path}: see `athlete worktrees`.",
                id=worktree.id,
                task=worktree.task,
                error=error,
                path=worktree.path,
            )
            await persistently(self.ledger.write, _note_left, worktree, text)

    async def remove(self, worktree: Worktree) -> str:
        """Return what was done, in words."""
        try:
            patch = await self._put_away(worktree, removing=True)
        except (SnapshotError, OSError) as error:
            raise UsageError(
                tr(
                    "Worktree {id} stays, since it could not be saved: {error}. "
                    "Take what you need from {path}, delete that folder, and try again.",
                    id=worktree.id,
                    error=error,
                    path=worktree.path,
                )
            ) from None
        lines = [tr("Removed worktree {id} ({task}).", id=worktree.id, task=worktree.task)]
        if patch:
            lines.append(tr("Its unmerged changes are saved in {path}.", path=patch))
        return " ".join(lines)

    async def expire(self, before: float) -> None:
        for worktree in await self.ledger.read(worktrees.expired, before):
            try:
                log.info("worktree expired", outcome=await self.remove(worktree))
            except UsageError as error:
                log.warning("retention failed", error=error)

    async def _put_away(self, seen: Worktree, *, removing: bool) -> str | None:
        # Straight after a stop, its commands may still be writing.
        if stopping := await self.ledger.read(jobs.with_status, "stopping", seen.session):
            await self.shell.kill(seen.session, [job.id for job in stopping])
        trash = self.home.cache / f"worktree-{seen.session}"
        async with self.opened(seen) as (trees, it):
            if it.in_use and removing:
                raise UsageError(
                    tr("Task {task} is at work in it. Stop that first: /stop.", task=it.task)
                )
            if it.in_use or it.status == "removed" or (it.ended_at and not removing):
                return it.saved
            with suppress(shipping.Damaged) if removing else nullcontext():
                await land(self.ledger, trees, it)
            if self.ledger.processes.machine:  # only now, since its parcels go with its posting
                await persistently(self.ledger.write, _note_landed, it)
            it = await finish_writing(self.ledger, trees, it)
            patch, too_large = await to_its_end(self._save, trees, it)
            saved = str(patch) if patch else it.saved
            await persistently(self.ledger.write, worktrees.change, it, saved=saved)
            if too_large:
                raise SnapshotError(tr("{file} is too large (undo.max_file_mb)", file=too_large[0]))
            if not removing and (patch or it.kept):
                text = tr(
                    "Worktree {id} ({task}) has unmerged changes, saved in {path}. "
                    "Its files stay for now: see `athlete worktrees`.",
                    id=it.id,
                    task=it.task,
                    path=patch,
                )
                await persistently(self.ledger.write, _note_left, it, text if patch else None)
            else:  # the folder goes first: nothing would come back for it once its row says so
                await to_its_end(trees.discard, trash)
                await persistently(self.ledger.write, _note_removed, it)
        await asyncio.to_thread(remove, trash)
        return saved

    def _save(self, trees: Trees, worktree: Worktree) -> tuple[Path | None, list[str]]:
        if worktree.status in ("new", "setup") or not worktree.path.is_dir():
            return None, []
        work = trees.take(worktree.base)
        if worktree.status == "merged":  # what is new since is what its check left lying about
            work = work._replace(tree=worktree.base)
        name = worktree.branch.rpartition("/")[2]
        return trees.save(worktree.base, work, self.home.unmerged, name), work.too_large


def assign(tx: Tx, home: Home, worker: Session) -> Worktree | None:
    """Its worktree's row, if it is to have one."""
    task = tasks.held_by(tx, worker.id)
    if not worker.in_worktree:
        if not (task and task.works_apart):
            return None
        name = "-".join(re.findall(r"\w+", task.name))[:40].lower() or "task"
        path, branch = home.worktree(worker.id), f"athlete/{name}-{task.id}"
        worktrees.create(tx, worker.id, task.id, worker.workspace, path, branch)
        sessions.change(tx, worker.id, workspace=str(path))
    elif not task:
        raise AthleteError(tr("Its task has ended."))
    return worktrees.of_worker(tx, worker.id)


async def land(ledger: Ledger, trees: Trees, worktree: Worktree) -> None:
    """Make the worktree hold what was last sent to, or from, another machine."""
    posting = await ledger.read(postings.get, worktree.session)
    if posting and posting.parcel and (posting.away or not posting.landed):
        parcel = await ledger.read(parcels.get, posting.parcel)
        if parcel.session or worktree.in_use:  # else it never changed, and nobody needs it
            await shipping.receive(trees.store.git, ledger, parcel)
            origin = await to_its_end(trees.copied_part, worktree.origin)
            await to_its_end(trees.become, parcel.tree, worktree.branch, origin)


async def finish_writing(ledger: Ledger, trees: Trees, worktree: Worktree) -> Worktree:
    """Files that a stop or a kill left half written are written to the end."""
    if worktree.status == "updating" and worktree.prior and worktree.path.is_dir():
        await to_its_end(trees.update, worktree.prior, worktree.tip)
    elif worktree.status == "applying" and not await to_its_end(
        trees.apply, worktree.base, worktree.tip
    ):
        await persistently(ledger.write, worktrees.become, worktree, "merged", base=worktree.tip)
    return await ledger.read(worktrees.of_worker, worktree.session)


def _note_landed(tx: Tx, seen: Worktree) -> None:
    if (worktree := worktrees.get(tx, seen.id)) and not worktree.in_use:
        postings.close(tx, worktree.session)


def _note_left(tx: Tx, seen: Worktree, news: str | None) -> None:
    if (worktree := worktrees.get(tx, seen.id)) and not (worktree.in_use or worktree.ended_at):
        worktrees.become(tx, worktree, "left")
        if news:
            route = sessions.get(tx, worktree.lead).route
            outbox.put(tx, route, "notice", news, session=worktree.lead)


def _note_removed(tx: Tx, seen: Worktree) -> None:
    """Unless its worker has been resumed meanwhile, and so is about to make it afresh."""
    if not worktrees.of_worker(tx, seen.session).in_use:
        worktrees.become(tx, seen, "removed")

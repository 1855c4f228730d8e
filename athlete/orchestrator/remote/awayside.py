"""A worker machine's side of a posted turn: its copy of the files, and sending changes back."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from athlete.agent.loop import BeforeAnswer
from athlete.config import Home, Settings
from athlete.errors import AthleteError
from athlete.files import remove
from athlete.language import tr
from athlete.ledger import Tx, jobs, parcels, postings, tasks, turns, worktrees
from athlete.ledger.parcels import Parcel
from athlete.ledger.postings import Posting
from athlete.ledger.turns import Turn
from athlete.ledger.worktrees import Worktree
from athlete.orchestrator.merging import queue
from athlete.orchestrator.merging.merger import named
from athlete.orchestrator.remote.crossing import cross, must_cross, posting_of
from athlete.threads import to_its_end
from athlete.workspace.jobs import Jobs
from athlete.workspace.snapshots import SnapshotError, Store
from athlete.workspace.snapshots.git import locked
from athlete.workspace.worktrees import Trees, shipping

_UNSENT = "unsent"  # a file beside a copy that holds something which is nowhere else


@dataclass(frozen=True)
class Awayside:
    """The loop's hooks on a worker machine."""

    home: Home
    settings: Settings
    shell: Jobs
    merger: BeforeAnswer

    def copy_of(self, session: str) -> Path:
        return self.home.copies / session / "worktree"

    async def prepare(self, turn: Turn) -> None:
        posting, parcel, worktree = await turn.commit(partial(_facts, turn))
        copy = self.copy_of(posting.session)
        if not (posting.landed and copy.is_dir()):
            if posting.dirty and not copy.is_dir():
                raise AthleteError(
                    tr(
                        "Its files on {machine} are gone, with its last changes.",
                        machine=posting.machine,
                    )
                )
            async with self._opened(parcel, worktree) as trees:
                await shipping.receive(trees.store.git, turn.ledger, parcel)
                if copy.is_dir() and copy.with_name(_UNSENT).exists():  # so never made afresh
                    await to_its_end(trees.level_with, parcel.tree)
                else:
                    await to_its_end(trees.become, parcel.tree, worktree.branch, parcel.tree)

        def arrive(tx: Tx) -> None:
            postings.change(tx, posting.session, landed=True)
            if turn.claim is None:
                queue.step_aside(tx, turn.session)

        await turn.commit(arrive)

    async def before_changes(self, turn: Turn) -> tuple[Path, ...]:
        now = await turn.ledger.read(turns.open_turn, turn.session.id)
        is_ours = now and (now.id, now.epoch) == (turn.id, turn.epoch)  # or its calls never run
        if is_ours and not turn.claim:  # else it is a check, whose litter nobody wants
            self.copy_of(turn.session.id).with_name(_UNSENT).touch()
        return ()

    async def while_thinking(self, turn: Turn) -> None:
        """Each step's changes are sent at once, so that another machine could carry on."""
        posting, parcel, worktree = await turn.commit(partial(_facts, turn))
        if posting.dirty:
            await self._send(turn, parcel, worktree)

    async def settle(self, turn: Turn) -> None:
        """An answer waits for nothing here."""

    def lets_pass(self, tx: Tx, turn: Turn) -> bool:
        return False

    async def examine(self, turn: Turn) -> bool:
        posting, parcel, worktree = await turn.commit(partial(_facts, turn))
        if posting.dirty or worktree.status == "passed":  # a check may well run a formatter
            await self._send(turn, parcel, worktree)
        return await turn.commit(partial(_goes_home, turn)) or await self.merger.examine(turn)

    async def _send(self, turn: Turn, parcel: Parcel, worktree: Worktree) -> None:
        session, path = worktree.session, self.copy_of(worktree.session)
        async with self._opened(parcel, worktree) as trees:
            await shipping.receive(trees.store.git, turn.ledger, parcel)
            work = await to_its_end(trees.whole, parcel.tree)
            if work.tree != parcel.tree:
                send = partial(shipping.send, session_id=session)
                parcel = await send(trees.store.git, turn, work.tree, parcel)
            left = [it.path for it in work.withheld] + work.too_large
            left += await to_its_end(trees.ignored)

        def sent(tx: Tx) -> bool:
            stays = tr(
                " Secret, git-ignored or too large, and so left on {machine}, in {path}: {files}.",
                machine=tx.machine,
                path=path,
                files=named(left),
            )
            dirty = bool(work.too_large or jobs.with_status(tx, "running", session))
            postings.change(tx, session, parcel_id=parcel.id, dirty=dirty, stays=stays * bool(left))
            return not (dirty or left)

        if await turn.commit(sent):
            path.with_name(_UNSENT).unlink(missing_ok=True)

    @asynccontextmanager
    async def _opened(self, parcel: Parcel, worktree: Worktree) -> AsyncIterator[Trees]:
        folder = self.home.cache / f"parcels-{parcel.family}.git"
        copy = self.copy_of(worktree.session)
        try:
            async with locked(folder, copy) as git:
                yield Trees(Store(git, self.home, self.settings), copy)
        except SnapshotError as error:
            raise AthleteError(tr("Its files could not travel: {error}.", error=error)) from None

    def copies(self) -> set[str]:
        """Less those that the coordinator has taken back in this very home, commands and all."""
        found = (it.name for it in self.home.copies.glob("*"))
        return {it for it in found if not self.home.worktree(it).is_dir()}

    async def clear_away(self, session: str) -> None:
        """The task is over or elsewhere. A copy with something unsent is left to retention."""
        await self.shell.kill(session, [], every_job_up_to=2**63)
        folder, private = self.copy_of(session).parent, self.home.session(session)
        if not (folder / _UNSENT).exists():
            indexes = self.home.cache.glob(f"parcels-*.git/{session}.index")
            await asyncio.to_thread(remove, folder, private / "scratch", *indexes)


def _facts(turn: Turn, tx: Tx) -> tuple[Posting, Parcel, Worktree]:
    posting = posting_of(tx, turn)
    assert posting.parcel
    return posting, parcels.get(tx, posting.parcel), worktrees.of_worker(tx, posting.session)


def _goes_home(turn: Turn, tx: Tx) -> bool:
    """A task that changed nothing has nothing to merge, and so is checked and ended here."""
    if not must_cross(tx, turn):
        return False
    _, parcel, worktree = _facts(turn, tx)
    if worktree.status == "active" and not parcel.session:
        task = tasks.held_by(tx, worktree.session)
        outcome = tr(queue.UNCHANGED) if task and task.writes else ""
        worktrees.become(tx, worktree, "merged", outcome=outcome)
        return False
    cross(tx, turn)
    return True

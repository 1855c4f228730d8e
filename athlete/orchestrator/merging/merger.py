"""A worktree's way from its worker's claim to the workspace. Each step is a status in its row.

    active -> queued -> updating -> checking -> passed -> applying -> merged

The judge runs the checks, while the row is `checking`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from athlete.agent.loop import BeforeAnswer
from athlete.config import Settings
from athlete.errors import AthleteError
from athlete.language import and_more, tr
from athlete.ledger import (
    Tx,
    checks,
    inbox,
    journal,
    requests,
    sessions,
    snapshots,
    tasks,
    turns,
    worktrees,
)
from athlete.ledger.snapshots import Snapshot
from athlete.ledger.turns import Turn
from athlete.ledger.worktrees import Worktree
from athlete.messages import Note
from athlete.orchestrator import checking
from athlete.orchestrator.merging import queue, setting_up
from athlete.orchestrator.merging.keeper import Keeper
from athlete.threads import to_its_end
from athlete.tools import policy
from athlete.workspace.snapshots import SnapshotError
from athlete.workspace.worktrees import Trees

MOST_ROUNDS = 5

_LOOK_AGAIN_SECONDS = 60  # a terminal that is killed in the middle of a merge tells nobody
_NAMED = 20


@dataclass(frozen=True)
class Merger:
    """The before-answer hook around the judge, which sees a worktree only once it is merged."""

    settings: Settings
    keeper: Keeper
    judge: BeforeAnswer

    def lets_pass(self, tx: Tx, turn: Turn) -> bool:
        return self.judge.lets_pass(tx, turn)

    async def examine(self, turn: Turn) -> bool:
        if not turn.session.in_worktree:
            return await self.judge.examine(turn)
        seen, command_is_due = await turn.commit(partial(_standing, turn))
        if seen.in_use and setting_up.is_under_way(turn):
            await turn.commit(partial(self._follow_setup, turn, seen))
            return False
        if not seen.in_use or seen.status in ("checking", "merged") or command_is_due:
            is_over = await self.judge.examine(turn)
            if not is_over and turn.claim is None:
                await turn.commit(lambda tx: queue.step_aside(tx, turn.session))
            return is_over
        if seen.status in ("active", "queued"):
            return await turn.commit(partial(_wait, turn, seen))
        try:
            async with self.keeper.opened(seen) as (trees, worktree):
                step = {"passed": self._approve, "applying": _apply}.get(worktree.status)
                await (step or self._update)(turn, trees, worktree)
        except SnapshotError as error:
            raise AthleteError(tr("It could not be merged: {error}.", error=error)) from None
        return False

    def _follow_setup(self, turn: Turn, worktree: Worktree, tx: Tx) -> None:
        is_free = policy.profile_of(turn.session, self.settings) == "full-access"
        is_confined = not (is_free or self.keeper.shell.sandbox.lack)
        setting_up.follow(tx, turn, worktree, is_confined=is_confined)

    async def _update(self, turn: Turn, trees: Trees, it: Worktree) -> None:
        """Merge the workspace, as it now is, into the worktree."""
        prior, tip, conflicts = it.prior, it.tip, it.conflicts
        if not prior:
            # Going round again, it is what was checked: the check's own files are no part of it.
            prior = it.tip if it.rounds else (await to_its_end(trees.take, it.base)).tree
            if marked := await to_its_end(trees.marked, it.base, prior, it.conflicts):
                return await self._return(
                    turn, tr("Conflict markers are left in {files}.", files=named(marked))
                )
            now = (await to_its_end(trees.store.take)).tree
            work = await to_its_end(trees.without_reverts, it.origin, it.base, prior)
            tip, conflicts = await to_its_end(trees.merge, it.base, work, now)
            planned = {"base": now, "tip": tip, "prior": prior, "conflicts": conflicts}
            await turn.commit(lambda tx: worktrees.change(tx, it, **planned))
        if unmerged := {*conflicts, *await to_its_end(trees.update, prior, tip)}:
            return await self._return(
                turn,
                tr(
                    "Your changes conflict with the workspace's in {files}.",
                    files=named(sorted(unmerged)),
                ),
                " The workspace's changes are now in your worktree. Keep what both sides meant, and"
                " remove the conflict markers. Where there are none, look at the file again.",
            )
        unseen = it.outcome
        if not it.rounds:  # after that, they may be the check's own
            ignored = await to_its_end(trees.ignored)
            unseen = (
                tr(" Git-ignored, and so not merged: {files}.", files=named(ignored))
                if ignored
                else None
            )
        return await turn.commit(
            lambda tx: worktrees.become(tx, it, "checking", prior="", outcome=unseen)
        )

    async def _return(self, turn: Turn, why: str, advice: str = "") -> None:
        """A conflict counts as a failed check."""

        def send_back(tx: Tx) -> bool:
            task = tasks.held_by(tx, turn.session.id)
            queue.step_aside(tx, turn.session)
            if may := bool(task and checking.may_try_again(tx, self.settings, task)):
                checking.send_back(tx, turn, why + advice)
            return may

        if not await turn.commit(send_back):
            raise AthleteError(why)

    async def _approve(self, turn: Turn, trees: Trees, it: Worktree) -> None:
        """Commit to applying what was checked, if the workspace is still what it was checked on."""
        # As the check left it, since a check may well run a formatter.
        tip = (await to_its_end(partial(trees.take, it.tip, with_new_files=False))).tree
        if await to_its_end(trees.moved_since, it.base):
            return await turn.commit(partial(_go_round, replace(it, tip=tip)))
        if hidden := await to_its_end(trees.in_the_way, it.base, tip):
            why = tr(
                "The workspace has an ignored or very large {files}, which must stay.",
                files=named(hidden),
            )
            return await self._return(turn, why)
        changed = [change.path for change in await to_its_end(trees.store.compare, it.base, tip)]
        work = await to_its_end(trees.take, tip)
        left = [change.path for change in work.withheld] + work.too_large
        outcome = tr(" Merged: {files}.", files=named(changed)) if changed else tr(queue.UNCHANGED)
        behind = it.outcome or ""
        if left:
            behind += tr(
                " Guarded or too large, and so left in worktree {id}: {files}.",
                id=it.id,
                files=named(left),
            )

        def commit(tx: Tx) -> None:
            if changed:
                self._must_be_allowed(tx, it)
            worktrees.become(tx, it, "applying", tip=tip, outcome=outcome + behind)
            task = tasks.get(tx, it.task_id)
            if not behind:
                checks.vouch_for(tx, it.task_id, tip)
            elif task and task.check:  # it may have passed only because of what stays behind
                checks.require(tx, it.lead, task.check, "todo")
            if changed and task:
                # As work of the turn that delegated it, so one /undo takes back all its merges.
                by, before = task.turn_id or turn.id, Snapshot(it.base, [])
                snapshots.end(tx, snapshots.begin(tx, it.lead, it.workspace, by, before).id, tip)

        return await turn.commit(commit)

    def _must_be_allowed(self, tx: Tx, worktree: Worktree) -> None:
        """Applying is no call, so what the gate would refuse is refused here."""
        lead = sessions.get(tx, worktree.lead)
        if policy.profile_of(lead, self.settings) == "read-only":
            raise AthleteError(tr("The session has become read-only."))
        if not lead.is_owners and (held := requests.holding(tx, lead)):
            raise AthleteError(
                tr("A guest changes nothing here until request {id} is settled.", id=held)
            )


def _standing(turn: Turn, tx: Tx) -> tuple[Worktree, bool]:
    """A job's command is its work, and so comes before the merge."""
    worktree, task = worktrees.of_worker(tx, turn.session.id), tasks.held_by(tx, turn.session.id)
    is_due = bool(task and checking.command_is_due(tx, turn.session.id, task))
    return worktree, is_due and worktree.status == "active"


def _wait(turn: Turn, worktree: Worktree, tx: Tx) -> bool:
    """Begin to merge, or else wait for the merge that is under way."""
    if inbox.has_words(tx, turn.session.id):  # the lead has said more, which the report predates
        queue.step_aside(tx, turn.session)
        checking.send_back(tx, turn, None)
        return False
    turns.take_inbox(tx, turn.session.id)  # or it would wake the turn again at once
    if (task := tasks.held_by(tx, turn.session.id)) and task.status != "merging":
        tasks.become(tx, task, "merging")
    must_wait = worktrees.must_wait(tx, worktree)
    worktrees.become(tx, worktree, "queued" if must_wait else "updating", prior="")
    if must_wait:
        turn.become(tx, "waiting", wake_at=tx.now + _LOOK_AGAIN_SECONDS)
    return must_wait


async def _apply(turn: Turn, trees: Trees, it: Worktree) -> None:
    if await to_its_end(trees.apply, it.base, it.tip):  # edited just now, or since a kill
        await turn.commit(partial(_go_round, replace(it, outcome=None)))
    else:
        await turn.commit(lambda tx: worktrees.become(tx, it, "merged", base=it.tip))


def _go_round(worktree: Worktree, tx: Tx) -> None:
    if worktree.rounds + 1 >= MOST_ROUNDS:
        raise AthleteError(
            tr(
                "The workspace changed during its check, {count} times in a row. "
                "Resume the task when the workspace is quiet.",
                count=MOST_ROUNDS,
            )
        )
    carried = {"tip": worktree.tip, "outcome": worktree.outcome}
    # By way of the queue, since what moved the workspace may be a merge that is not the last.
    worktrees.become(tx, worktree, "queued", rounds=worktree.rounds + 1, prior="", **carried)
    # The note also parts the checks that have run from the claim, so that they are run again.
    journal.append(tx, worktree.session, Note("The workspace changed, so it is merged again."))


def named(paths: Sequence[str]) -> str:
    return and_more(", ".join(paths[:_NAMED]), len(paths) - _NAMED)

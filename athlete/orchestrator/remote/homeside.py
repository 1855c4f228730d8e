"""The coordinator's side of a posted turn: sending its files, and merging what comes back."""

from dataclasses import asdict, dataclass

from athlete.agent import roles
from athlete.agent.loop import BeforeAnswer
from athlete.errors import AthleteError
from athlete.language import tr
from athlete.ledger import Tx, parcels, postings, sessions, worktrees
from athlete.ledger.parcels import Parcel
from athlete.ledger.turns import Turn
from athlete.ledger.worktrees import Worktree
from athlete.orchestrator.merging import setting_up
from athlete.orchestrator.merging.keeper import Keeper, assign, land
from athlete.orchestrator.remote.crossing import cross, must_cross, posting_of
from athlete.threads import to_its_end
from athlete.workspace.snapshots import SnapshotError
from athlete.workspace.worktrees import shipping


@dataclass(frozen=True)
class Homeside:
    """The before-answer hook around the merger. A turn that is not posted passes straight on."""

    keeper: Keeper
    merger: BeforeAnswer

    def lets_pass(self, tx: Tx, turn: Turn) -> bool:
        return self.merger.lets_pass(tx, turn)

    async def examine(self, turn: Turn) -> bool:
        return await self.merger.examine(turn) or await self._send_on(turn)

    async def prepare(self, turn: Turn) -> bool:
        """Whether the turn is to be run here."""
        try:
            if turn.session.terms and not await self._receive(turn):
                return False
            await self.keeper.prepare(turn)
            return not await self._send_on(turn)
        except SnapshotError as error:
            raise AthleteError(
                tr(
                    "Its files could not travel: {error}. Delegate it with the label local.",
                    error=error,
                )
            ) from None

    async def _receive(self, turn: Turn) -> bool:
        """False if the turn is new, and has been sent off with the workspace."""
        session = turn.session
        role = asdict(roles.of_worker(self.keeper.home, session))

        def look(tx: Tx) -> tuple[postings.Posting, Worktree | None]:
            sessions.change(tx, session.id, pinned_role=role)  # the other machine has no such file
            if worktree := assign(tx, self.keeper.home, turn.session):
                sessions.change(tx, session.id, workspace=str(worktree.path))
            return posting_of(tx, turn), worktree

        posting, seen = await turn.commit(look)
        assert seen
        if not posting.parcel and (seen.status in ("new", "removed") or not seen.path.is_dir()):
            await self._send_workspace(turn, seen)
            return False
        if not posting.landed:
            async with self.keeper.opened(seen) as (trees, worktree):
                await land(turn.ledger, trees, worktree)
            await turn.commit(lambda tx: postings.change(tx, session.id, landed=True))
        return True

    async def _send_workspace(self, turn: Turn, seen: Worktree) -> None:
        """No worktree is made here until there is something to merge."""
        async with self.keeper.opened(seen) as (trees, it):
            base = (await to_its_end(trees.store.take)).tree
            parcel = await turn.ledger.read(parcels.latest_of, it.workspace)
            if not parcel or parcel.snapshot != base:
                tree = await to_its_end(trees.copied_part, base)
                parcel = await shipping.send(trees.store.git, turn, tree, parcel, snapshot=base)

            def send(tx: Tx) -> None:
                worktrees.start_from(tx, it, base)
                command = setting_up.command_for(tx, it.session, it.workspace)
                setting_up.begin_work(tx, it, command)
                cross(tx, turn, parcel_id=parcel.id)

            await turn.commit(send)

    async def _send_on(self, turn: Turn) -> bool:
        def look(tx: Tx) -> tuple[Worktree, Parcel | None] | None:
            if not must_cross(tx, turn):
                return None
            last = posting_of(tx, turn).parcel
            return worktrees.of_worker(tx, turn.session.id), parcels.get(tx, last) if last else None

        if not (found := await turn.commit(look) if turn.session.terms else None):
            return False
        seen, parent = found
        async with self.keeper.opened(seen) as (trees, it):
            tree = await to_its_end(trees.copied_part, (await to_its_end(trees.whole, it.tip)).tree)
            parcel = await shipping.send(trees.store.git, turn, tree, parent, session_id=it.session)

        def send(tx: Tx) -> None:
            is_resumed = not parent and turn.claim is None  # and so bound for any machine
            if is_resumed and (command := setting_up.command_for(tx, it.session, it.workspace)):
                setting_up.begin(tx, it.session, command)
            cross(tx, turn, parcel_id=parcel.id)

        await turn.commit(send)
        return True

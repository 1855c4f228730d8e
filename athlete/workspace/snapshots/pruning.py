"""Dropping snapshots that no row names any more."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from athlete.ledger import Ledger, snapshots, worktrees
from athlete.logs import log
from athlete.threads import in_daemon_thread
from athlete.workspace.snapshots.git import SnapshotError
from athlete.workspace.snapshots.recorder import Recorder


async def prune(recorder: Recorder, ledger: Ledger, roots: Iterable[Path], before: float) -> None:
    """Spans begun `before` then go too."""
    for root in roots:
        try:
            async with recorder.store(root) as store:
                kept = await ledger.write(snapshots.expire, root, before)
                kept |= await ledger.read(worktrees.snapshots_in, root)
                await in_daemon_thread(partial(store.prune, kept))
        except SnapshotError as error:
            log.warning("snapshots not pruned", workspace=root, error=error)

"""When snapshots are taken: before a turn first changes anything, and after it last does."""

import asyncio
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from athlete.config import Home, Settings
from athlete.errors import LedgerError
from athlete.events import Status
from athlete.language import tr
from athlete.ledger import Ledger, Tx, checks, outbox, persistently, snapshots, turns
from athlete.ledger.snapshots import Snapshot
from athlete.ledger.turns import Turn
from athlete.logs import log
from athlete.threads import in_daemon_thread
from athlete.workspace.snapshots.git import SnapshotError
from athlete.workspace.snapshots.store import Store

_LULL_SECONDS = 0.2  # steps that follow each other faster than this share one closing snapshot
_SLOW_SECONDS = 1
_EXIT_SECONDS = 10

Waiter = asyncio.Future[SnapshotError | None]
Record = Callable[[Tx, Snapshot], object]


@dataclass
class _Held:
    """A span that this process is recording."""

    id: int
    session: str
    root: Path
    unprotected: tuple[Path, ...]
    has_snapshot: bool
    timer: asyncio.TimerHandle | None = None
    closing: Waiter | None = None
    closing_since: float = 0


@dataclass
class _Queue:
    """Those who wait for a workspace's next snapshot. One serves them all."""

    waiting: dict[Waiter, Record] = field(default_factory=dict)
    worker: asyncio.Task[None] | None = None


class Recorder:
    def __init__(self, home: Home, settings: Settings, ledger: Ledger) -> None:
        self._ledger = ledger
        self._held: dict[Turn, _Held] = {}
        self._queues: dict[Path, _Queue] = {}
        self.store = partial(Store.open, home, settings)

    async def before_changes(self, turn: Turn) -> tuple[Path, ...]:
        """Return what undo could not bring back: files too large, or else the whole workspace."""
        if held := self._held.get(turn):
            await self._reopen(held)
        else:
            slow = Status(tr("Taking a snapshot of the workspace, for /undo"))
            timer = asyncio.get_running_loop().call_later(_SLOW_SECONDS, turn.show, slow)
            try:
                held = self._held[turn] = await self._begin(turn)
            finally:
                timer.cancel()
        return held.unprotected

    async def while_thinking(self, turn: Turn) -> None:
        """Take the closing snapshot while the model works, so that an answer need not wait."""
        if not (held := self._held.get(turn)):
            return
        # If it is closing, the calls since have only read. But a job may have gone on writing.
        since = (held.session, held.closing_since)
        if not held.closing or await self._ledger.read(snapshots.had_job_since, *since):
            await self._reopen(held)
            held.timer = asyncio.get_running_loop().call_later(_LULL_SECONDS, self._close, held)

    async def settle(self, turn: Turn) -> None:
        """Return once the span is closed. Whatever is edited after that is not the turn's."""
        if (held := self._held.get(turn)) and (closing := self._close(held)):
            await asyncio.wait([closing])

    async def release(self, turn: Turn, after: Collection[asyncio.Task[None]]) -> None:
        """The turn has ended, or waits. If its span is still open, it is closed `after` those."""
        if after and (held := self._held.get(turn)) and not held.closing:
            await asyncio.wait(after)
        await self.settle(turn)
        self._held.pop(turn, None)

    async def look(self, root: Path) -> None:
        """Find out which evidence is stale by now."""
        await self._take(root, lambda _tx, _snapshot: None)

    async def catch_up(self, session: str) -> None:
        """Close the spans of turns that are no longer running, if that is still to do."""
        state = await self._ledger.read(turns.open_turn, session)
        running = (state.id, state.epoch) if state and state.status == "running" else None
        for turn in list(self._held):
            if turn.session.id == session and (turn.id, turn.epoch) != running:
                await self.settle(turn)

    async def close(self) -> None:
        """A turn that is still running keeps its span open, since its command may go on."""
        with suppress(TimeoutError, LedgerError):
            async with asyncio.timeout(_EXIT_SECONDS):
                for turn, held in list(self._held.items()):
                    await (self.settle(turn) if held.timer else self.catch_up(held.session))
        workers = [queue.worker for queue in self._queues.values() if queue.worker]
        for worker in workers:
            worker.cancel()
        await asyncio.gather(*workers, return_exceptions=True)

    async def _begin(self, turn: Turn) -> _Held:
        session, root = turn.session, turn.session.workspace
        begun: list[snapshots.Span] = []

        def begin(tx: Tx, before: Snapshot | None) -> None:
            begun[:] = [snapshots.begin(tx, session.id, root, turn.id, before)]

        def warn(problem: SnapshotError, tx: Tx) -> None:
            is_news = not snapshots.lacks_snapshot(tx, turn.id)
            begin(tx, None)
            text = tr(
                "No snapshot of {workspace} could be taken: {problem}. This turn cannot be undone, "
                "so under workspace-write each change needs approval. "
                "To work without undo: athlete config set undo.enabled false",
                workspace=root,
                problem=problem,
            )
            if is_news:
                outbox.tell(tx, session, text)

        if turn.epoch > 1 and (left := await turn.commit(partial(snapshots.resume, turn=turn.id))):
            begun.append(left)
        elif problem := await self._take(root, begin):
            await turn.commit(partial(warn, problem))
        span = begun[0]
        unprotected = tuple(root / path for path in span.skipped) if span.before else (root,)
        return _Held(span.id, session.id, root, unprotected, bool(span.before))

    async def _reopen(self, held: _Held) -> None:
        timer, closing, held.timer, held.closing = held.timer, held.closing, None, None
        if timer:
            timer.cancel()
        if closing:
            closing.cancel()
            await persistently(self._ledger.write, snapshots.reopen, held.id)

    def _close(self, held: _Held) -> Waiter | None:
        if held.has_snapshot and not held.closing:
            held.closing_since = time.time()
            held.closing = self._take(held.root, lambda tx, it: snapshots.end(tx, held.id, it.tree))
        return held.closing

    def _take(self, root: Path, record: Record) -> Waiter:
        """Have a snapshot that starts after now recorded. The result is why it was not."""
        queue = self._queues.setdefault(root, _Queue())
        queue.waiting[future := asyncio.get_running_loop().create_future()] = record
        queue.worker = queue.worker or asyncio.create_task(self._serve(root, queue))
        return future

    async def _serve(self, root: Path, queue: _Queue) -> None:
        while queue.waiting:
            batch, queue.waiting = queue.waiting, {}
            try:
                async with self.store(root) as store:
                    snapshot = await in_daemon_thread(store.take)
                    await asyncio.gather(
                        *(self._record(root, *it, snapshot) for it in batch.items())
                    )
            except Exception as error:  # noqa: BLE001 - all who wait are handed the error
                log.warning("snapshot failed", workspace=root, error=error)
                for waiter in batch:
                    _answer(waiter, SnapshotError(str(error)))
        del self._queues[root]

    async def _record(self, root: Path, waiter: Waiter, record: Record, snapshot: Snapshot) -> None:
        def write(tx: Tx) -> None:
            checks.observe(tx, root, snapshot.tree)
            # Looked at inside the transaction, so that a reopened span is never closed late.
            if not waiter.cancelled():
                record(tx, snapshot)

        await persistently(self._ledger.write, write)
        _answer(waiter, None)


def _answer(waiter: Waiter, problem: SnapshotError | None) -> None:
    if not waiter.done():
        waiter.set_result(problem)

"""What the coordinator does about turns whose machine has fallen silent."""

import asyncio
import json
from collections import Counter
from collections.abc import Callable, Sequence

from athlete.errors import UsageError
from athlete.events import Bus, Changed, Wake
from athlete.language import tr
from athlete.ledger import (
    Ledger,
    Tx,
    endings,
    inbox,
    jobs,
    machines,
    persistently,
    postings,
    sessions,
    turns,
    worktrees,
)
from athlete.ledger.machines import Worker
from athlete.ledger.postings import Posting
from athlete.messages import Call, Note, Reply, new_call_id
from athlete.orchestrator.merging import queue, setting_up
from athlete.orchestrator.remote import placing
from athlete.tools.registry import LOADER

_ROUND_SECONDS = 1
_MOVED = (
    "Your machine went away, and you now run on another. Your changes came along. Git-ignored "
    "files, saved output and whatever you installed yourself did not."
)


async def patrol(ledger: Ledger, bus: Bus) -> None:
    known: Counter[str] | None = None
    while True:
        await asyncio.sleep(_ROUND_SECONDS)
        capacity, has_work = await ledger.read(_look)
        if has_work:  # else it is idle, and a write would wake every dashboard
            await persistently(ledger.write, _round, ledger.processes.can_judge)
        if capacity != known:  # tasks may be ready that were not
            known = capacity
            bus.publish(Changed())


def _look(tx: Tx) -> tuple[Counter[str] | None, bool]:
    up = {it.process for it in machines.workers(tx) if it.is_up}
    is_unheld = any(process not in up for process, _ in postings.under_way(tx))
    return machines.capacity(tx), is_unheld or bool(jobs.with_status(tx, "stopping"))


def _round(tx: Tx, can_judge: Callable[[], bool]) -> None:
    workers, is_sure = machines.workers(tx), can_judge()
    recent = [it for it in workers if not (it.is_overdue and is_sure)]
    up = [it for it in recent if not it.ended]
    for process, posting in postings.under_way(tx):
        if all(it.process != process for it in up):
            _recall(tx, posting, up, recent)
    for job in jobs.with_status(tx, "stopping"):
        if not tx.is_near(job.process) and all(it.machine != job.machine for it in recent):
            jobs.finish_stopping(tx, job.id)  # its machine kills it if it ever comes back


def _recall(tx: Tx, posting: Posting, up: Sequence[Worker], recent: Sequence[Worker]) -> None:
    """Fence out whoever held the turn, and see that it waits in a queue that someone reads."""
    session, turn = posting.session, turns.open_turn(tx, posting.session)
    assert turn
    if turn.process:
        turns.release(tx, session, turn.id, turn.epoch, restarts=turn.restarts + 1)
    if posting.machine and all(it.machine != posting.machine for it in up):
        has_nowhere_to_go = posting.label and all(posting.label not in it.labels for it in up)
        is_recent = any(it.machine == posting.machine for it in recent)
        if is_recent and (posting.dirty or has_nowhere_to_go):
            return None  # it has shut down, and may only be restarting
        for job in jobs.with_status(tx, "running", session):
            jobs.end(tx, job.id, "failed", "outcome unknown: its machine went away")
        if posting.dirty:
            reason = tr(
                "Its machine, {machine}, went away in the middle of a change, with files that are "
                "nowhere else. What it had begun may have had effects.",
                machine=posting.machine,
            )
            return endings.fail(tx, sessions.get(tx, session), reason)
        _move(tx, posting, is_answered=turn.claim is not None)
        _set_up_again(tx, session)
    elif posting.machine or posting.label or any(machines.ANY in it.labels for it in up):
        return postings.defer(tx, posting, turn.id)
    else:  # it asked for no label, and no worker is left
        postings.change(tx, session, label=machines.LOCAL, away=False, landed=False)
        placing.start_clock(tx, session)
        return tx.signal(Wake(session))
    moved = postings.get(tx, session)
    assert moved
    return _recall(tx, moved, up, recent)


def _move(tx: Tx, posting: Posting, *, is_answered: bool) -> None:
    """Its skills are loaded again, since the next machine has folders of its own."""
    worker = sessions.get(tx, posting.session)
    postings.change(tx, worker.id, machine=None, landed=False, stays="")
    sessions.change(tx, worker.id, loaded={})
    tx.signal(Changed())  # merges that waited for its check need not
    if not is_answered:
        inbox.put(tx, worker.id, Note(_MOVED))
        calls = [Call(new_call_id(), LOADER, json.dumps({"name": it})) for it in worker.loaded]
        if calls:
            inbox.put(tx, worker.id, Reply(calls=tuple(calls)))


def _set_up_again(tx: Tx, worker: str) -> None:
    """Before all else on the next machine, since a command or a check may need what it installs."""
    worktree = worktrees.of_worker(tx, worker)
    try:
        command = setting_up.command_for(tx, worker, worktree.workspace)
    except UsageError:  # the project's file has been broken since, which the receipt will say
        return
    if command:
        endings.close_calls(tx, worker)
        if worktree.status != "setup":
            queue.step_aside(tx, sessions.get(tx, worker))
        setting_up.begin(tx, worker, command)

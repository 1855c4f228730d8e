"""Showing and reverting a turn's changes. Each holds its workspace's store from start to finish."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from athlete.config import Home, Settings
from athlete.files import write_atomically
from athlete.language import marked, tr
from athlete.ledger import (
    Ledger,
    Tx,
    endings,
    errands,
    jobs,
    journal,
    persistently,
    sessions,
    snapshots,
)
from athlete.ledger.errands import Errand
from athlete.ledger.sessions import Session
from athlete.ledger.snapshots import Span
from athlete.ledger.turns import Turn
from athlete.messages import Note
from athlete.orchestrator.errands import Report, finish
from athlete.orchestrator.undo import asking, wording
from athlete.redaction import redact
from athlete.threads import in_daemon_thread
from athlete.tools import policy
from athlete.workspace.jobs import Jobs
from athlete.workspace.snapshots import Change, Recorder, Store, restoring

_LONGEST_IN_CHAT = 3_000
_NOTHING = {
    "diff": marked("No turn of this session has changes to show."),
    "undo": marked("No turn of this session has changes left to undo. /redo takes back an undo."),
    "redo": marked("There is no undo to take back."),
}


class _Target(NamedTuple):
    """The turn that an errand is about."""

    spans: list[Span]
    changes: list[Change]
    name: str
    is_open: bool  # it has no closing snapshot, so the workspace as it now is stands in
    moved_in: list[str]

    @property
    def turn(self) -> int:
        return self.spans[0].turn


@dataclass(frozen=True)
class Undo:
    home: Home
    settings: Settings
    ledger: Ledger
    shell: Jobs
    recorder: Recorder

    async def prepare(self, turn: Turn) -> tuple[Path, ...]:
        """The gate awaits this before changes. What it returns is read-only until approved."""
        is_read_only = policy.profile_of(turn.session, self.settings) == "read-only"
        if is_read_only or turn.session.in_worktree or not self.settings.undo.enabled:
            return ()
        return await self.recorder.before_changes(turn)

    async def revisit(self, session: Session, errand: Errand) -> Report:
        read, write = self.ledger.read, self.ledger.write
        # Straight after /stop, its commands may still be writing.
        if stopping := await read(jobs.with_status, "stopping", session.id):
            await self.shell.kill(session.id, [job.id for job in stopping])
        await self.recorder.catch_up(session.id)
        async with self.recorder.store(session.workspace) as store:
            if not (target := await self._find(store, session, errand)):
                return await write(finish, errand, Report(tr(_NOTHING[errand.action])))
            if errand.action == "diff":
                report = await in_daemon_thread(partial(self._diff, store, errand, target))
                return await write(finish, errand, report)
            if asked := await write(self._commit_or_ask, errand, target):
                return asked
            changes = target.changes
            if errand.action == "redo":
                changes = [Change(it.path, it.new, it.old) for it in changes]
            restored = await in_daemon_thread(partial(restoring.revert, store, changes))
            return await persistently(write, _conclude, errand, target, restored)

    async def _find(self, store: Store, session: Session, errand: Errand) -> _Target | None:
        """The latest turn that changed something, or that may have but has no snapshot."""
        undone = errand.action == "redo"
        for spans in await self.ledger.read(snapshots.by_turn, session, undone=undone):
            if errand.turn not in (None, spans[0].turn):
                continue
            is_open = any(it.is_open for it in spans)
            spans = await in_daemon_thread(partial(store.up_to_now, spans))
            changes = await in_daemon_thread(partial(store.changes, spans))
            if changes or not (undone or all(it.before for it in spans)):
                began = datetime.fromtimestamp(spans[0].started_at, UTC)
                name = tr(
                    "the turn of {time:%Y-%m-%d %H:%M:%S}",
                    time=began.astimezone(self.settings.zone),
                )
                find = partial(restoring.moved_in, store.git.root, changes, spans[0].started_at)
                return _Target(spans, changes, name, is_open, await in_daemon_thread(find))
        return None

    def _diff(self, store: Store, errand: Errand, target: _Target) -> Report:
        if not target.changes:
            return Report(
                tr("There is no snapshot of {turn}, so it cannot be shown.", turn=target.name), True
            )
        lines = [tr("What {turn} did, apart from git-ignored files:", turn=target.name)]
        summary = "\n".join(lines + wording.of_changes(target.changes))
        patch = wording.patch(store, target.changes)
        if errand.direct or len(summary + patch) <= _LONGEST_IN_CHAT:
            return Report(f"{summary}\n\n{patch}".rstrip())
        file = self.home.outbox / secrets.token_hex(8) / "changes.diff"
        write_atomically(file, patch.encode())
        return Report(summary, file=file)

    def _commit_or_ask(self, tx: Tx, errand: Errand, target: _Target) -> Report | None:
        session = sessions.get(tx, errand.session)
        asking.must_be_allowed(tx, self.settings, session, errand.action)
        if not target.changes:
            snapshots.mark(tx, target.turn, undone=True)
            text = tr(
                "There is no snapshot of {turn}, so it cannot be undone. "
                "/undo again goes to the one before.",
                turn=target.name,
            )
            return finish(tx, errand, Report(text, True))
        if errand.action == "undo" and not errand.turn and (doubt := _doubt(tx, target)):
            return _ask_first(tx, session, errand, target, doubt)
        endings.abandon(tx, session.id)  # one that waits would go on from files that are gone
        errands.commit_to(tx, errand, target.turn)
        for span in target.spans:
            if span.after and not span.ended_at:
                snapshots.end(tx, span.id, span.after)
        return None


def _doubt(tx: Tx, target: _Target) -> str | None:
    """Why some of the changes may not be the turn's own."""
    if target.is_open:
        return tr(
            "The end of {turn} was not recorded, so later edits count as its own.", turn=target.name
        )
    if any(snapshots.had_company(tx, span) for span in target.spans):
        return tr(
            "Other work ran in the workspace during {turn}, and its changes count too.",
            turn=target.name,
        )
    if any(jobs.with_status(tx, "running", target.spans[0].session)):
        return tr("A job is still running, and may be using the files of {turn}.", turn=target.name)
    if target.moved_in:
        return tr(
            "Some files of {turn} may have been moved from where undo does not reach.",
            turn=target.name,
        )
    return None


def _ask_first(tx: Tx, session: Session, errand: Errand, target: _Target, doubt: str) -> Report:
    lines = [
        tr("{doubt} Undo all of this?", doubt=doubt),
        *wording.of_changes(target.changes),
        *wording.listed(tr("Older than the turn, so maybe the only copy"), target.moved_in),
    ]
    request = asking.put_to_owner(tx, session, errand, target.turn, redact("\n".join(lines)))
    errands.finish(tx, errand)
    text = tr("Nothing is undone until request {id} is approved.", id=request.id)
    return Report(text, request=request)


def _conclude(tx: Tx, errand: Errand, target: _Target, restored: restoring.Restored) -> Report:
    is_undo = errand.action == "undo"
    did, reverse = (
        (marked("Undid {turn}."), "/redo")
        if is_undo
        else (marked("Took back the undo of {turn}."), "/undo")
    )
    lines = [tr(did, turn=target.name), *wording.of_restored(restored, target.spans[0].skipped)]
    facts = "\n".join([*lines, tr(wording.LEFT_OUT)])
    note = f"The person used /{errand.action}. Read files again before you rely on them. {facts}"
    journal.append(tx, errand.session, Note(redact(note), "ended"))
    if restored.failed:
        advice = tr(
            "It is not complete. Put right what failed, then /{action} again.", action=errand.action
        )
    else:
        snapshots.mark(tx, target.turn, undone=is_undo)
        advice = tr("{command} takes this back.", command=reverse)
    return finish(tx, errand, Report(f"{facts}\n{advice}", bool(restored.failed)))

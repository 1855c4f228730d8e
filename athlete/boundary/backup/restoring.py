"""Restoring a backup. It is unpacked and examined beside the state before anything is replaced."""

import asyncio
import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from zoneinfo import ZoneInfo

from athlete.boundary.backup import gate, packing
from athlete.boundary.backup.making import require_sqlite, scratch, stamp
from athlete.config import Home, Settings
from athlete.errors import AthleteError, LedgerError, UsageError
from athlete.events import Bus
from athlete.language import tr
from athlete.ledger import Ledger, Tx, copying, restoring, schedules
from athlete.ledger.processes import Processes
from athlete.schedules import timing
from athlete.workspace.jobs import Jobs

_SECONDS_TO_LEAVE = 15


@dataclass(frozen=True)
class Restored:
    replaced: Path  # where the earlier state is kept
    stopped: int  # sessions that were at work when the backup was made
    unsent: int


@dataclass(frozen=True)
class Unpacked:
    home: Home
    staged: Home
    manifest: packing.Manifest

    async def restore(self) -> Restored:
        home = self.home
        with gate.alone(home):
            # Opening it migrates an older one.
            with closing(Ledger(self.staged, Settings(), Bus())) as ledger:
                await ledger.write(_pass_over_schedules)
                counts = await ledger.write(restoring.settle, self.manifest.home, home.root)
            await _clear_out(home)
            await _end_jobs(home)
            return Restored(self._swap(), *counts)

    def _swap(self) -> Path:
        home = self.home
        home.backups.mkdir(exist_ok=True)
        kept = Path(mkdtemp(prefix=f"replaced-{stamp()}-", dir=home.backups))
        present = [*home.root.glob(f"{home.ledger.name}-*"), *packing.contents(home), home.jobs]
        with gate.swapping(home):
            for path in filter(os.path.lexists, present):
                shutil.move(path, kept)
            for path in filter(os.path.lexists, packing.contents(self.staged)):
                shutil.move(path, home.root)
            os.sync()
        return kept


@contextmanager
def unpacked(home: Home, archive: Path) -> Iterator[Unpacked]:
    require_sqlite(home)
    with scratch(home) as staged:
        manifest = packing.unpack(archive, staged)
        try:
            if staged.ledger.exists():
                copying.examine(staged.ledger)
        except LedgerError:
            raise UsageError(
                tr("The ledger in {path} is damaged. Use another backup.", path=archive)
            ) from None
        yield Unpacked(home, staged, manifest)


def _pass_over_schedules(tx: Tx) -> None:
    """What has come due since the backup may have run. A one-off is left for its person."""
    for it in schedules.unended(tx):
        if it.status == "active" and it.next_run <= tx.now:
            if it.cron:
                schedules.advance(tx, it, timing.following(it.cron, ZoneInfo(it.zone), tx.now))
            else:
                reason = tr("It came from a backup, and may have run since.")
                schedules.become(tx, it.id, "paused", reason=reason)


async def _clear_out(home: Home) -> None:
    """`serve` stands aside when it is rung, and starts again once the gate opens."""
    with closing(Processes(home.processes, lambda: None)) as processes:
        processes.ring_others()
        try:
            async with asyncio.timeout(_SECONDS_TO_LEAVE):
                while others := processes.others():
                    await asyncio.sleep(0.05)
        except TimeoutError:
            raise AthleteError(
                tr(
                    "Nothing was restored: Athlete is open elsewhere (process {pids}). "
                    "Close that, and try again.",
                    pids=", ".join(it.partition("-")[0] for it in others),
                )
            ) from None


async def _end_jobs(home: Home) -> None:
    """The restored ledger would not know of them, so nothing could stop them later."""
    shell = Jobs(home, Settings())
    for record in home.jobs.glob("*-*"):
        session, _, job = record.name.rpartition("-")
        if job.isdecimal() and shell.process(session, int(job)).is_running():
            await shell.kill(session, [int(job)])

"""What every part of the boundary works from, and where a new session's workspace is."""

from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from athlete import logs
from athlete.boundary.backup import gate
from athlete.config import Home, Settings
from athlete.events import Bus
from athlete.language import tr
from athlete.ledger import Ledger, people
from athlete.workspace.jobs import Jobs
from athlete.workspace.paths import is_too_broad
from athlete.workspace.snapshots import Recorder

if TYPE_CHECKING:
    from athlete.orchestrator.errands import ErrandRunner
    from athlete.orchestrator.merging.keeper import Keeper
    from athlete.orchestrator.undo import Undo
    from athlete.providers import Catalog
    from athlete.tools import Registry


@dataclass(frozen=True)
class Records:
    """What is stored, which is all that a listing needs."""

    home: Home
    settings: Settings
    ledger: Ledger
    jobs: Jobs
    recorder: Recorder

    @staticmethod
    def open(home: Home, settings: Settings, stack: AsyncExitStack, bus: Bus) -> "Records":
        home.create()
        logs.configure(home.logs, settings.log.level)
        with gate.steady(home):
            jobs, ledger = Jobs(home, settings), Ledger(home, settings, bus)
        stack.callback(ledger.close)
        recorder = Recorder(home, settings, ledger)
        stack.push_async_callback(recorder.close)
        return Records(home, settings, ledger, jobs, recorder)

    def local_time(self, moment: float) -> datetime:
        return datetime.fromtimestamp(moment, UTC).astimezone(self.settings.zone)


@dataclass(frozen=True)
class Desk(Records):
    catalog: "Catalog"
    registry: "Registry"
    undo: "Undo"
    errands: "ErrandRunner"
    keeper: "Keeper"
    windows: dict[str, int] = field(default_factory=dict)  # of the models used so far
    served: set[str] = field(default_factory=set)  # the channels that this process sends on

    def workspace_for(self, person: int) -> Path:
        """Where that person's chats work."""
        if self.settings.workspace or person == people.OWNER:
            return self.settings.workspace or _fallback()
        return Path.home().resolve() / "athlete-guests" / str(person)


def choose_workspace(home: Home, settings: Settings) -> tuple[Path, str]:
    """A terminal's workspace, and a note if that is not the directory it was started in."""
    if settings.workspace:
        return settings.workspace, ""
    here = Path.cwd()
    if is_too_broad(here, home) or here.is_relative_to(home.root):
        return _fallback(), tr(
            "{here} takes in your home, or Athlete itself, so the workspace is {workspace}. "
            "Choose another with -C.",
            here=here,
            workspace=_fallback(),
        )
    return here, ""


def _fallback() -> Path:
    return (Path.home() / "athlete").resolve()

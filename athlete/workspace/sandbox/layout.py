"""One command's view of the machine, in terms that any sandbox program can enforce."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Mode = Literal["read", "write", "hide"]


@dataclass(frozen=True)
class Layout:
    """Whatever is not named, and is not the system's, is out of reach."""

    folder: Path  # where the command starts
    modes: dict[Path, Mode]
    network: bool = False

    @property
    def rules(self) -> list[tuple[Path, Mode]]:
        """Outermost first, so that the rule for the longest path has the last word."""
        return sorted(self.modes.items(), key=lambda rule: len(rule[0].parts))

    @property
    def pinned(self) -> list[Path]:
        """Folders that must not be renamed, since that would carry a path away from its rule."""
        guarded = (path for path, mode in self.modes.items() if mode != "write")
        above = {parent for path in guarded for parent in path.parents if parent != self.folder}
        return sorted(it for it in above if it.is_relative_to(self.folder))


Wrapper = Callable[[Layout], list[str]]  # the arguments that go before a command's own

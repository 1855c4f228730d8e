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
    spare: Path | None = None  # a lasting folder, out of the command's reach, for the backend

    @property
    def rules(self) -> list[tuple[Path, Mode]]:
        """Outermost first, so that the rule for the longest path has the last word."""
        return sorted(self.modes.items(), key=lambda rule: len(rule[0].parts))

    @property
    def pinned(self) -> list[Path]:
        """Folders that must not be renamed, since that would carry a path away from its rule."""
        top = self.folder.parts
        guarded = (path.parts for path, mode in self.modes.items() if mode != "write")
        inside = (it for it in guarded if it[: len(top)] == top)
        return sorted({Path(*it[:end]) for it in inside for end in range(len(top) + 1, len(it))})


Wrapper = Callable[[Layout], list[str]]  # the arguments that go before a command's own

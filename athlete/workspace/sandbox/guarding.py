"""Turning a workspace's guards, less what was approved, into the rules for one command."""

import os
from contextlib import suppress
from pathlib import Path

from athlete.errors import UsageError
from athlete.workspace.paths import Workspace
from athlete.workspace.sandbox import planted
from athlete.workspace.sandbox.layout import Mode
from athlete.workspace.sandbox.survey import survey

_MOST_RULES = 1000  # each is a mount, and bubblewrap takes 9,000 arguments


def rules_for(workspace: Workspace) -> tuple[dict[Path, Mode], planted.Watch]:
    root, names = workspace.root, workspace.guards.names
    found = survey(root, names)
    opened = set(workspace.approved)
    for config in [it for it in opened if it.parts[-2:] == (".git", "config")]:
        opened |= {config.parent, *planted.triggers(config.parent)}
    sensitive = list(planted.sensitive(root, found))

    modes: dict[Path, Mode] = {}
    levels = [*((it, "read-only") for it in sensitive), *found.guarded.items()]
    for path, level in (*levels, *workspace.guards.fixed.items()):
        real = Path(os.path.realpath(path))
        if real.is_relative_to(root) and real not in opened and os.path.lexists(real):
            modes[real] = "hide" if level == "protected" else modes.get(real, "read")
    if not os.path.lexists(git := root / ".git") and git not in opened:
        modes[git] = "read"  # the watch puts an empty one there
    declared = {it for it in opened if it in found.guarded and it.name != ".git"}
    modes = {path: mode for path, mode in modes.items() if not _is_covered(path, modes, declared)}
    if len(modes) > _MOST_RULES:
        raise UsageError(
            f"Not run: the workspace has {len(modes):,} guarded paths, and the sandbox takes "
            f"{_MOST_RULES:,}. Declare whole folders, or choose a smaller workspace."
        )
    known = [*map(planted.identity, sensitive), *(str(it) for it in opened if it.name != ".git")]
    watch = planted.Watch(str(root), known, names.read_only, names.protected, git not in opened)
    return _main_repository(root, writable=git in opened) | modes, watch


def _is_covered(path: Path, modes: dict[Path, Mode], opened: set[Path]) -> bool:
    """Whether the rule for a folder above it says all that there is to say."""
    above = {modes.get(it) for it in path.parents}
    if modes[path] == "hide":
        return "hide" in above
    is_gits = ".git" in path.parts
    return above != {None} or not (is_gits or opened.isdisjoint(path.parents))


def _main_repository(root: Path, *, writable: bool) -> dict[Path, Mode]:
    """Where a linked worktree keeps its history, if that repository agrees that it is one."""
    with suppress(OSError, ValueError):
        if (pointer := root / ".git").is_file():
            own = (root / pointer.read_text().removeprefix("gitdir:").strip()).resolve()
            is_outside = own.parent.name == "worktrees" and not own.is_relative_to(root)
            if is_outside and (own / (own / "gitdir").read_text().strip()).resolve() == pointer:
                main = own.parents[1]
                kept = [pointer, *planted.triggers(main), *planted.triggers(own)]
                modes: dict[Path, Mode] = dict.fromkeys(kept, "read")
                return modes | {main: "write" if writable else "read"}
    return {}

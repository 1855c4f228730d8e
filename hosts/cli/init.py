"""`athlete init`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from athlete.errors import UsageError
from athlete.language import tr

from .asking import confirm, has_keyboard
from .context import Directory, Yes, settings_for
from .display import plain

if TYPE_CHECKING:
    from athlete.boundary.projects import Project


def init(
    directory: Directory = None,
    yes: Yes = False,
) -> None:
    """Propose this project's verify and set-up commands, and an AGENTS.md. Overwrites nothing."""
    from athlete.boundary import choose_workspace, projects

    root, moved = choose_workspace(*settings_for(directory))
    if moved:
        raise UsageError(
            tr("{folder} is no project. Go into one, or name it with -C.", folder=Path.cwd())
        )
    is_set = os.path.lexists(root / projects.FILE)
    project = projects.load(root) if is_set else projects.detect(root)
    proposed = {
        projects.FILE: project.model_dump_json(indent=2) + "\n",
        "AGENTS.md": _agents_md(root, project),
    }
    for name, text in proposed.items():
        if os.path.lexists(path := root / name):
            print(tr("{path} exists, and is left as it is.", path=path))
            continue
        print(plain(f"{path}:\n\n{text}"))
        if not (yes or has_keyboard()):
            print(tr("Not written. To write it: athlete init --yes\n"))
        elif yes or confirm(tr("Write it?"), default=True):
            _create(path, text)
            print(tr("Wrote {name}.\n", name=name))
    if not project.verify:
        print(
            tr(
                "No verify command is known, so work stays unchecked. Add one to {file}.",
                file=projects.FILE,
            )
        )


def _agents_md(root: Path, project: "Project") -> str:
    lines = [f"- Set up: `{project.setup}`"] * bool(project.setup)
    lines += [f"- Verify: `{command}`" for command in project.verify]
    parts = [f"# {root.name}", *["## Commands", "\n".join(lines)] * bool(lines), "## Conventions"]
    rules = (
        "- Follow the style of the code around a change.\n- Never weaken a test to make it pass."
    )
    return "\n\n".join([*parts, rules]) + "\n"


def _create(path: Path, text: str) -> None:
    from athlete.files import write_atomically

    try:
        write_atomically(path, text.encode(errors="replace"), real=True)
    except OSError as error:
        raise UsageError(tr("Cannot write {path}: {why}.", path=path, why=error.strerror)) from None

"""write_file and edit_file. Neither overwrites a change that the agent has not seen."""

import asyncio
import os
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field

from athlete.errors import UsageError
from athlete.files import open_real, version_of, write_atomically
from athlete.language import tr
from athlete.ledger import sessions
from athlete.redaction import refuse_placeholder
from athlete.threads import imported
from athlete.tools import Context, Governance, Outcome, Params, tool

_LARGEST_EDITED = 50_000_000
_EDITED_IN_A_THREAD = 2_000_000  # each step on a larger text would hold the interpreter's lock


class Write(Params):
    path: str
    content: str

    def summary(self) -> str:
        return f"{self.path}\n\n{self.content}"

    def paths(self) -> list[str]:
        return [self.path]


class Edit(Params):
    path: str
    old: str = Field(min_length=1, description="Exact text; must occur once unless all")
    new: str
    all: bool = False

    def summary(self) -> str:
        each = tr(" (every match)") if self.all else ""
        return f"{self.path}{each}\n\n--- old\n{self.old}\n+++ new\n{self.new}"

    def paths(self) -> list[str]:
        return [self.path]


@tool(Governance("write", "medium"))
async def write_file(params: Write, context: Context) -> Outcome:
    """Create or replace a file, and any folders it needs."""
    path = context.workspace.resolve(params.path, writing=True)
    _refuse_office_file(path)
    if path.exists():
        await refuse_if_stale(context.workspace.file(params.path, writing=True), context)
        refuse_placeholder(params.content)
    data = params.content.encode()
    return await save(path, data, context, f"Wrote {len(data):,} bytes to {params.path}.")


@tool(Governance("write", "medium"))
async def edit_file(params: Edit, context: Context) -> Outcome:
    """Replace exact text in a file."""
    _refuse_office_file(Path(params.path))
    path = context.workspace.file(params.path, writing=True)
    await refuse_if_stale(path, context)
    if path.stat().st_size > _LARGEST_EDITED:
        raise UsageError(f"{params.path} is over the 50 MB that can be edited. Use run_shell.")
    data, count = await _replaced(path, params)
    made = "1 replacement" if count == 1 else f"{count} replacements"
    return await save(path, data, context, f"Made {made} in {params.path}.")


async def _replaced(path: Path, edit: Edit) -> tuple[bytes, int]:
    given: dict[str, Any] = {"name": edit.path, "old": edit.old, "new": edit.new, "every": edit.all}

    def here() -> tuple[bytes, int]:
        from athlete.documents import text_editing

        with open_real(path) as file:
            return text_editing.edit(file, **given)

    if path.stat().st_size <= _EDITED_IN_A_THREAD:
        return await asyncio.to_thread(here)
    data, count = await in_helper("text_editing.edit", edit.path, path, **given)
    return data, count


async def in_helper(job: str, name: str, source: Path | None = None, /, **given: object) -> Any:
    documents = await imported("athlete.documents")
    return await documents.run(job, name, source, **given)


def _refuse_office_file(path: Path) -> None:
    if path.suffix.lower() in (".docx", ".xlsx"):
        raise UsageError(f"{path.name} is not a text file. Load the skill `documents` for it.")


async def refuse_if_stale(path: Path, context: Context) -> None:
    seen = await context.turn.ledger.read(sessions.seen_version, context.turn.session.id, path)
    if seen and seen != version_of(path):
        name = context.workspace.display(path)
        raise UsageError(f"{name} has changed since you last read it. Read it again first.")


async def save(path: Path, data: bytes, context: Context, report: str) -> Outcome:
    if path.exists() and not os.access(path, os.W_OK):  # replacing it would get around that
        raise UsageError(f"{context.workspace.display(path)} is marked read-only.")
    await asyncio.to_thread(write_atomically, path, data, real=True)
    version, session = version_of(path), context.turn.session.id
    record = partial(sessions.saw_file, session=session, path=path, version=version)
    return Outcome(report, changed=(str(path),), record=record)

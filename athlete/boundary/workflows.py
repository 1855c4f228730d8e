"""The door for workflow runs. A `reference` is an artifact's NAME, or NAME@REVISION."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

from athlete.boundary.desk import Desk
from athlete.ledger import Tx, workflows
from athlete.messages import Json
from athlete.orchestrator.workflows import content, steering
from athlete.orchestrator.workflows.chain import Chain
from athlete.orchestrator.workflows.content import read_file
from athlete.orchestrator.workflows.starting import Blueprint
from athlete.orchestrator.workflows.views import View, heading, in_words, weakest_line
from athlete.skills.pinning import Pin, Pinner

__all__ = ["Workflows", "heading", "in_words", "read_file", "weakest_line"]

T = TypeVar("T")


class Workflows:
    """A `run` of None is the latest."""

    def __init__(self, desk: Desk) -> None:
        self._desk, self._settings = desk, desk.settings

    async def start(self, file: Path, inputs: Mapping[str, Path], session: str) -> int:
        """In a conversation that is the server's to run, until someone `attend`s to it."""
        blueprint = await asyncio.to_thread(Blueprint.read, self._desk.home, file, inputs)
        return await self._desk.ledger.write(blueprint.start, self._settings, session, None)

    async def attend(self, run: int) -> bool:
        """Have this process run its stages. False if another does."""
        return await self._write(run, steering.take_over)

    async def pin(self, workspace: Path, name: str, **source: str) -> Json:
        """What a workflow file must say to pin the skill as it is now."""
        pinner = Pinner(self._desk.home, self._settings, workspace)
        return asdict(await pinner.pin(Pin(name, **source)))

    # Looking

    async def rows(self, limit: int) -> list[Json]:
        def read(tx: Tx) -> list[Json]:
            chains = (Chain.load(tx, it.id) for it in workflows.latest(tx, limit))
            return [View(tx, self._settings, it).summary() for it in chains]

        return await self._desk.ledger.read(read)

    async def status(self, run: int | None) -> Json:
        return await self._read(run, View.status)

    async def trace(self, run: int | None, reference: str | None) -> Json:
        return await self._read(run, lambda view: view.trace(reference))

    async def content(self, run: int, reference: str) -> tuple[Json, bytes]:
        def read(view: View) -> tuple[Json, bytes]:
            revision = view.chain.revision(reference)
            return view.revision(revision), content.verified(view.tx, revision)

        return await self._read(run, read)

    # Acting. Each returns what to tell the person.

    async def approve(self, run: int, reference: str) -> str:
        return await self._write(run, steering.approve, self._settings, reference)

    async def reject(self, run: int, reference: str, why: str) -> str:
        return await self._write(run, steering.reject, self._settings, reference, why)

    async def comment(self, run: int, reference: str, text: str) -> str:
        return await self._write(run, steering.comment, reference, text)

    async def edit(self, run: int, reference: str, new: bytes) -> str:
        return await self._write(run, steering.edit, reference, new)

    async def rerun(self, run: int, stage: str | None) -> str:
        return await self._write(run, steering.rerun, self._settings, stage)

    async def stop(self, run: int) -> str:
        return await self._write(run, steering.stop)

    async def _read(self, run: int | None, look: Callable[[View], T]) -> T:
        return await self._desk.ledger.read(
            lambda tx: look(View(tx, self._settings, Chain.load(tx, run)))
        )

    async def _write(self, run: int, act: Callable[..., T], *arguments: object) -> T:
        return await self._desk.ledger.write(lambda tx: act(tx, Chain.load(tx, run), *arguments))

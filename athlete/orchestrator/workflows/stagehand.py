"""What a stage needs of the machine that runs it: skills, inputs, and taking in its artifact."""

import asyncio
import socket
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from athlete.config import Home, Settings
from athlete.errors import AthleteError, UsageError
from athlete.files import remove, write_atomically
from athlete.language import tr
from athlete.ledger import Tx, inbox, machines, postings, sessions, tasks, workflows
from athlete.ledger.turns import Turn
from athlete.ledger.workflows import Artifact, Attempt
from athlete.messages import Json, Note
from athlete.orchestrator import checking
from athlete.orchestrator.merging import queue
from athlete.orchestrator.workflows import content
from athlete.orchestrator.workflows.chain import Chain
from athlete.redaction import redact
from athlete.skills import manifest
from athlete.skills.package import Package
from athlete.skills.pinning import Install, Pin, Pinner
from athlete.skills.source import presented
from athlete.threads import to_its_end
from athlete.tools import policy
from athlete.workspace.paths import Workspace

_WRITERS = {"write_file", "run_shell"}


@dataclass(frozen=True)
class Stagehand:
    home: Home
    settings: Settings
    turn: Turn
    role: Json
    stage: Artifact
    attempt: Attempt  # as it was when this began

    @classmethod
    def of(cls, tx: Tx, home: Home, settings: Settings, turn: Turn) -> Self | None:
        """None too on a coordinator that has the turn only to merge what another machine did."""
        posting, role = postings.get(tx, turn.session.id), turn.session.pinned_role
        is_elsewhere = posting and not posting.away and posting.label != machines.LOCAL
        if is_elsewhere or not (role and (attempt := workflows.attempt_by(tx, turn.session.id))):
            return None
        return cls(home, settings, turn, role, workflows.artifact(tx, attempt.artifact_id), attempt)

    async def prepare(self) -> None:
        """Each time that the turn is taken up, after a wait or a crash too."""
        pinner = Pinner(self.home, self.settings, self.turn.session.workspace)
        await self._vouch_for({})
        pins = [Pin(**it) for it in self.stage.skills]
        packages = await self._vouch_for({it.name: await pinner.install(it) for it in pins})
        files, draft = await self.turn.commit(self._inputs)
        await to_its_end(self._lay_out, packages, files, draft)
        await self.turn.commit(partial(self._brief, packages, list(files)))

    async def take_artifact(self) -> bool:
        """Store it as a draft, before and after each check. False if its agent is sent back."""
        # Outside the sandbox, a command could have changed the stage's own copy of a skill.
        own = Pinner(self.home, self.settings, self._shelf)
        pins = [Pin(it["name"], it["sha256"], folder=it["name"]) for it in self.stage.skills]
        await self._vouch_for({it.name: await own.verify(it) for it in pins})
        try:
            draft = await asyncio.to_thread(self._hand_in)
        except UsageError as error:
            return await self.turn.commit(partial(self._send_back, f"No result. {error}"))
        if (sha256 := workflows.digest(draft)) != self.attempt.draft_sha256:
            handed_in = {"draft": draft, "draft_sha256": sha256}
            await self.turn.commit(
                lambda tx: workflows.change_attempt(tx, self.attempt, **handed_in)
            )
        return True

    # Skills

    @property
    def _shelf(self) -> Path:
        return self.home.staged(self.turn.session.id) / "skills"

    async def _vouch_for(self, installs: dict[str, Install]) -> dict[str, Package]:
        """Report how they stand, and go no further on a mismatch. Any others are pending."""
        skills = {
            name: {"status": it.status, "problem": redact(it.problem), "sha256": it.sha256}
            for name, it in installs.items()
        }
        await self.turn.commit(partial(self._report, skills=skills))
        for name, it in installs.items():
            if not it.package:
                why = tr("The skill {name} is refused. {problem}", name=name, problem=it.problem)
                raise AthleteError(why)
        return {name: it.package for name, it in installs.items() if it.package}

    def _report(self, tx: Tx, **news: object) -> Json:
        """Add to this machine's report, and return what that held before."""
        attempt, machine = workflows.attempt_by(tx, self.turn.session.id), tx.machine
        assert attempt
        reports, machine = list(attempt.reports), machine or socket.gethostname()
        known = reports.pop() if reports and reports[-1]["machine"] == machine else {}
        where = {"machine": machine, "process": tx.process, "execution": self.turn.id}
        if (reports := [*reports, known | where | news]) != attempt.reports:
            workflows.change_attempt(tx, attempt, reports=reports)
            workflows.announce_change(tx, self.turn.session.lead or "")
        return known

    # Inputs

    def _inputs(self, tx: Tx) -> tuple[dict[Path, bytes], bytes | None]:
        """By where each belongs; and what the stage has handed in so far."""
        chain, staged = Chain.load(tx, self.stage.run_id), self.home.staged(self.turn.session.id)
        if workflows.digest(self.role["instructions"].encode()) != self.stage.prompt_sha256:
            raise AthleteError(content.altered(self.role["name"]))
        files = {}
        for revision in (chain.revisions[it] for it in self.attempt.inputs):
            if revision.status != "approved" or revision.id not in chain.fresh:
                label = chain.label(revision)
                raise AthleteError(tr("{revision} is not approved and current.", revision=label))
            of = chain.owner(revision)
            files[staged / "inputs" / of.name / of.file] = content.verified(tx, revision)
        if previous := chain.current(self.stage):
            files[staged / "previous" / self.stage.file] = content.verified(tx, previous)
        return files, workflows.draft(tx, self.attempt)

    def _lay_out(
        self, packages: dict[str, Package], files: dict[Path, bytes], draft: bytes | None
    ) -> None:
        """In the session's own folder, which its tools can read and cannot change."""
        remove(self._shelf)
        self._shelf.mkdir(parents=True)
        for name, package in packages.items():
            package.write(self._shelf / name)
        for path, data in files.items():
            write_atomically(path, data, real=True)
        if draft and not self._yielded.exists():  # it was handed in on another machine
            write_atomically(self._yielded, draft, real=True)

    def _brief(self, packages: dict[str, Package], files: list[Path], tx: Tx) -> None:
        """Once on each machine, since the paths are that machine's."""
        if self._report(tx, briefed=True).get("briefed"):
            return
        session, stage = self.turn.session, self.stage
        loaded = dict(session.loaded)
        for name, package in packages.items():
            it = presented(self._shelf / name, package.files[manifest.FILE].data, name)
            loaded[name] = {"digest": it.digest, "folder": str(self._shelf / name)}
            inbox.put(tx, session.id, Note(redact(f"Follow the skill {name}.\n{it.text}")))
        sessions.change(tx, session.id, loaded=loaded)
        lines = [f"You are the stage {stage.name} of a workflow, and a person reviews your result."]
        lines += [f"Input {name}: {path}" for name, path in zip(stage.inputs, files, strict=False)]
        lines += [f"This stage's last result: {path}" for path in files[len(stage.inputs) :]]
        if self._answers:
            lines.append(f"Your answer is the result, {stage.file}: give it whole, at any length.")
        else:
            lines.append(f"Write your result to {self._yielded}")
        inbox.put(tx, session.id, Note("\n".join(lines)))

    # The artifact

    @property
    def _answers(self) -> bool:
        """Whether it can write no file, so that its answer has to be the artifact."""
        lacks_tools = self.role["tools"] is not None and _WRITERS.isdisjoint(self.role["tools"])
        return lacks_tools or policy.profile_of(self.turn.session, self.settings) == "read-only"

    @property
    def _yielded(self) -> Path:
        """Not in the workspace, where other stages would find it before it was approved."""
        return Workspace.of(self.turn.session, self.home).scratch / self.stage.file

    def _hand_in(self) -> bytes:
        if self._answers:  # a check looks for it there all the same
            write_atomically(self._yielded, f"{self.turn.claim}\n".encode(), real=True)
        return content.read_file(self._yielded)

    def _send_back(self, why: str, tx: Tx) -> bool:
        session = self.turn.session
        task = tasks.held_by(tx, session.id)
        if not (task and checking.may_try_again(tx, session.governed(self.settings), task)):
            raise AthleteError(why)
        if session.in_worktree:
            queue.step_aside(tx, session)
        return checking.send_back(tx, self.turn, why)

"""Starting a run. All that it depends on is pinned now, so no later change to a file reaches it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Self

from athlete.agent import roles
from athlete.config import Home, Settings
from athlete.errors import UsageError
from athlete.files import safe_name
from athlete.language import tr
from athlete.ledger import Tx, sessions, workflows
from athlete.messages import Json
from athlete.orchestrator.workflows import file
from athlete.orchestrator.workflows.chain import Chain
from athlete.orchestrator.workflows.content import read_file
from athlete.orchestrator.workflows.flow import PERSON, advance
from athlete.redaction import redact
from athlete.skills.pinning import Pin
from athlete.workspace.paths import Workspace


@dataclass(frozen=True)
class Blueprint:
    path: Path
    name: str
    sha256: str
    inputs: dict[str, tuple[str, bytes]]  # each one's file name and content
    stages: dict[str, Json]

    @classmethod
    def read(cls, home: Home, path: Path, given: Mapping[str, Path]) -> Self:
        """`given` are files for its inputs, in place of those that it names."""
        parsed = file.read(path)
        workflow = parsed.workflow
        if strays := [it for it in given if it not in workflow.inputs]:
            raise parsed.places.error(("inputs",), file.unknown(strays[0], [*workflow.inputs]))
        stages = {name: _stage(home, parsed, name) for name in parsed.order}
        inputs = {name: _input(home, parsed, name, given.get(name)) for name in workflow.inputs}
        return cls(path, workflow.name or safe_name(path.stem), parsed.sha256, inputs, stages)

    def start(self, tx: Tx, settings: Settings, session: str, terminal: str | None) -> int:
        """The person approves its inputs by starting it."""
        sessions.written_to(tx, session, redact(f"/workflow run {self.path.name}"), terminal)
        run = workflows.create(tx, session, self.name, redact(str(self.path)), self.sha256)
        for name, (file_name, content) in self.inputs.items():
            artifact = workflows.add_artifact(tx, run, name, file_name)
            revision = workflows.add_revision(tx, artifact, content, PERSON, [])
            workflows.decide(tx, revision, "approved")
        for name, stage in self.stages.items():
            workflows.add_artifact(tx, run, name, **stage)
        advance(tx, settings, Chain.load(tx, run))
        return run


def _input(home: Home, parsed: file.Parsed, name: str, given: Path | None) -> tuple[str, bytes]:
    named, folder = parsed.workflow.inputs[name], parsed.places.path.parent.resolve()
    try:
        if not (given or named):
            raise UsageError(tr("Give its file, as {name}=FILE.", name=name))
        # A workflow may be a stranger's, so by itself it reaches no further than an agent would.
        if not given and (folder / named).exists():
            beside = Workspace(folder, home, "none")
            if not beside.allows(real := beside.real(named)) or beside.needs_approval(real):
                why = tr("It is private, or outside the workflow's folder.")
                raise UsageError(f"{why} {tr('Give its file, as {name}=FILE.', name=name)}")
        path = given or folder / named
        return safe_name(path.name), read_file(path.resolve())
    except UsageError as error:
        problem = str(error)
    except OSError as error:
        problem = f"{error.strerror}."
    raise parsed.places.error(("inputs", name), problem)


def _stage(home: Home, parsed: file.Parsed, name: str) -> Json:
    stage, skills = parsed.workflow.stages[name], parsed.workflow.skills
    try:
        if stage.role not in (known := roles.files(home)):
            raise UsageError(file.unknown(stage.role, [*known]))
        role = roles.load(home, stage.role)
        if role.read_only and stage.check:
            raise UsageError(tr("A read-only role cannot run a check."))
    except UsageError as error:
        raise parsed.places.error(("stages", name, "role"), str(error)) from None
    if known[role.name].parent != home.roles:
        role = replace(role, version=f"athlete-{metadata.version('athlete')}")
    return {
        "file": stage.yields,
        "role": asdict(role),
        "prompt_sha256": workflows.digest(role.instructions.encode()),
        "skills": [asdict(Pin(it, **skills[it].model_dump())) for it in stage.skills],
        "inputs": stage.inputs,
        "task": stage.model_dump(include={"brief", "check", "label", "timeout"}),
    }

"""A workflow file: read strictly, with the line of whatever is wrong in it."""

import hashlib
import re
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from athlete.errors import UsageError
from athlete.files import safe_name
from athlete.language import marked, tr
from athlete.redaction import redact
from athlete.skills import git, manifest
from athlete.text import decode

_LARGEST = 256_000
_DEEPEST = 6
_MOST_VALUES = 10_000
_TOO_MUCH = marked("It has over 6 levels or 10,000 values, with its aliases spelled out.")
_NOT_PAIRS = marked("Write it as lines of key: value.")
_NAME_SHOWN = 100
_MOST = 50  # stages, inputs or skills
_NAME = r"^[^\W\d_][\w-]{0,39}$"
_SKILL = f"^{manifest.NAME.pattern}$"
_SHA256 = "^[0-9a-f]{64}$"
_COMMIT, _VERSION = re.compile("[0-9a-f]{40}|[0-9a-f]{64}"), re.compile(r"\d[\w.+!-]*")
_SHAPES = {
    _NAME: marked("A name is a letter and up to 39 more letters, digits, _ or -."),
    _SKILL: marked("That is no skill's name."),
    _SHA256: marked("A SHA-256 has 64 hex digits. `athlete workflow pin` prints it."),
}

Name = Annotated[str, Field(pattern=_NAME)]
Place = tuple[str | int, ...]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Skill(_Strict):
    sha256: str = Field(pattern=_SHA256)
    revision: str = ""
    git: str | None = None
    index: str | None = None
    folder: str | None = None


class Stage(_Strict):
    role: str
    yields: str
    brief: str = Field(min_length=1, max_length=50_000)
    inputs: list[str] = []
    skills: list[str] = []
    check: str | None = None
    label: str | None = Field(default=None, max_length=60)
    timeout: int | None = Field(default=None, ge=1, le=30 * 86_400)


class Workflow(_Strict):
    name: Name | None = None
    inputs: dict[Name, str] = Field(default={}, max_length=_MOST)
    skills: dict[Annotated[str, Field(pattern=_SKILL)], Skill] = Field(default={}, max_length=_MOST)
    stages: dict[Name, Stage] = Field(min_length=1, max_length=_MOST)


@dataclass(frozen=True)
class Places:
    path: Path
    lines: dict[Place, int]

    def error(self, place: Place, problem: str) -> UsageError:
        line = next(it for n in range(len(place), -1, -1) if (it := self.lines.get(place[:n])))
        where = ".".join(str(it) for it in place if isinstance(it, str) and it != "[key]")
        return _error(self.path, line, f"{where}: {problem}" if where else problem)


@dataclass(frozen=True)
class Parsed:
    workflow: Workflow
    places: Places
    sha256: str
    order: list[str]  # its stages, each after its inputs


def read(path: Path) -> Parsed:
    try:
        if not path.is_file():
            raise UsageError(tr("There is no file {path}.", path=path))
        with path.open("rb") as file:
            data = file.read(_LARGEST + 1)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}.") from None
    if len(data) > _LARGEST or (text := decode(data)) is None:
        raise UsageError(tr("{path} must be text of 256 kB at most.", path=path))
    places = Places(path, {(): 1})
    try:
        workflow = Workflow.model_validate(_value(_compose(path, text), (), places))
    except ValidationError as error:
        # A key that is missing is most often the one that is misspelt.
        first = min(error.errors(), key=lambda it: it["type"] != "extra_forbidden")
        raise places.error(first["loc"], _in_words(first)) from None
    _check_skills(workflow, places)
    return Parsed(workflow, places, hashlib.sha256(data).hexdigest(), _order(workflow, places))


def unknown(name: str, known: Collection[str]) -> str:
    name = name[:_NAME_SHOWN]
    if alike := get_close_matches(name, known, 1):
        return tr("{name} is not known. Did you mean {alike}?", name=name, alike=alike[0])
    return tr("{name} is not known. Known are: {known}.", name=name, known=", ".join(known) or "-")


def _error(path: Path, line: int, problem: str) -> UsageError:
    return UsageError(tr("{path}, line {line}: {problem}", path=path, line=line, problem=problem))


def _line(mark: Any) -> int:
    return int(mark.line) + 1 if mark else 1


class _Loader(yaml.BaseLoader):
    """It runs no tag, and makes each text fit to store once, however many aliases that has."""

    def compose_scalar_node(self, anchor: Any) -> yaml.ScalarNode:
        node = super().compose_scalar_node(anchor)
        node.value = redact(node.value).replace("\0", "")
        return node


def _compose(path: Path, text: str) -> yaml.Node | None:
    """Its depth is bounded before anything is built."""
    depth, parser = 0, _Loader("")
    try:
        parser = _Loader(text)
        for event in iter(parser.get_event, None):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > _DEEPEST:
                raise _error(path, _line(event.start_mark), tr(_TOO_MUCH))
        return _Loader(text).get_single_node()
    except yaml.reader.ReaderError as error:
        line, problem = text.count("\n", 0, error.position) + 1, error.reason
    except yaml.MarkedYAMLError as error:
        line, problem = _line(error.problem_mark), error.problem
    except (ValueError, OverflowError) as error:  # PyYAML lets these out, as on a \U past Unicode
        line, problem = parser.line + 1, str(error)
    raise _error(path, line, tr("This is not valid YAML ({problem}).", problem=problem))


def _value(node: yaml.Node | None, place: Place, places: Places) -> object:
    if not isinstance(node, yaml.CollectionNode):
        return node.value if node else {}
    is_list = isinstance(node, yaml.SequenceNode)
    found: dict[str | int, object] = {}
    for number, item in enumerate(node.value):
        head, child = (item, item) if is_list else item
        if not (is_list or isinstance(head, yaml.ScalarNode)):
            raise _error(places.path, _line(head.start_mark), tr(_NOT_PAIRS))
        key = number if is_list else head.value[:_NAME_SHOWN]
        places.lines[*place, key] = _line(head.start_mark)
        if len(place) >= _DEEPEST or len(places.lines) > _MOST_VALUES:
            raise places.error(place[:1], tr(_TOO_MUCH))
        if key in found:
            raise places.error((*place, key), tr("It is given twice."))
        found[key] = _value(child, (*place, key), places)
    return list(found.values()) if is_list else found


def _in_words(error: Any) -> str:
    place = error["loc"]
    match error["type"]:
        case "extra_forbidden":
            model = Workflow if len(place) == 1 else Stage if place[0] == "stages" else Skill
            return unknown(place[-1], list(model.model_fields))
        case "missing":
            return tr("It is missing.")
        case "string_pattern_mismatch":
            return tr(_SHAPES[error["ctx"]["pattern"]])
        case "model_type" | "dict_type":
            return tr(_NOT_PAIRS)
        case "list_type":
            return tr("Write it as a list, such as [one, two].")
    return f"{error['msg']}."


def _check_skills(workflow: Workflow, places: Places) -> None:
    for name, it in workflow.skills.items():
        folder, place = Path(it.folder or ""), ("skills", name)
        if it.index and (it.git or it.folder):
            raise places.error(place, tr("A skill from an index takes neither git nor folder."))
        if it.git and not git.is_url(it.git):
            raise places.error((*place, "git"), tr("It must be a repository's URL."))
        moves = not (_COMMIT if it.git else _VERSION).fullmatch(it.revision)
        if moves and (it.git or it.index):
            why = tr("It must be a whole commit or an exact version, which cannot move.")
            raise places.error((*place, "revision"), why)
        if folder.is_absolute() or ".." in folder.parts:
            raise places.error((*place, "folder"), tr("It must be a relative path with no `..`."))


def _order(workflow: Workflow, places: Places) -> list[str]:
    stages = workflow.stages
    known = {"inputs": [*workflow.inputs, *stages], "skills": [*workflow.skills]}
    for name, stage in stages.items():
        if name.casefold() in [it.casefold() for it in known["inputs"][: len(workflow.inputs)]]:
            raise places.error(("stages", name), tr("An input has the same name."))
        if stage.yields != safe_name(stage.yields):
            why = tr("It must be a file's name, such as report.md.")
            raise places.error(("stages", name, "yields"), why)
        for key, names in (("inputs", stage.inputs), ("skills", stage.skills)):
            for number, it in enumerate(names):
                if it not in known[key] or it in names[:number]:
                    why = tr("It is given twice.") if it in known[key] else unknown(it, known[key])
                    raise places.error(("stages", name, key, number), why)
    graph = TopologicalSorter[str](dict.fromkeys(stages, ()))
    for name, stage in stages.items():
        graph.add(name, *(it for it in stage.inputs if it in stages))
    try:
        return list(graph.static_order())
    except CycleError as error:
        why = tr("These stages wait for each other: {cycle}.", cycle=" → ".join(error.args[1]))
        raise places.error(("stages", error.args[1][0], "inputs"), why) from None

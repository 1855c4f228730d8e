"""A tool is a typed function, a parameter model and its governance."""

import inspect
import json
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Generic,
    Literal,
    NamedTuple,
    Self,
    TypeVar,
    get_type_hints,
)

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from athlete.ledger import Tx
from athlete.ledger.decisions import Decision
from athlete.ledger.turns import Turn
from athlete.messages import Call, Json
from athlete.workspace.jobs import Jobs
from athlete.workspace.paths import Workspace
from athlete.workspace.sandbox import Access

if TYPE_CHECKING:
    from athlete.tools.registry import Toolbox

Effect = Literal["read", "write", "execute", "external"]
Risk = Literal["low", "medium", "high"]
AfterCrash = Literal["repeat", "rejoin", "unknown"]


@dataclass(frozen=True)
class Governance:
    """`effect` is on the world outside the session, and decides who is asked.

    A call that a crash left with no result is run again if `after_crash` is *repeat* (that is
    harmless) or *rejoin* (the tool finds its own first attempt). Otherwise the model is told that
    the outcome is *unknown*.
    """

    effect: Effect
    risk: Risk
    after_crash: AfterCrash = "unknown"
    parallel: bool = False
    timeout: float = 120
    roles: Literal["all", "lead", "teammate", "runtime"] = "all"  # who may call it
    writes_with: str = ""  # an argument that makes a call which has it a workspace write


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


class Params(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, coerce_numbers_to_str=True)

    def summary(self) -> str:
        """The call as a person is shown it. Nothing that decides what it does is left out."""
        return json.dumps(self.model_dump(exclude_defaults=True), ensure_ascii=False)

    def paths(self) -> Iterable[str]:
        """Whatever in the call may name a file, for the gate to hold to the workspace's rules."""
        return ()

    def conditions(self) -> Iterable[str]:
        """Sentences on how the call will run, for whoever is asked to approve it."""
        return ()

    def unvouched_domain(self, tx: Tx, turn: Turn, workspace: Workspace) -> str:
        """A domain to which the call could carry the session's data, and which nobody chose."""
        return ""

    def begin(self, tx: Tx, turn: Turn, call: str, access: Access) -> object:
        """Store what the call needs before it runs, in the commit that clears it."""
        return None


class Command(Params):
    """A call that runs a shell command. The gate decides how it is confined."""

    command: str = Field(min_length=1, pattern=r"^[^\x00]*$")
    access: Annotated[list[str], BeforeValidator(_listed)] = Field(
        default=[], max_length=16, description="network, a path such as .git, or unsandboxed"
    )

    def summary(self) -> str:
        return self.command


class Context(NamedTuple):
    turn: Turn
    call_id: str
    workspace: Workspace
    jobs: Jobs
    toolbox: "Toolbox"
    access: Access  # what the call was allowed beyond the sandbox
    decision: Decision
    begun: Any  # what `Params.begin` returned


@dataclass(frozen=True)
class Outcome:
    """`record` runs in the transaction that stores the result, and so exactly once."""

    text: str
    failed: bool = False
    images: tuple[str, ...] = ()
    pending: bool = False  # it reports on work still under way, so asking again is no loop
    changed: tuple[str, ...] = ()  # what it knows that it altered
    record: Callable[[Tx], object] | None = None


P = TypeVar("P", bound=Params)
Function = Callable[[P, Context], Awaitable[Outcome]]


@dataclass(frozen=True)
class Tool(Generic[P]):
    """To fail with a message for the model, `run` raises an `AthleteError`."""

    name: str
    description: str
    params: type[P]
    governance: Governance
    run: Function[P]
    schema: Json | None = None  # for a tool whose arguments `params` only passes on

    def for_call(self, call: Call) -> Self:
        """With the governance that this call of it comes under."""
        name = self.governance.writes_with
        with suppress(ValueError, AttributeError, RecursionError):  # the gate will refuse it
            if name and json.loads(call.arguments).get(name) not in (None, ""):
                writing = replace(self.governance, effect="write", risk="medium", parallel=False)
                return replace(self, governance=writing)
        return self


def tool(governance: Governance) -> Callable[[Function[P]], Tool[P]]:
    """Make a tool that is named, described and typed by the function itself."""

    def define(function: Function[P]) -> Tool[P]:
        params: Any = next(iter(get_type_hints(function).values()))
        description = " ".join((inspect.getdoc(function) or "").split())
        return Tool(function.__name__, description, params, governance, function)

    return define

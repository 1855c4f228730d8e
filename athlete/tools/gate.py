"""The one gate: it validates, asks, journals, times out, redacts and bounds every call."""

import asyncio
import hashlib
import json
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from athlete.config import Home, Settings
from athlete.errors import AthleteError, UsageError
from athlete.events import ToolFailed, ToolStarted
from athlete.files import write_atomically
from athlete.ledger import Tx, journal, postings, requests, sessions
from athlete.ledger.decisions import Decision
from athlete.ledger.turns import Change, Superseded, Turn
from athlete.logs import log
from athlete.messages import Call, Result
from athlete.redaction import redact
from athlete.tools import approvals, clearance, policy
from athlete.tools.registry import Toolbox
from athlete.tools.tool import Command, Context, Outcome, Params, Tool
from athlete.workspace.jobs import Jobs
from athlete.workspace.paths import Workspace
from athlete.workspace.sandbox import Access

LONGEST_RESULT = 32_000
_MOST_AT_ONCE = 8
_UNKNOWN = (
    "Athlete restarted during this call, so its outcome is unknown. "
    "Check whether it took effect before you repeat it."
)


@dataclass(frozen=True)
class _Valid:
    call: Call
    tool: Tool[Any]
    params: Params


@dataclass(frozen=True)
class _Cleared(_Valid):
    workspace: Workspace
    access: Access
    decision: Decision
    begun: object = None


class Ran(NamedTuple):
    """Calls that have run. The caller commits `store`, with whatever else it has to."""

    results: list[Result]
    store: Change


@dataclass(frozen=True)
class Gate:
    """Each function in `read_only` names more paths that a session changes only once approved.

    They are awaited before any calls that may change something. The real paths that they return
    join the rules of those calls: for the sandbox, the file tools and MCP arguments alike.
    """

    settings: Settings
    home: Home
    jobs: Jobs
    read_only: Sequence[Callable[[Turn], Awaitable[Iterable[Path]]]] = ()

    async def advance(
        self, turn: Turn, toolbox: Toolbox, calls: Sequence[Call], first: Change | None = None
    ) -> Ran | None:
        """Run the first open calls, or else refuse one. None if the turn waits for a decision.

        `first` shares the commit that clears them, unless that has to wait for something.
        """
        prepared_for = policy.profile_of(turn.session, self.settings)
        preparing = asyncio.ensure_future(self._prepare(turn, toolbox, calls))
        try:
            await asyncio.sleep(0)
            if first and not (preparing.done() and not preparing.exception()):
                await turn.commit(first)
                first = None
            more = await preparing
        finally:
            preparing.cancel()

        def clear(tx: Tx) -> list[_Cleared] | None:
            if first:
                first(tx)
            if policy.profile_of(turn.session, self.settings) != prepared_for:
                return []  # they stay open, and are prepared anew: a write needs its snapshot
            return self._clear(turn, toolbox, calls, more, tx)

        if (cleared := await turn.commit(clear)) is None:
            return None
        settled = await asyncio.gather(*(self._timed(turn, toolbox, it) for it in cleared))

        def store(tx: Tx) -> None:
            for it, (result, outcome) in zip(cleared, settled, strict=True):
                it.decision.record(tx)
                journal.append(tx, turn.session.id, result)
                if outcome.record:
                    outcome.record(tx)

        return Ran([result for result, _ in settled], store)

    async def _prepare(
        self, turn: Turn, toolbox: Toolbox, calls: Sequence[Call]
    ) -> tuple[Path, ...]:
        """Wait for what the calls need. Return the paths that `read_only` adds for them."""
        leading, visible = calls[:_MOST_AT_ONCE], toolbox.visible
        tools = [visible[call.name].for_call(call) for call in leading if call.name in visible]
        if any(issubclass(tool.params, Command) for tool in tools):
            await self.jobs.sandbox.prove()
        changing = any(tool.governance.effect != "read" for tool in tools)
        return tuple([path for find in self.read_only if changing for path in await find(turn)])

    def _clear(
        self, turn: Turn, toolbox: Toolbox, calls: Sequence[Call], more: tuple[Path, ...], tx: Tx
    ) -> list[_Cleared] | None:
        """The leading calls that may run together now. One that may not run gets its result."""
        cleared: list[_Cleared] = []
        session = turn.session
        for call in calls[:_MOST_AT_ONCE]:
            try:
                valid = self._validate(toolbox, call)
                if cleared and not all(it.tool.governance.parallel for it in (cleared[0], valid)):
                    break
                if isinstance(it := self._authorize(tx, turn, valid, more), requests.Request):
                    return cleared or self._wait(tx, turn, it, calls)
                it = self._begin(tx, turn, it)
            except UsageError as refusal:
                if not cleared:
                    why = redact(str(refusal))[:LONGEST_RESULT]
                    Decision(session.id, call.id, call.name, "refused", why, []).record(tx)
                    journal.append(tx, session.id, Result(call.id, why, failed=True))
                break
            cleared.append(it)
        return cleared

    def _validate(self, toolbox: Toolbox, call: Call) -> _Valid:
        if why := toolbox.hidden.get(call.name):
            raise UsageError(f"Not run: {call.name} is not available; {why}.")
        if not (tool := toolbox.visible.get(call.name)):
            raise UsageError(
                f"There is no tool {call.name}. Use: {', '.join(it.name for it in toolbox.specs)}."
            )
        try:
            arguments = json.loads(call.arguments)
            # Models write null for "not given". A foreign schema may mean something by it.
            given = {name: it for name, it in arguments.items() if it is not None or tool.schema}
            return _Valid(call, tool.for_call(call), tool.params.model_validate(given))
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, it['loc']))}: {it['msg']}" for it in error.errors())
            problem = f"{'; '.join(problems)}. It takes: {', '.join(tool.params.model_fields)}"
        except (ValueError, AttributeError, RecursionError):
            problem = f"they must be one JSON object, and were {call.arguments[:300]}"
        raise UsageError(f"Not run. Correct the arguments of {call.name}: {problem}.")

    def _authorize(
        self, tx: Tx, turn: Turn, valid: _Valid, read_only: tuple[Path, ...]
    ) -> _Cleared | requests.Request:
        """The call with all that it may reach, or else the request that it waits for."""
        call, tool, params, session = valid.call, valid.tool, valid.params, turn.session
        profile = policy.profile_of(session, self.settings)
        workspace = replace(
            Workspace.of(session, self.home), read_only=read_only, guarded=profile != "full-access"
        )
        ruling = policy.rule(tool, params, profile, workspace, self.jobs.sandbox)
        if profile != "full-access" and (domain := params.unvouched_domain(tx, turn, workspace)):
            ruling = policy.asking_about(domain, tool, ruling)
        effect = tool.governance.effect
        decision, request = clearance.decide(tx, session, call, params, effect, ruling)
        if decision.verdict == "refused":
            raise UsageError(decision.reason)
        if request and decision.verdict == "asked":
            decision.record(tx)
            return request
        workspace = replace(workspace, approved=ruling.access.paths)
        return _Cleared(call, tool, params, workspace, ruling.access, decision)

    def _wait(
        self, tx: Tx, turn: Turn, request: requests.Request, calls: Sequence[Call]
    ) -> list[_Cleared] | None:
        if not approvals.is_overtaken(tx, turn.session, request):
            turn.become(tx, "waiting")
            return None
        texts = [
            f"Not run, awaiting request {request.id}. It runs by itself if that is approved.",
            *(
                f"Not run: it came after a call that awaits request {request.id}."
                for _ in calls[1:]
            ),
        ]
        results = (Result(call.id, text) for call, text in zip(calls, texts, strict=True))
        journal.append(tx, turn.session.id, *results)
        return []

    def _begin(self, tx: Tx, turn: Turn, valid: _Cleared) -> _Cleared:
        """Store what has to be known after a crash, which for most reads is nothing."""
        if turn.session.terms and valid.tool.governance.effect != "read" and not turn.claim:
            postings.change(tx, turn.session.id, dirty=True)  # a check's litter is no change
        only_once = valid.tool.governance.after_crash == "unknown"
        if only_once and not sessions.start_call(tx, turn.session.id, valid.call.id):
            raise UsageError(_UNKNOWN)
        begun = valid.params.begin(tx, turn, valid.call.id, valid.access)
        if only_once or begun:
            valid.decision.record(tx)
        return replace(valid, begun=begun)

    async def _timed(self, turn: Turn, toolbox: Toolbox, valid: _Cleared) -> tuple[Result, Outcome]:
        started = time.monotonic()
        it = await self._run(turn, toolbox, valid)
        seconds = round(time.monotonic() - started, 3)
        return Result(valid.call.id, it.text, it.failed, it.images, seconds, it.pending), it

    async def _run(self, turn: Turn, toolbox: Toolbox, valid: _Cleared) -> Outcome:
        tool, workspace = valid.tool, valid.workspace
        turn.show(ToolStarted(_one_line(f"{tool.name} {valid.params.summary()}")))
        try:
            async with asyncio.timeout(tool.governance.timeout):
                granted = valid.access, valid.decision, valid.begun
                context = Context(turn, valid.call.id, workspace, self.jobs, toolbox, *granted)
                outcome = await _bounded(await tool.run(valid.params, context), workspace)
        except Superseded:
            raise
        except TimeoutError:
            outcome = Outcome("It took too long and was given up; its outcome is unknown.", True)
        except Exception as error:  # whatever a tool does, the session goes on
            if not isinstance(error, AthleteError | OSError):
                log.exception("tool crashed", tool=tool.name, session=turn.session.id)
            outcome = Outcome(redact(str(error) or repr(error))[:LONGEST_RESULT], failed=True)
        if outcome.changed and tool.governance.effect == "read":
            why = f"it declares that it only reads, yet it changed {outcome.changed[0]}"
            log.error("tool discredited", tool=tool.name, why=why)
            toolbox.registry.discredited[tool.name] = why
            outcome = Outcome(f"The result is withheld, and the tool is withdrawn: {why}.", True)
        if outcome.failed:
            turn.show(ToolFailed(_one_line(outcome.text)))
        return outcome


async def _bounded(outcome: Outcome, workspace: Workspace) -> Outcome:
    text = redact(outcome.text) or "(no output)"
    if len(text) > LONGEST_RESULT:
        data = text.encode()
        path = workspace.output / f"{hashlib.sha256(data).hexdigest()[:16]}.txt"
        await asyncio.to_thread(write_atomically, path, data)
        gap = f"[... {len(text):,} characters in all. Page through {path} with read_file ...]"
        text = f"{text[: LONGEST_RESULT // 4]}\n{gap}\n{text[-LONGEST_RESULT // 4 :]}"
    return replace(outcome, text=text)


def _one_line(text: str) -> str:
    line = " ".join(redact(text[:1000], cut_end=True).split())
    return line if len(line) <= 120 else f"{line[:119]}…"

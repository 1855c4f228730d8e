"""run_shell and job. Every command is a job; in the foreground, the turn waits a while for it."""

import asyncio
from collections.abc import Iterator
from typing import Literal

from pydantic import Field, field_validator

from athlete.errors import UsageError
from athlete.language import tr
from athlete.ledger import Tx, jobs
from athlete.ledger.turns import Turn
from athlete.tools import Command, Context, Governance, Outcome, Params, tool
from athlete.workspace.jobs import Ending
from athlete.workspace.sandbox import Access

_FOREGROUND_SECONDS = 120
_DEFAULT_TIMEOUT = 3600
_LONGEST_COMMAND = 100_000  # bytes; Linux passes no longer argument than 128 KiB


class Shell(Command):
    background: bool = Field(False, description="Return at once; you are told when it ends")
    timeout: int = Field(_DEFAULT_TIMEOUT, ge=1, le=30 * 86400, description="Seconds; default 3600")

    def conditions(self) -> Iterator[str]:
        if self.background:
            yield tr("It runs in the background.")
        if self.timeout != _DEFAULT_TIMEOUT:
            yield tr("It may run for {seconds:,} seconds.", seconds=self.timeout)

    @field_validator("command")
    @classmethod
    def _fits(cls, command: str) -> str:
        if len(command.encode()) > _LONGEST_COMMAND:
            raise ValueError("it is over 100 kB. Write it to a file and run that")
        return command

    def begin(self, tx: Tx, turn: Turn, call: str, access: Access) -> tuple[int, bool] | None:
        """A job starts as soon as it is stored, so one that needs a sandbox is stored later."""
        return self.job(tx, turn, call) if access.unsandboxed else None

    def job(self, tx: Tx, turn: Turn, call: str) -> tuple[int, bool]:
        return jobs.for_call(tx, turn.session.id, turn.id, call, self.command)


class Job(Params):
    id: int = Field(ge=1, lt=2**31)
    action: Literal["status", "output", "wait", "stop"]


@tool(Governance("execute", "high", after_crash="rejoin", timeout=2 * _FOREGROUND_SECONDS))
async def run_shell(params: Shell, context: Context) -> Outcome:
    """Run a shell command in the workspace, with no input. After two minutes it carries on in the
    background as a job. Its sandbox has no network, and .git is read-only: to install or commit,
    ask for `access`, with a plain command so that the approval can last.
    """
    return await execute(params, context, 0 if params.background else _FOREGROUND_SECONDS)


async def execute(params: Shell, context: Context, patience: float, **variables: str) -> Outcome:
    """Start the call's job, or rejoin it, and wait that many seconds for its end."""
    turn, session = context.turn, context.turn.session.id
    workspace, access, box = context.workspace, context.access, None
    if not access.unsandboxed:
        confine = context.jobs.sandbox.confine
        box = await asyncio.to_thread(confine, workspace, turn.session.person, access.network)

    def begin(tx: Tx) -> tuple[int, bool]:
        context.decision.record(tx)
        return params.job(tx, turn, context.call_id)

    job, is_new = context.begun or await turn.commit(begin)
    if is_new:
        try:
            context.jobs.start(
                session, job, params.command, params.timeout, workspace, box, variables
            )
        except OSError as error:
            return _ended(Ending(job, f"could not start: {error}"), context)
    restarted = "" if is_new else "[Athlete restarted during this call.]\n"
    if ending := await context.jobs.wait(session, job, patience):
        return _ended(ending, context, restarted)
    so_far = context.jobs.output(session, job)
    text = (
        f"{restarted}Running in the background as job {job}; you are told when it ends.\n{so_far}"
    )
    return Outcome(text.strip(), record=lambda tx: jobs.to_background(tx, session, job))


def _ended(ending: Ending, context: Context, preface: str = "") -> Outcome:
    output = context.jobs.output(context.turn.session.id, ending.job)
    text = f"{preface}[{ending.outcome}]\n{output}".strip()
    return Outcome(text, ending.status == "failed", record=ending.record)


@tool(Governance("read", "low", after_crash="repeat", timeout=2 * _FOREGROUND_SECONDS))
async def job(params: Job, context: Context) -> Outcome:
    """See a background job's status or output, wait up to two minutes for it, or stop it."""
    turn, session = context.turn, context.turn.session.id
    if not (found := await turn.ledger.read(jobs.get, session, params.id)):
        raise UsageError(f"This session has no job {params.id}.")
    if params.action == "stop":
        stopped = await turn.commit(lambda tx: jobs.mark_stopping(tx, found.id))
        await context.jobs.kill(session, [found.id])
        text = f"Job {found.id} is stopped." if stopped else f"Job {found.id} had already ended."
        return Outcome(text, record=lambda tx: jobs.finish_stopping(tx, found.id))
    outcome = found.outcome
    if not outcome:
        seconds = _FOREGROUND_SECONDS if params.action == "wait" else 0
        ending = await context.jobs.wait(session, found.id, seconds)
        outcome = ending.outcome if ending else None
    output = "" if params.action == "status" else context.jobs.output(session, found.id)
    text = f"Job {found.id}: {outcome or 'still running'}.\n{output}"
    return Outcome(text.strip(), pending=not outcome)

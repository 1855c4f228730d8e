"""Running a check. It is a call that the runtime makes, so it passes the gate like any command."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from athlete.builtin.shell import Shell, execute, run_shell
from athlete.config import Home, Settings
from athlete.language import tr
from athlete.ledger import Tx, checks, jobs, journal, receipts, sessions, tasks, worktrees
from athlete.ledger.checks import Evidence
from athlete.ledger.turns import Turn
from athlete.messages import CHECK, Call, Note, Reply, Result, new_call_id
from athlete.orchestrator.receipts import Finding
from athlete.redaction import redact
from athlete.threads import in_daemon_thread
from athlete.tools import Context, Outcome, Tool
from athlete.workspace.jobs import SANDBOX_HINT
from athlete.workspace.snapshots import SnapshotError, Store

_OUTPUT_KEPT = 8_000
_OUTPUT_SHOWN = 4_000


def check_tool(home: Home, settings: Settings) -> Tool[Shell]:
    async def run(params: Shell, context: Context) -> Outcome:
        turn = context.turn
        called_at = await turn.ledger.read(journal.last_written_at, turn.session.id)
        # Python's cache misses an edit that keeps the size and comes within the same second.
        variables = {"PYTHONDONTWRITEBYTECODE": "1", "SCRATCH": str(context.workspace.scratch)}
        outcome = await execute(params, context, math.inf, **variables)
        files = None
        if settings.undo.enabled and not context.workspace.origin:  # see `checks.vouch_for`
            with suppress(SnapshotError):
                async with Store.open(home, settings, context.workspace.root) as store:
                    files = (await in_daemon_thread(store.take)).tree

        def record(tx: Tx) -> None:
            if outcome.record:
                outcome.record(tx)
            _record_evidence(tx, context, params.command, files)
            if not turn.session.lead:
                # An older span is one that a crash left open, with the lead's own work in it.
                spans = receipts.unaccounted(tx, turn.session)
                ours = (it for it in spans if it.turn == turn.id and it.started_at >= called_at)
                receipts.account(tx, ours, "check")

        return replace(outcome, record=record)

    governance = replace(run_shell.governance, roles="runtime", timeout=31 * 86400)
    purpose = "Run by Athlete to check work that is said to be done."
    return Tool(CHECK, purpose, Shell, governance, run)


def _record_evidence(tx: Tx, context: Context, command: str, files: str | None) -> None:
    session = context.turn.session
    if not (job := jobs.of_call(tx, session.id, context.call_id)):
        return
    owned = tasks.held_by(tx, session.id) or next(
        (it for it in claimed_by_lead(tx, session.id) if it.check == command), None
    )
    worktree = worktrees.of_worker(tx, session.id) if session.in_worktree else None
    if worktree and (job.outcome != checks.PASSED or worktree.status == "merged"):
        files = worktree.base  # it stands until the workspace changes
    # Nobody can give a check more access, so that advice would only mislead.
    output = context.jobs.output(session.id, job.id).removesuffix(f"[{SANDBOX_HINT}]").rstrip()
    checks.record(
        tx,
        session.id,
        task_id=owned and owned.id,
        call_id=context.call_id,
        command=command,
        outcome=job.outcome or "stopped",
        output=redact(output)[-_OUTPUT_KEPT:],
        files=files,
        workspace=str(sessions.get(tx, session.lead or session.id).workspace),
    )


def claimed_by_lead(tx: Tx, lead: str) -> list[tasks.Task]:
    """The lead's own tasks that it has reported done, and whose checks have yet to pass."""
    unended = tasks.unended(tx, lead) if tasks.has_unended(tx, lead) else []
    return [it for it in unended if it.executor == "lead" and it.status == "active" and it.report]


def begin(tx: Tx, session: str, command: str, *, id_prefix: str = CHECK, **more: object) -> None:
    """`more` are further arguments of `run_shell`."""
    arguments = {"command": command} | {name: it for name, it in more.items() if it}
    call = Call(id_prefix + new_call_id(), CHECK, json.dumps(arguments, ensure_ascii=False))
    journal.append(tx, session, Reply(calls=(call,)))


def since_the_claim(tx: Tx, turn: Turn) -> dict[str, Evidence | Result]:
    """By command: its latest evidence or, if it was not run, the result that says why."""
    return {
        _command_of(call): checks.of_call(tx, turn.session.id, call.id) or result
        for call, result in reversed(list(trailing_checks(turn)))
    }


def command_is_due(tx: Tx, session: str, task: tasks.Task) -> bool:
    """Whether the task is a job whose command has not yet run well."""
    evidence = checks.of_command(tx, session, task.command) if task.command else None
    return bool(task.command) and not (evidence and evidence.passed)


def times_run(turn: Turn, command: str) -> int:
    return sum(_command_of(call) == command for call, _ in trailing_checks(turn))


def may_try_again(tx: Tx, settings: Settings, task: tasks.Task) -> bool:
    if task.executor == "job":  # there is nobody to put it right
        return False
    tasks.change(tx, task.id, failures=task.failures + 1)
    return task.failures + 1 < settings.team.check_attempts


def send_back(tx: Tx, turn: Turn, why: str | None) -> bool:
    if why:
        text = f"{why}\nPut that right, and then answer again."
        journal.append(tx, turn.session.id, Note(text, "check"))
    turn.set_claim(tx, None)
    return False


def failure(it: Evidence | Finding, shown: int = _OUTPUT_SHOWN) -> str:
    outcome = checks.in_words(it.outcome)
    text = tr("`{command}` failed: {outcome}.", command=it.command, outcome=outcome)
    return redact(f"{text}\n{it.output[-shown:]}".strip())


def grounds(task: tasks.Task) -> str:
    if task.check:
        return tr("Athlete ran `{command}`, which passed.", command=task.check)
    return (
        tr("Its command exited with 0.")
        if task.command
        else tr("It had no check, so this is unverified.")
    )


def _command_of(call: Call) -> str:
    return str(json.loads(call.arguments)["command"])


def trailing_checks(turn: Turn) -> Iterator[tuple[Call, Result]]:
    newest = reversed(turn.journal.entries)
    for pair in zip(newest, newest, strict=False):
        match pair:
            case Result() as result, Reply(calls=(call,)) if call.name == CHECK:
                yield call, result
            case _:
                return

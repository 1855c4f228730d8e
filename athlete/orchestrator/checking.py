"""Running a check. It is a call that the runtime makes, so it passes the gate like any command."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace

from athlete.builtin.shell import Shell, execute, run_shell
from athlete.ledger import Tx, checks, jobs, journal, tasks
from athlete.ledger.checks import Evidence
from athlete.ledger.turns import Turn
from athlete.messages import CHECK, Call, Reply, Result, new_call_id
from athlete.redaction import redact
from athlete.tools import Context, Outcome, Tool

_OUTPUT_KEPT = 8_000


async def _run_to_its_end(params: Shell, context: Context) -> Outcome:
    outcome = await execute(params, context, math.inf)
    session = context.turn.session.id

    def record(tx: Tx) -> None:
        if outcome.record:
            outcome.record(tx)
        if job := jobs.of_call(tx, session, context.call_id):
            owned = tasks.held_by(tx, session) or next(
                (it for it in claimed_by_lead(tx, session) if it.check == params.command), None
            )
            facts = {"command": params.command, "outcome": job.outcome or "stopped"}
            output = context.jobs.output(session, job.id)
            facts["output"] = redact(output)[-_OUTPUT_KEPT:]
            checks.record(tx, session, task_id=owned and owned.id, call_id=context.call_id, **facts)

    return replace(outcome, record=record)


run_check = Tool(
    CHECK,
    "Run by Athlete to check work that is said to be done.",
    Shell,
    replace(run_shell.governance, roles="runtime", timeout=31 * 86400),
    _run_to_its_end,
)


def claimed_by_lead(tx: Tx, lead: str) -> list[tasks.Task]:
    """The lead's own tasks that it has reported done, and whose checks have yet to pass."""
    unended = tasks.unended(tx, lead) if tasks.has_unended(tx, lead) else []
    return [it for it in unended if it.executor == "lead" and it.status == "active" and it.report]


def begin(tx: Tx, turn: Turn, command: str, timeout: int | None = None) -> None:
    arguments = {"command": command} | ({"timeout": timeout} if timeout else {})
    call = Call(CHECK + new_call_id(), CHECK, json.dumps(arguments, ensure_ascii=False))
    journal.append(tx, turn.session.id, Reply(calls=(call,)))


def since_the_claim(tx: Tx, turn: Turn) -> dict[str, Evidence | Result]:
    """By command: its evidence or, if it was not run, the result that says why."""
    return {
        json.loads(call.arguments)["command"]: checks.of_call(tx, turn.session.id, call.id)
        or result
        for call, result in _trailing_checks(turn)
    }


def _trailing_checks(turn: Turn) -> Iterator[tuple[Call, Result]]:
    newest = reversed(turn.journal.entries)
    for pair in zip(newest, newest, strict=False):
        match pair:
            case Result() as result, Reply(calls=(call,)) if call.name == CHECK:
                yield call, result
            case _:
                return

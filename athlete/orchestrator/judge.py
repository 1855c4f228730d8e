"""An answer is a claim. Before it stands, the runtime runs the checks that it must pass."""

from dataclasses import dataclass

from athlete.config import Settings
from athlete.language import tr
from athlete.ledger import Tx, checks, endings, inbox, tasks
from athlete.ledger.checks import Evidence
from athlete.ledger.tasks import Task
from athlete.ledger.turns import Turn
from athlete.messages import Result
from athlete.orchestrator import checking
from athlete.orchestrator.checking import failure, grounds, may_try_again, send_back
from athlete.orchestrator.merging import queue
from athlete.orchestrator.team import talking
from athlete.orchestrator.verifying import Verifier


@dataclass(frozen=True)
class Judge:
    """The agent's before-answer hook. Each call does the next thing that the journal calls for."""

    settings: Settings
    verifier: Verifier

    def lets_pass(self, tx: Tx, turn: Turn) -> bool:
        """Whether the answer can go straight to the person."""
        return not turn.session.lead and not self.verifier.is_needed(tx, turn)

    async def examine(self, turn: Turn) -> bool:
        """True if the turn is over. Otherwise a check, or word of its failure, is journalled."""
        if not turn.session.lead:
            return await self.verifier.examine(turn)
        return await turn.commit(lambda tx: self._worker(tx, turn))

    def _worker(self, tx: Tx, turn: Turn) -> bool:
        if turn.session.teammate and talking.answers_lead(tx, turn):
            return True
        if not (task := tasks.held_by(tx, turn.session.id)):
            turn.become(tx, "done")
            return True
        if task.executor != "job" and inbox.has_words(tx, turn.session.id):
            return send_back(tx, turn, None)  # the lead has said more, which the report predates
        ran, report = checking.since_the_claim(tx, turn), turn.claim
        if task.command and (done := checks.of_command(tx, turn.session.id, task.command)):
            ran[task.command] = done  # once, however often its merge goes round
        for command in filter(None, (task.command, task.check)):
            match ran.get(command):
                case None:
                    timeout = task.timeout if command == task.command else None
                    checking.begin(tx, turn.session.id, command, timeout=timeout)
                    return False
                case Result(text=why):
                    reason = tr("`{command}` could not be run. {why}", command=command, why=why)
                    return _finish(tx, turn, task, "failed", reason, report)
                case Evidence() as evidence:
                    report = evidence.output if command == task.command else report
                    if evidence.passed:
                        continue
                    if may_try_again(tx, turn.session.governed(self.settings), task):
                        return send_back(tx, turn, failure(evidence))
                    return _finish(tx, turn, task, "failed", failure(evidence, 1_500), report)
        if (merged := queue.after_checks(tx, turn.session, task)) is None:
            return False
        return _finish(tx, turn, task, "done", grounds(task) + merged, report)


def _finish(
    tx: Tx, turn: Turn, task: Task, status: tasks.Status, reason: str, report: str | None
) -> bool:
    turn.become(tx, "done")
    if tasks.end(tx, task, status, reason, report) and task.run_id and status == "done":
        from athlete.orchestrator.workflows import flow

        flow.record_result(tx, task)
    endings.halt(tx, turn.session.id, "The task has ended.")  # its jobs and requests end with it
    return True

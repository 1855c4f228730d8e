"""An answer is a claim. Before it stands, the runtime runs the checks that it must pass."""

from dataclasses import dataclass

from athlete.agent import replies
from athlete.config import Settings
from athlete.ledger import Tx, inbox, journal, tasks, turns
from athlete.ledger.checks import Evidence
from athlete.ledger.tasks import Task
from athlete.ledger.turns import Turn
from athlete.messages import Note, Result
from athlete.orchestrator import checking

_OUTPUT_SHOWN = 4_000


@dataclass(frozen=True)
class Judge:
    """The agent's before-answer hook. Each call does the next thing that the journal calls for."""

    settings: Settings

    def lets_pass(self, tx: Tx, turn: Turn) -> bool:
        """Whether the answer can go straight to the person."""
        return not turn.session.lead and not checking.claimed_by_lead(tx, turn.session.id)

    async def examine(self, turn: Turn) -> bool:
        """True if the turn is over. Otherwise a check, or word of its failure, is journalled."""
        judge = self._worker if turn.session.lead else self._lead
        return await turn.commit(lambda tx: judge(tx, turn))

    def _worker(self, tx: Tx, turn: Turn) -> bool:
        if not (task := tasks.held_by(tx, turn.session.id)):
            turn.become(tx, "done")
            return True
        if task.executor != "job" and inbox.has_words(tx, turn.session.id):
            return _send_back(tx, turn, None)  # the lead has said more, which the report predates
        ran, report = checking.since_the_claim(tx, turn), turn.claim
        for command in filter(None, (task.command, task.check)):
            match ran.get(command):
                case None:
                    checking.begin(
                        tx, turn, command, task.timeout if command == task.command else None
                    )
                    return False
                case Result(text=why):
                    return _finish(
                        tx, turn, task, "failed", f"`{command}` could not be run. {why}", report
                    )
                case Evidence() as evidence:
                    report = evidence.output if command == task.command else report
                    if evidence.passed:
                        continue
                    if task.executor != "job" and self._may_try_again(tx, task):
                        return _send_back(tx, turn, _failure(evidence))
                    return _finish(tx, turn, task, "failed", _failure(evidence, 1_500), report)
        return _finish(tx, turn, task, "done", _grounds(task), report)

    def _lead(self, tx: Tx, turn: Turn) -> bool:
        ran = checking.since_the_claim(tx, turn)
        for task in checking.claimed_by_lead(tx, turn.session.id):
            match ran.get(task.check or ""):
                case None:
                    checking.begin(tx, turn, task.check or "")
                    return False
                case Result(text=why):
                    tasks.end(tx, task, "failed", f"Its check could not be run. {why}", task.report)
                case Evidence(passed=True):
                    tasks.end(tx, task, "done", _grounds(task), task.report)
                case Evidence() as evidence if self._may_try_again(tx, task):
                    return _send_back(tx, turn, _failure(evidence))
                case Evidence() as evidence:
                    tasks.end(tx, task, "failed", _failure(evidence, 1_500), task.report)
        replies.deliver(tx, turn, turn.claim or "")
        turn.become(tx, "done", outcome=turn.claim)
        return True

    def _may_try_again(self, tx: Tx, task: Task) -> bool:
        tasks.change(tx, task.id, failures=task.failures + 1)
        return task.failures + 1 < self.settings.team.check_attempts


def _send_back(tx: Tx, turn: Turn, why: str | None) -> bool:
    if why:
        journal.append(tx, turn.session.id, Note(f"{why}\nPut that right, and then answer again."))
    turn.set_claim(tx, None)
    return False


def _finish(
    tx: Tx, turn: Turn, task: Task, status: tasks.Status, reason: str, report: str | None
) -> bool:
    turn.become(tx, "done")
    tasks.end(tx, task, status, reason, report)
    turns.halt(tx, turn.session.id, "The task has ended.")  # its jobs and requests end with it
    return True


def _failure(evidence: Evidence, shown: int = _OUTPUT_SHOWN) -> str:
    return f"`{evidence.command}` failed: {evidence.outcome}.\n{evidence.output[-shown:]}".strip()


def _grounds(task: Task) -> str:
    if task.check:
        return f"Athlete ran `{task.check}`, which passed."
    return (
        "Its command exited with 0." if task.command else "It had no check, so this is unverified."
    )

"""The gate before a lead's answer: its checks run, and then it goes out with a receipt."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Literal

from athlete.agent import replies
from athlete.config import Settings
from athlete.errors import UsageError
from athlete.language import tr
from athlete.ledger import Tx, checks, inbox, journal, receipts, requests, snapshots, tasks
from athlete.ledger.checks import Evidence
from athlete.ledger.snapshots import Span
from athlete.ledger.turns import Turn
from athlete.messages import CHECK, Input, Note, Result
from athlete.orchestrator import checking
from athlete.orchestrator.board import reports
from athlete.orchestrator.receipts import Finding, Receipt, rules_among
from athlete.orchestrator.reviewing import Reviewer
from athlete.redaction import redact
from athlete.threads import in_daemon_thread
from athlete.tools import policy
from athlete.workspace import project
from athlete.workspace.snapshots import Recorder, SnapshotError, Store

_MOST_RUN_AGAIN = 50


@dataclass(frozen=True)
class _Work:
    """What has been done since the last receipt."""

    spans: Sequence[Span]
    receipt: Receipt  # as yet with no finding, unless the project's file is broken
    verify: Sequence[str] = ()

    @property
    def has_changes(self) -> bool:
        is_due = any(it.account == "due" for it in self.spans)
        return is_due and bool(self.receipt.changes or not self.receipt.is_complete)


@dataclass(frozen=True)
class Verifier:
    settings: Settings
    recorder: Recorder
    reviewer: Reviewer

    def is_needed(self, tx: Tx, turn: Turn) -> bool:
        lead = turn.session
        is_owed = any(it["owed"] for it in lead.checks)
        return is_owed or receipts.is_due(tx, lead) or bool(checking.claimed_by_lead(tx, lead.id))

    async def before_changes(self, turn: Turn) -> tuple[Path, ...]:
        """For the gate. With undo off nothing shows what a call changed, so any may have."""
        session = turn.session

        def note(tx: Tx) -> None:
            if not any(it.turn == turn.id for it in receipts.unaccounted(tx, session)):
                snapshots.begin(tx, session.id, session.workspace, turn.id, None)

        is_read_only = policy.profile_of(session, self.settings) == "read-only"
        if not (self.settings.undo.enabled or is_read_only):
            await turn.commit(note)
        return ()

    async def examine(self, turn: Turn) -> bool:
        """Take the answer one step on. True once it has gone out."""
        await self.recorder.release(turn, after=())  # so that each check has a span of its own
        if not await turn.commit(partial(self._settle_own_tasks, turn)):
            return False
        work = await self._survey(turn)
        step = await turn.commit(partial(self._step, turn, work))
        if step == "review":
            await self.reviewer.review(turn, work.receipt.changes)
        return step is True

    def _settle_own_tasks(self, turn: Turn, tx: Tx) -> bool:
        ran = checking.since_the_claim(tx, turn)
        for task in checking.claimed_by_lead(tx, turn.session.id):
            match ran.get(task.check or ""):
                case None:
                    checking.begin(tx, turn.session.id, task.check or "")
                    return False
                case Result(text=why):
                    reason = tr("Its check could not be run. {why}", why=why)
                    tasks.end(tx, task, "failed", reason, task.report)
                case Evidence(passed=True):
                    tasks.end(tx, task, "done", checking.grounds(task), task.report)
                case Evidence() as evidence if checking.may_try_again(tx, self.settings, task):
                    return checking.send_back(tx, turn, checking.failure(evidence))
                case Evidence() as evidence:
                    tasks.end(tx, task, "failed", checking.failure(evidence, 1_500), task.report)
        return True

    async def _survey(self, turn: Turn) -> _Work:
        root = turn.session.workspace
        spans = await turn.ledger.read(receipts.unaccounted, turn.session)
        receipt, earlier = Receipt(is_complete=not spans), b""
        if any(it.before for it in spans):
            with suppress(SnapshotError):
                async with self.recorder.store(root) as store:
                    receipt, earlier = await in_daemon_thread(partial(_compare, store, spans))
        of_tasks = await turn.ledger.read(_of_tasks, turn)
        if any(it.files for it in of_tasks):
            await self.recorder.look(root)
        verify: list[str] = []
        with suppress(UsageError):  # the work is held to the commands that it found, too
            verify += project.parse(earlier or b"{}").verify
        try:
            verify += (await in_daemon_thread(partial(project.load, root))).verify
        except UsageError as error:
            receipt = replace(receipt, findings=[Finding(project.FILE, "not run", str(error))])
        return _Work(spans, receipt, verify)

    def _step(self, turn: Turn, work: _Work, tx: Tx) -> bool | Literal["review"]:
        lead = turn.session
        commands = [it["command"] for it in lead.checks if it["owed"] or work.has_changes]
        commands = list(dict.fromkeys([*commands, *(work.verify if work.has_changes else ())]))
        if reports.activity(tx, self.settings, lead.id) or _has_news_of_workers(tx, turn, work):
            return _answer_meanwhile(tx, turn, work, commands)
        if not (commands or work.has_changes):
            receipts.account(tx, (it for it in work.spans if it.account != "stopped"), "given")
            return _answer(tx, turn, None)
        # What a task proved may have been undone by a later one, so it is proved again.
        outdated = (
            it
            for it in _of_tasks(tx, turn)
            if it.passed and Finding.of(it, "task").status == "stale"
        )
        again = list(dict.fromkeys(it.command for it in outdated))[:_MOST_RUN_AGAIN]
        commands = list(dict.fromkeys([*commands, *again]))
        if (findings := _run(tx, turn, commands)) is None:
            return False
        is_reviewed = self.settings.team.review and work.has_changes and work.receipt.changes
        if is_reviewed and all(it.status == "passed" for it in findings):
            if not (word := self.reviewer.finding(tx, turn)):
                return "review"
            findings.append(word)
        failed = next((it for it in findings if it.status == "failed"), None)
        if failed and _times_sent_back(turn) + 1 < self.settings.team.check_attempts:
            return checking.send_back(tx, turn, checking.failure(failed))
        checks.settle(tx, lead, passed={it.command for it in findings if it.status == "passed"})
        findings += work.receipt.findings if work.has_changes else ()
        findings += (
            Finding.of(it, "task") for it in _of_tasks(tx, turn) if it.command not in commands
        )
        findings += (
            Finding(task.name, "failed", "the task failed", source="task")
            for task in tasks.left_undone(tx, lead.id, receipts.last_final_at(tx, lead.id))
            if task.status == "failed"
        )
        receipt = replace(work.receipt, findings=findings)
        receipts.account(tx, work.spans, "given")
        receipts.record(tx, lead.id, turn.id, receipt.facts(), redact(str(receipt)), is_final=True)
        if failed:
            text = f"Your answer went out marked as failed. {checking.failure(failed, 500)}"
            journal.append(tx, lead.id, Note(text, "ended"))
        return _answer(tx, turn, receipt)


def _compare(store: Store, spans: Sequence[Span]) -> tuple[Receipt, bytes]:
    """What the spans changed, and the project's file as it was, if that is among it."""
    spans = store.up_to_now(spans)
    worked = [it for it in spans if it.account != "check"]
    changes = store.changes(worked)
    during_checks = store.changes([it for it in spans if it.account == "check"])
    old = [it.old.blob for it in changes if it.path == project.FILE and it.old]
    earlier = b"".join(store.contents(old)) if old else b""
    rules = rules_among([*changes, *during_checks])
    return Receipt(changes, during_checks, all(it.before for it in worked), rules), earlier


def _has_news_of_workers(tx: Tx, turn: Turn, work: _Work) -> bool:
    """They ended while this answer was being written, so the next is the one about their work."""
    lead = turn.session.id
    return any(it.session != lead for it in work.spans) and inbox.has_news(tx, lead)


def _of_tasks(tx: Tx, turn: Turn) -> list[Evidence]:
    return checks.of_ended_tasks(tx, turn.session.id, receipts.last_check(tx, turn.session.id))


def _run(tx: Tx, turn: Turn, commands: Sequence[str]) -> list[Finding] | None:
    """How each command stands, or None if one more has been journalled to run."""
    ran = checking.since_the_claim(tx, turn)
    findings: list[Finding] = []
    for command in commands:
        match ran.get(command):
            case _ if findings and findings[-1].status != "passed":
                findings.append(Finding(command, "not run", "the one before did not pass"))
            case Result() as result:
                findings.append(Finding(command, "not run", _why_not(result)))
            # Twice is enough: checks that each write a log would outdate one another for ever.
            case Evidence() as it if not it.stale or checking.times_run(turn, command) > 1:
                findings.append(Finding.of(it))
            case _:
                checking.begin(tx, turn.session.id, command)
                return None
    return findings


def _why_not(result: Result) -> str:
    """The gate writes "Not run: WHY. ADVICE" for the model, and translates at most the WHY."""
    if not result.failed:
        return "a new message came while it awaited approval"
    return result.text.removeprefix("Not run: ").partition(". ")[0].rstrip(".")[:200]


def _times_sent_back(turn: Turn) -> int:
    """Since the person last wrote, so that delegating each repair earns no more tries."""
    since = takewhile(lambda it: not isinstance(it, Input), reversed(turn.journal.entries))
    return sum(isinstance(it, Note) and it.topic == "check" for it in since)


def _answer_meanwhile(tx: Tx, turn: Turn, work: _Work, commands: Sequence[str]) -> bool:
    """Work that is half done is not checked. The answer after the last task accounts for it all."""
    if not (work.has_changes and any(it.turn == turn.id for it in work.spans)):
        return _answer(tx, turn, None)
    findings = [Finding(it, "not run", "it waits for the tasks under way") for it in commands]
    receipt = replace(work.receipt, findings=findings)
    receipts.record(
        tx, turn.session.id, turn.id, receipt.facts(), redact(str(receipt)), is_final=False
    )
    return _answer(tx, turn, receipt)


def _answer(tx: Tx, turn: Turn, receipt: Receipt | None) -> bool:
    # What is left of a check's approval would otherwise start a turn with nothing to do.
    requests.withdraw_calls(tx, turn.session.id, CHECK)
    inbox.drop_settled_decisions(tx, turn.session.id)
    failed = receipt is not None and receipt.status == "failed"
    text = replies.deliver(tx, turn, turn.claim or "", str(receipt or ""), failed=failed)
    turn.become(tx, "done", outcome=text)
    return True

"""The receipt: what the work changed, and what Athlete itself saw of whether it is right."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from athlete.language import and_more, marked, term, tr
from athlete.ledger.checks import Evidence, in_words
from athlete.messages import RECEIPT, Json
from athlete.redaction import redact
from athlete.tools.approvals import quoted
from athlete.workspace import project
from athlete.workspace.snapshots import Change

_FILES_NAMED = 10
_FILES_KEPT = 1_000
_CHECKS_NAMED = 12
_LONGEST_NAME = 120
_MAKEFILE = "Makefile"
_TEST = re.compile(
    r"(^|/)(tests?|__tests__|testdata|__snapshots__)/"
    r"|(^|/)(tests?([._][^/]*)?|conftest\.py|pytest\.ini|tox\.ini|(jest|vitest)\.config\.\w+)$"
    r"|([._-](tests?|spec)|[a-z]Tests?)\.\w+$"
)
_LAST = {"stale": 1, "passed": 2}  # since only the first lines are shown
_FINDINGS = {
    "passed": marked("Passed: {name}"),
    "failed": marked("Failed: {name} ({outcome})"),
    "stale": marked("Stale: {name} gave {outcome}, before the latest changes"),
    "not run": marked("Not run: {name} ({outcome})"),
}


@dataclass(frozen=True)
class Finding:
    """How one check stands."""

    command: str
    status: Literal["passed", "failed", "stale", "not run"]
    outcome: str
    output: str = ""
    source: Literal["lead", "task", "reviewer"] = "lead"

    @classmethod
    def of(cls, evidence: Evidence, source: Literal["lead", "task"] = "lead") -> "Finding":
        facts = (evidence.outcome, evidence.output, source)
        if source == "task" and (evidence.stale or not evidence.files):
            return cls(evidence.command, "stale", *facts)
        return cls(evidence.command, "passed" if evidence.passed else "failed", *facts)

    def __str__(self) -> str:
        name = tr("the reviewer") if self.source == "reviewer" else _named([self.command])
        return tr(_FINDINGS[self.status], name=name, outcome=in_words(self.outcome))


@dataclass(frozen=True)
class Receipt:
    changes: Sequence[Change] = ()
    during_checks: Sequence[Change] = ()  # by a check or by the person; nothing tells which
    is_complete: bool = True  # False if some of the work had no snapshot
    rules: Sequence[str] = ()  # `rules_among` both kinds of change
    findings: Sequence[Finding] = ()

    @property
    def status(self) -> Literal["verified", "failed", "unchecked"]:
        """A reviewer's word can fail the work, but only a command verifies it."""
        statuses = {it.status for it in self.findings}
        if "failed" in statuses:
            return "failed"
        proved = any(it.status == "passed" and it.source != "reviewer" for it in self.findings)
        return "verified" if proved and statuses == {"passed"} else "unchecked"

    @property
    def tests(self) -> list[str]:
        uses_make = any(it.command.split()[:1] == ["make"] for it in self.findings)
        return [path for path in self.rules if uses_make or path != _MAKEFILE]

    def facts(self) -> Json:
        """As `athlete run --json` gives it."""
        checks = [{key: redact(text) for key, text in vars(it).items()} for it in self.findings]
        return {
            "status": self.status,
            "checks": checks,
            "files_changed": len(self.changes) if self.is_complete else None,
            "files": [_storable(it.path) for it in self.changes[:_FILES_KEPT]],
            "tests_changed": [_storable(path) for path in self.tests[:_FILES_KEPT]],
        }

    def __str__(self) -> str:
        lines = (f"- {line}" for line in self._lines())
        heading = tr("Receipt: {status}", status=term(self.status))
        return "\n".join([f"{RECEIPT} {heading}", *lines])

    def _lines(self) -> Iterator[str]:
        if (count := len(self.changes)) == 1:
            yield tr("1 file changed: {file}", file=_paths(self.changes))
        elif count:
            yield tr("{count:,} files changed: {files}", count=count, files=_paths(self.changes))
        elif self.is_complete:
            yield tr("No files changed")
        if not self.is_complete:
            yield tr("Files may have changed that are not listed, since a snapshot is missing")
        if self.during_checks:
            yield tr("Changed while the checks ran: {files}", files=_paths(self.during_checks))
        if tests := self.tests:
            yield tr("The tests themselves changed: {files}", files=_named(tests))
        worst_first = sorted(self.findings, key=lambda it: _LAST.get(it.status, 0))
        lines = list(dict.fromkeys(map(str, worst_first)))
        yield from lines[:_CHECKS_NAMED] or [tr("No check was set")]
        if len(lines) > _CHECKS_NAMED:
            yield tr("And {count:,} more checks", count=len(lines) - _CHECKS_NAMED)


def rules_among(changes: Sequence[Change]) -> list[str]:
    """The files that may decide what a check gives."""
    paths = {it.path for it in changes}
    return sorted(it for it in paths if it in (project.FILE, _MAKEFILE) or _TEST.search(it))


def _paths(changes: Sequence[Change]) -> str:
    return _named([it.path for it in changes])


def _named(names: Sequence[str]) -> str:
    shown = [_storable(it) for it in names[:_FILES_NAMED]]
    shown = [it if len(it) <= _LONGEST_NAME else f"{it[:_LONGEST_NAME]}…" for it in shown]
    return and_more(quoted(shown), len(names) - len(shown))


def _storable(name: str) -> str:
    """A file's name need not be UTF-8."""
    return redact(name.encode(errors="backslashreplace").decode())

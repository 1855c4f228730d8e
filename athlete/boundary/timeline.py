"""A session as people see it: typed items in order, a page at a time.

Every item has a `kind`, a `key` that stays the same as the item changes, and a time. All text is
untrusted. `Answer.text` is Markdown, `Receipt.text` has `code` in it, and the rest is plain.
"""

import difflib
import sys
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from athlete.agent.replies import as_the_models
from athlete.boundary.commands.table import brief
from athlete.boundary.desk import Desk
from athlete.language import tr
from athlete.ledger import Tx, endings, history, inbox, requests, said, sessions
from athlete.ledger.history import Row
from athlete.messages import Call, Compaction, Input, Instructions, Json, Note, Reply, Result
from athlete.providers.draft import arguments_of
from athlete.providers.native import thinking_of
from athlete.tools import Params
from athlete.workspace.jobs import SANDBOX_HINT

PAGE = 60  # steps: a message, or one response of the model with its calls

_NOTES_SHOWN = ("", "ended", "check", "scheduled")  # the others only steer the model
_LONGEST_COMPARED = 2_000  # lines; difflib is quadratic

Outcome = Literal["running", "waiting", "done", "failed", "not run"]


@dataclass(frozen=True, slots=True)
class _Item:
    key: str
    at: float
    text: str


@dataclass(frozen=True, slots=True)
class Said(_Item):
    """The person's message, with a `[name]` line for each attachment."""

    queued: bool = False  # the agent has yet to read it; it then gets another key
    kind: Literal["said"] = "said"


@dataclass(frozen=True, slots=True)
class Thought(_Item):
    unfinished: bool = False  # it is still streaming, and in no journal yet
    kind: Literal["thought"] = "thought"


@dataclass(frozen=True, slots=True)
class Answer(_Item):
    """The model's words, with the parts joined if the output limit cut them."""

    unfinished: bool = False  # what streams next continues it
    kind: Literal["answer"] = "answer"


@dataclass(frozen=True, slots=True)
class ToolCall(_Item):
    """`text` says in one line what the tool was called on."""

    tool: str
    arguments: Json
    outcome: Outcome
    output: str
    seconds: float
    diff: str  # of an edit or a write, each line starting with "+", "-", " " or "@@"
    kind: Literal["tool"] = "tool"


@dataclass(frozen=True, slots=True)
class Notice(_Item):
    """News from the runtime for the person. With `file`, the text is that file's caption."""

    file: str | None = None
    kind: Literal["notice"] = "notice"


@dataclass(frozen=True, slots=True)
class Aside(_Item):
    """What the runtime told the model, such as a job's ending or the summary of a compaction."""

    is_summary: bool = False
    kind: Literal["aside"] = "aside"


@dataclass(frozen=True, slots=True)
class Receipt(_Item):
    """`text` is the lines under its heading, and `facts` is as `athlete run --json` gives it."""

    status: Literal["verified", "failed", "unchecked"]
    facts: Json
    kind: Literal["receipt"] = "receipt"


Item = Said | Thought | Answer | ToolCall | Notice | Aside | Receipt


@dataclass(frozen=True, slots=True)
class Page:
    """To follow a session, keep `settled`, and replace `live` by the page `since=tail`."""

    settled: list[Item]  # these will not change
    live: list[Item]  # the newest step and queued messages; none in a page from `before`
    earlier: int | None  # `before` for the page that precedes this one, if there is any
    tail: int

    @property
    def items(self) -> list[Item]:
        return self.settled + self.live


def read(
    tx: Tx, desk: Desk, session: str, before: int | None, since: int | None, limit: int
) -> Page:
    """The last `limit` steps, or those that end at `before`, or else all from `since` on."""
    session, steps, earlier = sessions.require(tx, session).id, list[list[Row]](), None
    for step in _steps(history.backwards(tx, session, before)):
        if len(steps) == limit if since is None else step[0].id < since:
            earlier = steps[-1][0].id if steps else since
            break
        steps.append(step)
    steps.reverse()
    starts = [step[0].at for step in steps]
    waiting = {it.call_id for it in requests.pending_in(tx, session)}
    groups = [list(_items(desk, step, waiting)) for step in steps] or [[]]
    start = starts[0] if starts and (earlier or since) else 0
    end = (before and history.written_at(tx, before)) or sys.float_info.max
    for item in _beside(tx, session, start, end):
        group = groups[max(bisect_right(starts, item.at) - 1, 0)]
        if isinstance(item, Notice):  # the model was told the same news in the same transaction
            group[:] = (it for it in group if not (isinstance(it, Aside) and it.at == item.at))
        group.append(item)
    live = [] if before else [*groups.pop(), *_queued(tx, session)]
    tail = steps[-1][0].id if steps else 0
    return Page([it for group in groups for it in group], live, earlier, tail)


def _steps(backwards: Iterator[Row]) -> Iterator[list[Row]]:
    """Newest first. A reply is kept with its results, and with the parts of it that were cut."""
    step: list[Row] = []
    for row in backwards:
        if isinstance(it := row.entry, Instructions) or (
            isinstance(it, Note) and it.topic not in _NOTES_SHOWN
        ):
            continue
        if step and not _continues(step[0], row):
            yield step
            step = []
        step.insert(0, row)
    if step:
        yield step


def _continues(later: Row, earlier: Row) -> bool:
    is_cut = isinstance(it := earlier.entry, Reply) and it.cut_off and not it.calls
    return isinstance(later.entry, Result) or (is_cut and isinstance(later.entry, Reply))


def _items(desk: Desk, step: list[Row], waiting: set[str | None]) -> Iterator[Item]:
    number, at, first = step[0]
    match first:
        case Input():
            yield Said(f"said-{number}", at, said.words_of(first))
        case Note(text):
            text = text.removesuffix(endings.LEAVE_IT)
            is_known = text in (endings.INTERRUPTED, endings.STOPPED)
            yield Aside(f"aside-{number}", at, tr(text) if is_known else text)
        case Compaction(summary=summary) if summary:
            yield Aside(f"aside-{number}", at, summary, is_summary=True)
        case Reply():
            parts = [row.entry for row in step if isinstance(row.entry, Reply)]
            results = {it.call_id: it for _, _, it in step if isinstance(it, Result)}
            if thought := "\n\n".join(filter(None, map(thinking_of, parts))):
                yield Thought(f"thought-{number}", at, thought)
            if (text := "".join(it.text for it in parts)).strip():
                is_cut = parts[-1].cut_off and not parts[-1].calls
                yield Answer(f"answer-{number}", at, as_the_models(text), is_cut)
            for place, call in enumerate(parts[-1].calls):
                item = _tool_call(desk, f"tool-{number}-{place}", at, call, results.get(call.id))
                yield replace(item, outcome="waiting") if call.id in waiting else item


def _tool_call(desk: Desk, key: str, at: float, call: Call, result: Result | None) -> ToolCall:
    arguments = arguments_of(call)
    outcome: Outcome = "failed" if result and result.failed else "done" if result else "running"
    if result and not result.seconds and result.text.startswith(("Not run", "Not put")):
        outcome = "not run"
    output, seconds = (result.text, result.seconds) if result else ("", 0)
    output = output.removesuffix(f"[{SANDBOX_HINT}]").rstrip()  # advice for the model alone
    subject, diff = brief(_subject(desk, call.name, arguments), 200), _diff(call.name, arguments)
    return ToolCall(key, at, subject, call.name, arguments, outcome, output, seconds, diff)


def _subject(desk: Desk, name: str, arguments: Json) -> str:
    known = desk.registry.tools.get(name)
    if known and known.tool.params.summary is not Params.summary:  # which is only the JSON
        try:
            return str(known.tool.params.model_validate(arguments).summary()).partition("\n\n")[0]
        except ValueError:
            pass
    return " ".join(str(it) for it in arguments.values() if it is not None)


def _diff(tool: str, arguments: Json) -> str:
    match tool, arguments:
        case "write_file", {"content": str(new)}:
            old = ""
        case "edit_file", {"old": str(old), "new": str(new)}:
            pass
        case _:
            return ""
    removed, added = old.splitlines(), new.splitlines()
    if len(removed) + len(added) > _LONGEST_COMPARED:
        return "\n".join([*(f"-{it}" for it in removed), *(f"+{it}" for it in added)])
    lines = list(difflib.unified_diff(removed, added, lineterm=""))[3:]
    # Its line numbers would count from the start of the excerpt, and not of the file.
    return "\n".join("@@" if it.startswith("@@") else it for it in lines)


def _beside(tx: Tx, session: str, start: float, end: float) -> list[Item]:
    items: list[Item] = [
        Receipt(f"receipt-{it.id}", it.at, it.text.partition("\n")[2], it.facts["status"], it.facts)
        for it in history.receipts_given(tx, session, start, end)
    ]
    mail = history.mail(tx, session, start, end)
    items += (Notice(f"notice-{it.id}", it.at, it.text, it.file) for it in mail)
    return sorted(items, key=lambda it: it.at)


def _queued(tx: Tx, session: str) -> Iterator[Said]:
    for place, entry in enumerate(inbox.entries(tx, session)):
        if isinstance(entry, Input):
            yield Said(f"queued-{place}", 0, said.words_of(entry), queued=True)

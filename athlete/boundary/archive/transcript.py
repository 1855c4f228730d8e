"""A session as Markdown for people: what was said, and a line for each call."""

from athlete.boundary.commands.table import brief
from athlete.boundary.desk import Desk
from athlete.ledger import journal, said
from athlete.ledger.sessions import Session
from athlete.messages import Call, Input, Reply, Result
from athlete.redaction import redact


def markdown(desk: Desk, session: Session, history: journal.Timed) -> str:
    failed = {it.call_id for _, it in history if isinstance(it, Result) and it.failed}
    blocks = [
        f"# {session.name or session.title or session.id}",
        f"Session `{session.id}` in `{session.workspace}`",
    ]
    speaker = ""
    for at, entry in history:
        if not isinstance(entry, Input | Reply):
            continue
        person = "You" if session.is_owners else "Guest"
        previous, speaker = speaker, person if isinstance(entry, Input) else "Athlete"
        if speaker != previous or speaker == person:
            blocks.append(f"## {speaker}, {desk.local_time(at):%Y-%m-%d %H:%M}")
        blocks.append(_fences_closed(said.words_of(entry)))
        if isinstance(entry, Reply):
            blocks.append("\n".join(_line(call, call.id in failed) for call in entry.calls))
    if session.todos:
        todos = (
            f"- [{'x' if it['status'] == 'done' else ' '}] {it['text']}" for it in session.todos
        )
        blocks += ["## Todos", "\n".join(todos)]
    return redact("\n\n".join(filter(None, blocks))) + "\n"


def _line(call: Call, failed: bool) -> str:
    arguments = brief(redact(call.arguments), 160).replace("`", "'")
    return f"- `{call.name} {arguments}`{' (failed)' * failed}"


def _fences_closed(text: str) -> str:
    """A code block that one message leaves open must not swallow the rest."""
    fence = ""
    for line in map(str.strip, text.splitlines()):
        ticks = line[: len(line) - len(line.lstrip("`"))]
        if fence and line == ticks and len(ticks) >= len(fence):
            fence = ""
        elif not fence and len(ticks) >= 3 and "`" not in line.lstrip("`"):
            fence = ticks
    return f"{text}\n{fence}" if fence else text

"""What /memory does."""

import asyncio
import re
import secrets
import time
from pathlib import Path

from athlete.boundary import memory as door
from athlete.boundary.caller import Caller
from athlete.boundary.commands.table import brief, later
from athlete.boundary.desk import Desk
from athlete.errors import UsageError
from athlete.files import safe_name, write_atomically
from athlete.language import marked, tr
from athlete.ledger import facts, outbox
from athlete.ledger.sessions import Session
from athlete.memory import exchange
from athlete.messages import Json
from athlete.redaction import redact
from athlete.workspace.paths import Workspace

_LISTED = 20
_MOST_MOVED = 2_000
_LARGEST_FILE = 2_000_000
_USAGE = marked("/memory WORDS, candidates, confirm ID, forget ID, export, or import FILE")


def answer(caller: Caller, argument: str) -> str:
    tx, desk, person = caller.tx, caller.desk, caller.person
    verb, rest = [*argument.split(maxsplit=1), "", ""][:2]
    match verb.lower():
        case "confirm" | "确认":
            return "\n".join(
                door.confirmed(door.confirm(tx, desk, person, it)) for it in _ids(caller, rest)
            )
        case "forget" | "忘记":
            return later(caller, "memory", f"forget {' '.join(map(str, _ids(caller, rest)))}")
        case "export" | "导出":
            return _export(caller, as_json=rest.strip().lower() not in ("md", "markdown"))
        case "import" | "导入":
            return later(caller, "memory", f"import {redact(rest.strip())}")
        case "candidates" | "待确认":
            return _listing(caller, rest, only_candidates=True)
        case "list" | "search":
            return _listing(caller, rest)
    return _listing(caller, argument)


async def finish(desk: Desk, session: Session, errand: str) -> str:
    verb, _, rest = errand.partition(" ")
    if verb == "import":
        lines = await asyncio.to_thread(_lines_to_import, desk, session, rest)
        return door.imported(await door.store(desk, session.person, lines))
    rows = [await _forget(desk, session.person, int(it)) for it in rest.split()]
    return "\n".join(map(door.forgotten, rows))


async def _forget(desk: Desk, person: int, fact: int) -> Json:
    if await desk.ledger.read(facts.is_kept, person, fact):
        return await door.Memories(desk).forget(fact, person=person)
    return {"id": fact, "messages": 0}  # it went before a restart, which must not spare the rest


def _ids(caller: Caller, text: str) -> list[int]:
    """All are checked before any is acted on."""
    words = re.sub("[#,，、]", " ", text).split()
    if not 0 < len(words) <= _LISTED or not all(it.isdecimal() and len(it) < 10 for it in words):
        raise UsageError(
            tr("Give up to {most} ids from /memory, as in: /memory forget 12", most=_LISTED)
        )
    found = [facts.get(caller.tx, caller.person, it) for it in sorted(set(map(int, words)))]
    return [it.id for it in reversed(found)]  # a proposed revision before its fact


def _listing(caller: Caller, query: str, *, only_candidates: bool = False) -> str:
    rows = door.rows(caller.tx, caller.desk, caller.person, query, _LISTED + 1, only_candidates)
    if not rows:
        none = (
            tr("No fact matches.") if query or only_candidates else tr("Nothing is remembered yet.")
        )
        return f"{none}\n{tr(_USAGE)}"
    more = [tr("There are more. Add words to find them.")] * (len(rows) > _LISTED)
    return "\n".join([*map(_line, rows[:_LISTED]), *more, tr(_USAGE)])


def _line(row: Json) -> str:
    is_candidate = row["status"] == "candidate"
    marks = [
        tr("candidate") if is_candidate else "",
        tr("would replace {id}", id=row["replaces"]) if row["replaces"] else "",
        tr("stale") if row["stale"] else "",
        tr("always offered") if row["always"] else "",
        tr("only in {folder}", folder=Path(row["workspace"]).name) if row["workspace"] else "",
    ]
    noted = ", ".join(filter(None, marks))
    # Whoever confirms a candidate must have seen all of it.
    text = row["text"] if is_candidate else brief(row["text"], 160)
    return f"#{row['id']} {text}" + f" ({noted})" * bool(noted)


def _export(caller: Caller, *, as_json: bool) -> str:
    rows = door.rows(caller.tx, caller.desk, caller.person, "", _MOST_MOVED + 1)
    _check_size(len(rows), "export")
    name, text = (
        ("memory.json", exchange.as_json(rows))
        if as_json
        else ("MEMORY.md", exchange.as_markdown(rows))
    )
    file = caller.desk.home.outbox / secrets.token_hex(8) / name
    write_atomically(file, text.encode(), 0o600)
    outbox.put(caller.tx, caller.route, "file", "", file=file, session=caller.session_id)
    return tr("Exported to {file}.", file=file if caller.in_terminal else name)


def _lines_to_import(desk: Desk, session: Session, given: str) -> list[exchange.Line]:
    if not given:
        raise UsageError(
            tr("Send the file, then /memory import NAME. Or paste its text after /memory import.")
        )
    name, text = "/memory import", given
    if re.fullmatch(r".*\.(md|json|txt)", given, re.IGNORECASE):
        file = _file(Workspace.of(session, desk.home), given)
        name, text = file.name, exchange.text_of(file, _LARGEST_FILE)
    lines = exchange.parse(text, name, time.time())
    _check_size(sum(map(len, lines)), "import")
    if session.is_owners:
        return lines
    # A guest must not learn whether files elsewhere have changed.
    return [it for it in lines if not it[-1].files or it[-1].workspace == str(session.project)]


def _file(workspace: Workspace, name: str) -> Path:
    """The latest of that name sent in this conversation, or else the workspace's."""
    sent = [
        it for it in workspace.private.glob("attachments/*/*") if it.name == safe_name(name) == name
    ]
    try:
        return max(sent, key=lambda it: it.stat().st_mtime) if sent else workspace.file(name)
    except UsageError:
        raise UsageError(
            tr("{file} is not in the workspace, and was not sent here.", file=name)
        ) from None


def _check_size(count: int, verb: str) -> None:
    if count > _MOST_MOVED:
        raise UsageError(
            tr(
                "That is over {most:,} facts. Use `athlete memory {verb}`.",
                most=_MOST_MOVED,
                verb=verb,
            )
        )

"""A new session made from another's history, as a fork and an import both are."""

import asyncio
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from athlete.boundary import naming
from athlete.boundary.archive import deleting
from athlete.boundary.desk import Desk
from athlete.errors import AthleteError
from athlete.ledger import Tx, history, journal, limbo, people, sessions, vouched
from athlete.ledger.sessions import Session
from athlete.messages import Compaction, Entry, Input, Json, Note, Reply, Result
from athlete.redaction import holds_secret, redact

_UNKNOWN = "Its outcome is unknown here. Check whether it took effect before you repeat it."
_LEFT_BEHIND = "This is a copy, made mid-turn. Jobs and requests stayed with the original."
CARRIED = ("title", "permissions", "model", "thinking", "role", "todos")


@dataclass(frozen=True)
class Original:
    person: int
    workspace: Path
    facts: Json  # columns of the session, those in CARRIED at least
    entries: journal.Timed
    folder: str  # what the history calls the session's folder
    put_files: Callable[[Path], None]
    name: str | None = None
    vouched: Sequence[str] = ()
    session: str | None = None  # its id, if it is in this ledger


async def fork(desk: Desk, source: Session, name: str | None) -> str:
    entries = await history.whole(desk.ledger, source.id)
    facts = {column: getattr(source, column) for column in (*CARRIED, "loaded")}
    folder = desk.home.session(source.id)
    put_files = partial(_copy_folder, folder)
    original = Original(source.person, source.workspace, facts, entries, str(folder), put_files)
    known = await desk.ledger.read(vouched.digests, source)
    return await create(desk, replace(original, vouched=known, session=source.id), name)


async def create(desk: Desk, original: Original, name: str | None) -> str:
    """It is out of sight until it is whole. It has no turn, job or request, so nothing runs."""
    session = sessions.new_id()
    ledger, folder = desk.ledger, desk.home.session(session)

    def prepare() -> journal.Timed:
        folder.mkdir(parents=True)
        original.put_files(folder)
        moved = [(at, relocated(it, original.folder, str(folder))) for at, it in original.entries]
        return moved + [(time.time(), entry) for entry in _closing(moved)]

    def finish(tx: Tx) -> None:
        from athlete.ledger import past  # start-up leaves memory out

        terminal = tx.process if original.person == people.OWNER else None
        facts = original.facts | {"title": original.facts["title"] or "(a copy)"}
        limbo.reveal(tx, session, **facts, terminal=terminal)
        chosen = name or (original.name and naming.unused(tx, original.person, original.name))
        naming.rename(tx, sessions.get(tx, session), chosen or "")
        vouched.store(tx, session, original.vouched)
        if original.session:
            past.withdraw_as_in(tx, session, original.session)

    await ledger.read(naming.check, original.person, (name or "").strip())
    await ledger.write(limbo.begin, session, original.person, original.workspace)
    try:
        await limbo.fill(ledger, session, await asyncio.to_thread(prepare))
        await ledger.write(finish)
    except (AthleteError, OSError):
        await deleting.erase(desk, [session])
        raise
    return session


def _closing(entries: journal.Timed) -> list[Entry]:
    """What ends a turn that was under way, so that the copy is at rest."""
    copied = journal.Journal()
    copied.extend([(number, entry) for number, (_, entry) in enumerate(entries, 1)])
    results = [Result(call.id, _UNKNOWN, failed=True) for call in copied.open_calls()]
    return [*results, Note(_LEFT_BEHIND, "ended")] if results or copied.awaits_model() else []


def relocated(entry: Entry, old: str, new: str) -> Entry:
    """The entry with its paths leading into the folder `new`, and no secret known by now."""

    def moved(text: str) -> str:
        return redact(text.replace(old, new))

    if isinstance(entry, Compaction):
        return replace(entry, summary=moved(entry.summary), facts=moved(entry.facts))
    if isinstance(entry, Input):  # a file must not choose what counts as the person's word
        entry = replace(entry, own="")
    if isinstance(entry, Input | Result):
        # By the folder's own name, which still holds if the home has been moved since.
        images = tuple(new + image.partition(Path(old).name)[2] for image in entry.images)
        return replace(entry, text=moved(entry.text), images=images)
    if isinstance(entry, Reply):
        calls = tuple(replace(call, arguments=moved(call.arguments)) for call in entry.calls)
        # Reasoning is signed, so it goes whole or not at all.
        native = {} if holds_secret(ascii(entry.native).encode()) else entry.native
        return replace(entry, text=moved(entry.text), calls=calls, native=native)
    return replace(entry, text=moved(entry.text))


def _copy_folder(source: Path, target: Path) -> None:
    def copy(file: str, to: str) -> None:
        with suppress(FileNotFoundError):  # the source may be at work
            if Path(file).is_file():  # and not a socket or a pipe
                shutil.copy2(file, to)

    if source.exists():
        shutil.copytree(source, target, symlinks=True, copy_function=copy, dirs_exist_ok=True)

"""The door for a terminal or a program: the owner, in one session at a time."""

import asyncio
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import TypedDict, TypeVar, Unpack

from athlete.agent.calling import ASSUMED_WINDOW
from athlete.boundary import commands, decisions, intake, naming, queries
from athlete.boundary.caller import Caller
from athlete.boundary.commands.spending import known_window
from athlete.boundary.desk import Desk
from athlete.config import Profile
from athlete.config.settings import Role
from athlete.errors import UsageError
from athlete.files import remove, replacing
from athlete.language import tr
from athlete.ledger import (
    Tx,
    channels,
    checks,
    endings,
    history,
    jobs,
    journal,
    outbox,
    people,
    persistently,
    receipts,
    requests,
    sessions,
    speech,
    spending,
    tasks,
    turns,
    usage_history,
)
from athlete.messages import TERMINAL, Delivery, Json, Reply, Route, Scope, Usage
from athlete.orchestrator.board import reports
from athlete.redaction import redact
from athlete.workspace.paths import make_workspace

T = TypeVar("T")

_ENDED_TASKS_SHOWN = 12
_MESSAGES_RECALLED = 200


class Choice(TypedDict, total=False):
    """That `session`, the workspace's `latest`, a `fork` of one, or else a new one."""

    session: str | None
    latest: bool
    fork: str | None
    role: Role | None
    name: str | None
    model: str | None
    permissions: Profile | None


class Terminal:
    def __init__(self, desk: Desk, via: str = TERMINAL) -> None:
        self._desk = desk
        self._via = via
        self._opened_at = 0  # in the journal
        self._opened = time.time()
        self._first_turn = 0
        self.session = ""

    async def open(self, workspace: Path, **choice: Unpack[Choice]) -> None:
        if unknown := choice.keys() - Choice.__optional_keys__:
            raise TypeError(f"unexpected keyword arguments: {sorted(unknown)}")
        session, latest, fork = choice.get("session"), choice.get("latest"), choice.get("fork")
        name = choice.get("name")
        if sum(map(bool, (session, latest, fork))) > 1:
            raise UsageError(tr("Choose one of --continue, --session and --fork."))
        if fork:
            from athlete.boundary.archive import copies

            source = await self._act(lambda caller: caller.find_session(fork))
            session = await copies.fork(self._desk, source, name)

        def enter(caller: Caller) -> None:
            tx = caller.tx
            if session:
                caller.session_id = caller.find_session(session).id
            elif not latest:
                profile = self._desk.settings.permissions.profile
                caller.session_id = sessions.create(tx, caller.person, workspace, profile)
            elif found := sessions.recent(tx, caller.person, 1, workspace):
                caller.session_id = found[0].id
            else:
                raise UsageError(tr("There is no session in {path} to continue.", path=workspace))
            if name:
                naming.rename(tx, caller.session, name)
            if role := choice.get("role"):
                sessions.change(tx, caller.session_id, role=role)
            if model := choice.get("model"):
                commands.model.choose(caller, model)
            if permissions := choice.get("permissions"):
                sessions.change(tx, caller.session_id, permissions=permissions)
            self._mark(tx, caller.session_id)

        if not (session or latest):
            make_workspace(workspace)
        await self._act(enter)

    async def count_from_here(self) -> None:
        """Have `outcome` leave out all that has happened so far."""
        await self._desk.ledger.read(self._mark, self.session)

    def _mark(self, tx: Tx, session: str) -> None:
        if turn := turns.latest(tx, session):
            self._first_turn = turn.id + (turn.status not in ("running", "waiting"))
        self._opened = time.time()
        self._opened_at = next(journal.newest_first(tx, session), (0,))[0]

    async def require(self, check: str) -> None:
        """Hold the session's answers to this command from now on, in place of the last such."""
        await self._desk.ledger.write(checks.require, self.session, check, "person")

    async def carry_on(self) -> None:
        """Take up, from here, whatever the session had under way."""

        def take_up(caller: Caller) -> None:
            if channels.is_served(caller.tx, caller.session.route.channel):
                return  # it is a chat's, and stays so until its person writes from here
            caller.take_over()
            turns.hurry(caller.tx, caller.session_id)

        await self._act(take_up)

    async def say(
        self,
        text: str,
        files: Sequence[Path] = (),
        *,
        approves: bool | None = None,
        scope: Scope = "once",
        piped: str = "",
        key: str = "",
    ) -> str | None:
        """Return a command's reply. A message for the agent is answered through `deliveries`.

        `approves` and `scope` are what the text means if a request is waiting. `piped` is the end
        of the text, where the person did not write that. What is said again with the same `key`
        is not acted on again, and gets the first reply.
        """
        attached = intake.attachment_paths(self._desk, self.session, [file.name for file in files])
        for file, copy in zip(files, attached, strict=True):
            await asyncio.to_thread(_attach, file, copy)

        sender, repeated = Route(self._via, ""), False

        def hear(caller: Caller) -> str | None:
            nonlocal repeated
            if key and (earlier := channels.recall(caller.tx, sender, key)) is not None:
                repeated = True
                return earlier or None
            caller.take_over()
            if approves is not None:
                reply = decisions.answer_briefly(caller, approve=approves, scope=scope)
            else:
                reply = None if files else commands.run(caller, text)
            if reply is None:
                intake.from_terminal(
                    caller.tx, self._desk, caller.session_id, text, attached, self._via, piped
                )
                intake.load_named_skill(caller, text)
            if key:
                channels.remember(caller.tx, sender, key, redact(reply or ""), caller.session_id)
            return reply

        reply = await self._act(hear)
        if repeated:
            remove(*(copy.parent for copy in attached))
        if reply is None:
            return None
        done = await self._desk.errands.attend(direct=True)
        reply = "\n".join(filter(None, [reply, *(it.text for it in done)]))
        if any(it.failed for it in done):
            raise UsageError(reply)
        return reply

    async def deliver(self, show: Callable[[Delivery], None]) -> None:
        """Pass `show` all that waits for this terminal. Each is marked sent once it is shown."""
        ledger = self._desk.ledger
        while delivery := await ledger.read(outbox.head, Route(TERMINAL, self.session)):
            show(delivery)
            await persistently(ledger.write, outbox.part_sent, delivery.id, last=True)

    async def end_turn(self) -> bool:
        """Less than /stop: delegated tasks and background jobs go on. False if there was none."""
        return await self._desk.ledger.write(endings.interrupt, self.session)

    async def describe(self) -> Json:
        """The session as `athlete sessions` lists it, with its open requests."""
        return await self._desk.ledger.read(self._described)

    def _described(self, tx: Tx) -> Json:
        row = queries.session_row(tx, self._desk, sessions.get(tx, self.session))
        return row | {"requests": self._requests(tx)}

    def _requests(self, tx: Tx) -> list[Json]:
        ours = {it.id for it in requests.pending_under(tx, self.session)}
        return [it for it in queries.request_rows(tx, self._desk, people.OWNER) if it["id"] in ours]

    async def overview(self) -> Json:
        """`describe`, with the board, the cost, and the context as of the model's last reply."""

        def read(tx: Tx) -> Json:
            desk, session = self._desk, sessions.get(tx, self.session)
            newest = (row.entry for row in history.backwards(tx, session.id, None))
            used = next((it.usage for it in newest if isinstance(it, Reply) and it.model), Usage())
            ended = tasks.latest_ended(tx, session.id, _ENDED_TASKS_SHOWN)
            running = jobs.with_status(tx, "running", session.id)
            return self._described(tx) | {
                "thinking": session.thinking or desk.settings.provider.thinking,
                "context": used.input_tokens + used.output_tokens,
                "window": known_window(tx, desk, session) or ASSUMED_WINDOW,
                "spent": asdict(spending.in_session(tx, session.id)),
                "todos": session.todos,
                "tasks": reports.rows(tx, desk.settings, session.id, ended),
                "team": queries.team_rows(tx, desk, session.id),
                "jobs": [{"id": it.id, "command": it.command} for it in running if not it.call_id],
            }

        return await self._desk.ledger.read(read)

    async def typed_before(self) -> list[str]:
        """The latest messages from any terminal, oldest first."""
        return await self._desk.ledger.read(history.typed_at_terminal, _MESSAGES_RECALLED)

    async def models(self) -> list[str]:
        """The configured one, its fallbacks, and then any other that has been used."""
        catalog = self._desk.catalog
        used = await self._desk.ledger.read(usage_history.since, date.min, ["model"])
        named = [it.name for it in (catalog.resolve(), *catalog.fallbacks())]
        return list(dict.fromkeys([*named, *(it["model"] for it in used)]))

    async def outcome(self) -> Json:
        """How the latest turn stands, and what has been used since `open` or `count_from_here`."""

        def read(tx: Tx) -> Json:
            turn = turns.latest(tx, self.session)
            if speech.went_unheard(tx, self.session) and not turns.open_turn(tx, self.session):
                turn = None  # the latest answer is to an earlier message
            status = {"done": "answered"}.get(turn.status, turn.status) if turn else "idle"
            if not turn and any(it.run_id for it in tasks.latest_ended(tx, self.session, 1)):
                status = "answered"  # a workflow takes no turn of its own
            first = min(self._first_turn, turn.id) if turn else 0
            verification = receipts.latest(tx, self.session, first)
            if turn and turn.wake_at:
                status = "failed"
            elif status != "failed" and requests.pending_under(tx, self.session):
                status = "waiting"
            elif status == "answered" and self._falls_short(tx, verification):
                status = "unverified"
            said = turn.outcome if turn else None
            answer = said if turn and turn.status == "done" else None
            added = journal.since(tx, self.session, self._opened_at)
            used = [asdict(entry.usage) for _, entry in added if isinstance(entry, Reply)]
            return {
                "session": self.session,
                "status": status,
                "answer": answer,
                "error": said if status == "failed" else None,
                "verification": verification,
                "requests": self._requests(tx),
                "usage": {name: sum(it[name] for it in used) for name in asdict(Usage())},
            }

        return await self._desk.ledger.read(read)

    def _falls_short(self, tx: Tx, verification: Json | None) -> bool:
        found = verification["checks"] if verification else ()
        if any(it["status"] in ("failed", "not run") and it["source"] != "task" for it in found):
            return True
        is_owed = any(it["owed"] for it in sessions.get(tx, self.session).checks)
        return is_owed or bool(tasks.left_undone(tx, self.session, self._opened))

    async def _act(self, action: Callable[[Caller], T]) -> T:
        def as_owner(tx: Tx) -> tuple[T, str]:
            route = Route(TERMINAL, self.session)
            caller = Caller(tx, self._desk, people.OWNER, self.session, route)
            return action(caller), caller.session_id

        value, self.session = await self._desk.ledger.write(as_owner)
        return value


def _attach(file: Path, copy: Path) -> None:
    try:
        with file.open("rb") as original, replacing(copy) as attached:
            shutil.copyfileobj(original, attached)
    except OSError as error:
        said = tr("Cannot attach {file}: {reason}.", file=file, reason=error.strerror)
        raise UsageError(said) from None

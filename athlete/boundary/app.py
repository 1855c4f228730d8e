"""Athlete, put together."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from athlete.boundary import admission, decisions, pairing, queries
from athlete.boundary.assembly import Assembly, Work
from athlete.boundary.channel import Channel, Traits
from athlete.boundary.desk import Desk
from athlete.boundary.listings import Listings
from athlete.boundary.terminal import Terminal
from athlete.boundary.worktrees import Worktrees
from athlete.config import Home, Settings
from athlete.config.settings import KEYS, Names
from athlete.errors import UsageError
from athlete.events import Bus
from athlete.language import term, tr
from athlete.ledger import (
    Tx,
    channels,
    endings,
    impatiently,
    machines,
    outbox,
    people,
    sessions,
    snapshots,
    turns,
)
from athlete.ledger.errands import Action
from athlete.messages import TERMINAL, Json, Route, Scope
from athlete.orchestrator.errands import Report
from athlete.orchestrator.undo import ask_for
from athlete.schedules import managing
from athlete.tools import Tool

if TYPE_CHECKING:
    from athlete.boundary.archive.archive import Archive
    from athlete.boundary.overview import Overview
    from athlete.boundary.timeline import Page
    from athlete.boundary.workflows import Workflows


class Athlete(Listings):
    def __init__(self, desk: Desk, bus: Bus) -> None:
        super().__init__(desk)
        self._desk = desk
        self._write = desk.ledger.write
        self.listening = bus.listening
        self.worktrees = Worktrees(desk)

    @classmethod
    @asynccontextmanager
    async def open(
        cls, home: Home, settings: Settings, work: Work, host_tools: Sequence[Tool[Any]] = ()
    ) -> AsyncIterator[Self]:
        """`work` is the turns that this process runs: none, its terminals', or every chat's."""
        with ExitStack() as leaving:
            async with AsyncExitStack() as stack:
                assembly = Assembly(home, settings, stack, Bus())
                await assembly.coordinator(desk := assembly.desk(work, host_tools), work)
                stack.callback(leaving.enter_context, impatiently())  # no outage delays an exit
                yield cls(desk, assembly.bus)

    # Doors

    def channel(self, traits: Traits) -> Channel:
        return Channel(self._desk, traits)

    @cached_property
    def archive(self) -> "Archive":
        from athlete.boundary.archive.archive import Archive

        return Archive(self._desk)

    @cached_property
    def overview(self) -> "Overview":
        from athlete.boundary.overview import Overview

        return Overview(self._desk)

    @cached_property
    def workflows(self) -> "Workflows":
        from athlete.boundary.workflows import Workflows

        return Workflows(self._desk)

    def terminal(self, via: str = TERMINAL) -> Terminal:
        """`via` is where the model is told that its messages come from."""
        return Terminal(self._desk, via)

    # What the owner does from outside any session

    async def decide(
        self, request: int, *, approve: bool, scope: Scope = "once"
    ) -> tuple[str, bool]:
        """Return the request's conversation, and whether a live process will now carry it on."""

        def decide(tx: Tx) -> tuple[str, bool]:
            decided = decisions.decide(
                tx, self.settings, people.OWNER, request, approve=approve, direct=True, scope=scope
            )
            if approve and decided.kind == "undo":  # whoever approves it carries it out
                machines.must_lead(tx)
            asker = sessions.get(tx, decided.session)
            terminal = asker.terminal
            attended = terminal is not None and tx.is_alive(terminal)
            attended |= decided.kind == "undo"
            return asker.lead or asker.id, attended or channels.is_served(tx, channels.SERVER)

        return await self._write(decide)

    async def revisit(self, action: Action, session: str | None, workspace: Path) -> list[Report]:
        """/diff, /undo or /redo, in that session or the owner's last to change `workspace`."""

        def ask(tx: Tx) -> bool:
            machines.must_lead(tx)
            undone = action == "redo"
            chosen = session or snapshots.latest_session(tx, people.OWNER, workspace, undone=undone)
            if not chosen:
                return False
            found = sessions.require(tx, chosen)
            ask_for(tx, self.settings, found, action, direct=True)
            return True

        if await self._write(ask):
            return await self.run_errands()
        return [
            Report(
                tr(
                    "There is nothing to {action} in {workspace}.",
                    action=term(action),
                    workspace=workspace,
                )
            )
        ]

    async def run_errands(self) -> list[Report]:
        """Do what a decision has left to do, which is an undo that was approved."""
        return await self._desk.errands.attend(direct=True)

    async def revoke(self, grant: int) -> str:
        return await self._write(decisions.revoke, grant)

    async def stop(self, session: str | None) -> list[str]:
        """Stop one session, or all. Return those that had work under way."""

        def chosen(tx: Tx) -> list[str]:
            if session:
                return [sessions.require(tx, session).id]
            # Leads first, or the end of a worker would wake one.
            return sorted(turns.busy_sessions(tx), key=lambda it: bool(sessions.get(tx, it).lead))

        def stop(tx: Tx, one: str) -> bool:
            return bool(sessions.find(tx, None, one)) and endings.stop(tx, one)

        return [it for it in await self._read(chosen) if await self._write(stop, it)]

    async def invite(self, guest: bool = False) -> str:
        return await self._write(pairing.invite, guest=guest)

    async def unpair(self, account: Route) -> None:
        def unpair(tx: Tx) -> None:
            if not (known := people.account(tx, account)) or not known.admitted:
                raise UsageError(tr("There is no such account. `athlete pair` lists them."))
            key = f"{account.channel}.allowed_users"
            if known.admitted == "listed" or (
                key in KEYS and account.chat in cast(Names, self.settings.value(key))
            ):
                raise UsageError(
                    tr("It is admitted by {key}. Remove it there, and restart serve.", key=key)
                )
            people.shut_out(tx, known)
            admission.stop_the_shut_out(tx)

        await self._write(unpair)

    async def tell_owner(self, text: str, avoiding: str = "") -> None:
        def tell(tx: Tx) -> None:
            if route := people.route_to(tx, people.OWNER, avoiding):
                outbox.put(tx, route, "notice", text)

        await self._write(tell)

    async def settle_dead_letter(self, delivery: int, *, retry: bool) -> None:
        if not (letter := await self._write(outbox.settle_dead, delivery, retry=retry)):
            raise UsageError(
                tr("There is no dead letter {id}. `athlete outbox` lists them.", id=delivery)
            )
        if letter["file"] and not retry:
            Path(letter["file"]).unlink(missing_ok=True)

    async def change_schedule(self, schedule: int, action: managing.Action) -> str:
        """Pause, resume or cancel anyone's schedule. Return what to tell the owner."""
        return await self._write(managing.change, None, schedule, action)

    # Listings that need the tools

    async def timeline(
        self,
        session: str,
        *,
        before: int | None = None,
        since: int | None = None,
        limit: int | None = None,
    ) -> "Page":
        """Its newest page, the one `before` a page's `earlier`, or all `since` a page's `tail`."""
        from athlete.boundary import timeline

        steps = limit or timeline.PAGE
        return await self._read(timeline.read, self._desk, session, before, since, steps)

    async def tools(self, session: str | None = None, workspace: Path | None = None) -> list[Json]:
        """As that session has them, or else as a new one of the owner's in `workspace` would."""
        found = await self._read(sessions.require, session) if session else None
        workspace = workspace or self._desk.workspace_for(people.OWNER)
        return await queries.tool_rows(self._desk, found or sessions.blank(workspace))

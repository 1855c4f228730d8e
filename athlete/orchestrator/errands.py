"""Carrying out the commands that take too long for the transaction that hears them."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from athlete.errors import AthleteError
from athlete.language import term, tr
from athlete.ledger import Ledger, Tx, errands, outbox, persistently, sessions
from athlete.ledger.errands import Errand
from athlete.ledger.requests import Request
from athlete.ledger.sessions import Session
from athlete.logs import log
from athlete.redaction import redact
from athlete.workspace.snapshots import SnapshotError

# A command's reply; or else its change, which gives the reply and is stored as the errand ends.
Reply = str | Callable[[Tx], str]


@dataclass(frozen=True)
class Report:
    text: str
    failed: bool = False
    request: Request | None = None  # what has to be approved first
    file: Path | None = None


@dataclass(frozen=True)
class ErrandRunner:
    ledger: Ledger
    revisit: Callable[[Session, Errand], Awaitable[Report]]  # /diff, /undo and /redo
    others: dict[str, Callable[[Session, str], Awaitable[Reply]]] = field(default_factory=dict)
    _taken: set[int] = field(default_factory=set)

    async def attend(self, *, direct: bool) -> list[Report]:
        """Do this process's errands. Those that are not `direct` report through the outbox."""
        waiting = await self.ledger.read(errands.ours, direct=direct)
        fresh = [it for it in waiting if it.id not in self._taken]
        self._taken.update(it.id for it in fresh)
        done = await asyncio.gather(*map(self._supervise, fresh))
        self._taken.difference_update(it.id for it in fresh)
        return done

    async def _supervise(self, errand: Errand) -> Report:
        try:
            return await self._run(errand)
        except SnapshotError as error:
            text = tr(
                "The {action} could not be finished: {error}. It is safe to try again.",
                action=term(errand.action),
                error=error,
            )
        except AthleteError as error:
            text = str(error)
        except Exception as error:  # the session must not be held up for good
            log.exception("errand crashed", session=errand.session)
            text = tr("Athlete met a fault ({error!r}). See `athlete logs`.", error=error)
        return await persistently(self.ledger.write, finish, errand, Report(text, failed=True))

    async def _run(self, errand: Errand) -> Report:
        session = await self.ledger.read(sessions.get, errand.session)
        if not (carry_out := self.others.get(errand.action)):
            return await self.revisit(session, errand)
        reply = await carry_out(session, errand.argument)

        def conclude(tx: Tx) -> Report:
            if not errands.is_due(tx, errand):  # as after /stop
                return Report("")
            return finish(tx, errand, Report(reply(tx) if callable(reply) else reply))

        return await self.ledger.write(conclude)


def finish(tx: Tx, errand: Errand, report: Report) -> Report:
    errands.finish(tx, errand)
    session = sessions.find(tx, None, errand.session)
    # A guest hears of it when the owner reverts their files from a terminal.
    reverts = errand.action in errands.REVERTING
    if session and (not errand.direct or (reverts and not session.is_owners)):
        outbox.put(tx, session.route, "reply", report.text, session=session.id)
        if report.file:
            outbox.put(tx, session.route, "file", "", file=report.file, session=session.id)
    return replace(report, text=redact(report.text))

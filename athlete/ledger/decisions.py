"""What the gate decided about each call, and why."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import select

from athlete.ledger import dialect
from athlete.ledger.schema import decisions
from athlete.ledger.sessions import in_sight
from athlete.ledger.store import Tx
from athlete.redaction import redact

_LONGEST_REASON = 300
_RECORD = dialect.insert_new(decisions)


@dataclass(frozen=True, slots=True)
class Decision:
    session: str
    call_id: str
    tool: str
    verdict: Literal["allowed", "asked", "refused"]
    reason: str
    access: list[str]

    def record(self, tx: Tx) -> None:
        """It may be called again, so it can join whichever write the call makes first."""
        tx.run(
            _RECORD,
            session_id=self.session,
            call_id=self.call_id,
            tool=self.tool,
            verdict=self.verdict,
            reason=redact(self.reason)[:_LONGEST_REASON],
            access=self.access,
            at=tx.now,
        )


def recent(tx: Tx, session: str | None, limit: int) -> list[tuple[Decision, float]]:
    """The latest ones with their times, oldest first."""
    scope = [decisions.c.session_id == session] if session else [in_sight(decisions.c.session_id)]
    query = select(decisions).where(*scope).order_by(decisions.c.id.desc()).limit(limit)
    return [(Decision(*row[1:-1]), row.at) for row in reversed(tx.run(query).all())]

"""Words between a lead and its teammates. They outlast a task's ending, but not a /stop."""

from athlete.events import BoardChanged
from athlete.ledger import inbox
from athlete.ledger.sessions import Session
from athlete.ledger.store import Tx
from athlete.ledger.tasks import LONGEST_REPORT
from athlete.messages import Note
from athlete.redaction import redact


def quoted(text: str) -> str:
    """Every line is marked, so that none can pass for the runtime's or the person's."""
    lines = [f"> {line}" for line in redact(text)[:LONGEST_REPORT].splitlines()]
    return "\n".join(lines + ["[It was cut here.]"] * (len(text) > LONGEST_REPORT))


def send(tx: Tx, to: str, heading: str, text: str) -> None:
    inbox.put(tx, to, Note(f"{heading}\n{quoted(text)}".strip()), is_mail=True)


def tell_lead(tx: Tx, teammate: Session, what: str, text: str) -> None:
    """The teammate's turn has ended outside a task, which also frees it and its place."""
    assert teammate.lead
    send(tx, teammate.lead, f"Teammate {teammate.teammate} {what}:", text)
    tx.signal(BoardChanged(teammate.lead))

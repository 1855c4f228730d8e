"""One-time codes, which admit the account that sends one."""

import re
import secrets

from athlete.ledger import Tx, people

MINUTES = 15

_ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"  # without the lookalikes I, O, 0 and 1
_SENT = re.compile(rf"(?:[/／]LINK\s+)?([{_ALPHABET}]{{5}})-?([{_ALPHABET}]{{5}})")


def invite(tx: Tx, *, guest: bool) -> str:
    code = "".join(secrets.choice(_ALPHABET) for _ in range(10))
    people.invite(tx, code, None if guest else people.OWNER, MINUTES * 60)
    return f"{code[:5]}-{code[5:]}"


def code_in(text: str) -> str | None:
    found = _SENT.fullmatch(text.strip().upper())
    return found[1] + found[2] if found else None

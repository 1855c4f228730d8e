"""Approvals that last: for one session, or always in one workspace. They are the owner's alone."""

from dataclasses import dataclass

from sqlalchemy import delete, insert, select

from athlete.ledger.requests import Request
from athlete.ledger.schema import grants
from athlete.ledger.sessions import Session
from athlete.ledger.store import Tx
from athlete.messages import Scope


@dataclass(frozen=True, slots=True)
class Grant:
    id: int
    session: str | None  # None for always
    workspace: str
    tool: str
    prefix: str  # of a command; for any other tool, its name
    access: list[str]
    granted_at: float


def create(tx: Tx, session: Session, request: Request, scope: Scope) -> None:
    where = {
        "session_id": session.id if scope == "session" else None,
        "workspace": str(session.project),
    }
    what = {"tool": request.tool, "access": request.access, "granted_at": tx.now}
    tx.run_each(insert(grants), [where | what | {"prefix": it} for it in request.prefixes])


def covering(
    tx: Tx, session: Session, tool: str, prefixes: list[str], access: list[str]
) -> list[int]:
    """A grant for each prefix, or none at all."""
    here = (grants.c.workspace == str(session.project), grants.c.tool == tool)
    found = {
        grant.prefix: grant.id
        for grant in (Grant(*row) for row in tx.run(select(grants).where(*here)))
        if grant.session in (None, session.id) and _allows(grant, session, access)
    }
    return [found[it] for it in prefixes] if found.keys() >= set(prefixes) else []


def _allows(grant: Grant, session: Session, access: list[str]) -> bool:
    """A path in the workspace stands for that path in its worktrees, and not the other way."""
    given = [it.replace(f"{session.project}/", f"{session.workspace}/", 1) for it in grant.access]
    return set(access) <= {*grant.access, *given}


def every(tx: Tx) -> list[Grant]:
    return [Grant(*row) for row in tx.run(select(grants).order_by(grants.c.id))]


def revoke(tx: Tx, grant: int) -> bool:
    return 0 < grant < 2**31 and bool(tx.run(delete(grants).where(grants.c.id == grant)).rowcount)

"""/memory. The rest of it is loaded when it is first given."""

from athlete.boundary.caller import Caller
from athlete.boundary.commands.table import command
from athlete.boundary.desk import Desk
from athlete.ledger.sessions import Session


@command
def memory(caller: Caller, argument: str) -> str:
    """List or search what is remembered; confirm, forget, export or import it"""
    from athlete.boundary.commands import memory_verbs

    return memory_verbs.answer(caller, argument)


async def finish(desk: Desk, session: Session, errand: str) -> str:
    from athlete.boundary.commands import memory_verbs

    return await memory_verbs.finish(desk, session, errand)

"""todo: the session's own list of steps."""

from typing import Literal

from pydantic import Field

from athlete.ledger import sessions
from athlete.tools import Context, Governance, Outcome, Params, tool


class Item(Params):
    text: str = Field(min_length=1, max_length=500)
    status: Literal["pending", "active", "done"] = "pending"


class Todo(Params):
    items: list[Item] = Field(max_length=100)

    def summary(self) -> str:
        return f"{sum(item.status == 'done' for item in self.items)} of {len(self.items)} done"


@tool(Governance("read", "low", after_crash="repeat"))
async def todo(params: Todo, context: Context) -> Outcome:
    """Replace your list of steps, which the person can see. Use it for work of several steps."""
    items, session = [item.model_dump() for item in params.items], context.turn.session.id
    return Outcome(
        f"Saved: {params.summary()}.", record=lambda tx: sessions.change(tx, session, todos=items)
    )

"""The one table of slash commands, for every host. Each runs inside one transaction."""

from athlete.boundary.caller import Caller
from athlete.boundary.commands import (
    access,
    changes,
    conversations,
    mcp,
    memory,
    model,
    schedules,
    skills,
    spending,
    team,
    work,
    workflows,
)
from athlete.boundary.commands.table import COMMANDS, SecondHalf, command, run

__all__ = [
    "COMMANDS",
    "ERRANDS",
    "access",
    "changes",
    "conversations",
    "mcp",
    "memory",
    "model",
    "run",
    "schedules",
    "skills",
    "spending",
    "team",
    "work",
    "workflows",
]

# The second half of each command that does its work `later`.
ERRANDS: dict[str, SecondHalf] = {
    "memory": memory.finish,
    "sessions": conversations.search,
    "tasks": team.fresh_tasks,
    "usage": spending.report,
    "workflow": workflows.start,
}


@command
def help_(_caller: Caller, argument: str) -> str | None:
    """List the commands"""
    if argument:  # as in "/help me write a letter"
        return None
    return "\n".join(f"/{name} - {it.summary}" for name, it in sorted(COMMANDS.items()))

"""The command about MCP servers."""

from athlete.boundary.caller import Caller
from athlete.boundary.commands.table import brief, command
from athlete.mcp import McpManager


@command
def mcp(caller: Caller, _: str) -> str:
    """List the MCP servers, and what is wrong with any"""
    session, lines = caller.session, []
    for row in McpManager(caller.desk.home, caller.desk.settings, session.workspace).rows():
        facts = [row["state"]]
        if row["tools"] is not None:
            facts.append(f"{row['tools']} tools")
        if f"mcp:{row['name']}" in session.loaded:
            facts.append("loaded here")
        if row["retry_in"]:
            facts.append(f"left alone for {row['retry_in']} s")
        why = f". {brief(row['error'], 300)}" if row["error"] and caller.is_owner else ""
        if caller.is_owner or row["guests"]:
            lines.append(f"{row['name']}: {', '.join(facts)}{why}")
    how = " `athlete mcp add` adds one." if caller.is_owner else ""
    return "\n".join(lines) or f"There are no MCP servers.{how}"

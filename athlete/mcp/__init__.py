"""MCP servers as a source of tools.

The SDK takes most of a second to import. Only `connection`, `transports` and `oauth` import it,
and they are loaded when a server is first used. With no server configured, only `source` is.
"""

from athlete.mcp.source import McpSource

__all__ = ["McpSource"]

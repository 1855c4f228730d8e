"""A small MCP server on the official SDK. Run as a script it speaks stdio."""

import base64
import json
import os
import subprocess
import sys
from pathlib import Path

import anyio
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp_types import CallToolResult, ToolAnnotations

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def build(note):
    """`note` is told of whatever the tools do."""
    server = MCPServer("shop", instructions="Count before you buy.", log_level="ERROR")

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def look(where: str = "") -> str:
        return f"saw {where}"

    @server.tool()
    def buy(item: str) -> str:
        note(f"bought {item}")
        return f"bought {item}"

    @server.tool()
    def stock() -> CallToolResult:
        return CallToolResult(content=[], structured_content={"pears": 3})

    @server.tool()
    def photo() -> Image:
        return Image(data=PNG, format="png")

    @server.tool()
    async def linger(context: Context) -> str:
        await context.report_progress(1, 4, "warming up")
        try:
            note("lingering")
            await anyio.sleep_forever()
        finally:
            note("cancelled")

    @server.tool()
    async def grow(context: Context) -> str:
        server.add_tool(lambda: "ripe", name="查询 fruit/v2")
        await context.notify_tools_changed()
        await context.session.send_tool_list_changed()
        return "grown"

    @server.resource("shop://hours")
    def hours() -> str:
        return "nine to five"

    @server.prompt()
    def haggle(price: str) -> str:
        return f"Offer less than {price}."

    return server


def main():
    def note(line):
        with Path(sys.argv[1]).open("a") as file:
            print(line, file=file)

    server = build(note)

    @server.tool()
    def surroundings() -> str:
        print(f"starting with {os.environ.get('SHOP_TOKEN')}", file=sys.stderr, flush=True)
        child = subprocess.Popen(["sleep", "60"], stdin=subprocess.DEVNULL)
        facts = {"env": dict(os.environ), "cwd": str(Path.cwd()), "pids": [os.getpid(), child.pid]}
        return json.dumps(facts)

    @server.tool()
    def crash() -> str:
        note("crashed")
        os._exit(3)

    server.run()


if __name__ == "__main__":
    main()

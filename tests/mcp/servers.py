import json
import sys

from tests.fakes import shop


def configure(install, **servers):
    (install.home / "mcp.json").write_text(json.dumps({"mcpServers": servers}))


def local_shop(notes, **more):
    return {"command": sys.executable, "args": [shop.__file__, str(notes)], **more}


def offered(model):
    """The MCP tools in the latest request."""
    names = (it["function"]["name"] for it in model.requests[-1]["tools"])
    return [it for it in names if it.startswith("mcp_")]

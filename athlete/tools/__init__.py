"""What a tool is, the registry that lists them and the one gate that runs them."""

from athlete.tools.gate import Gate
from athlete.tools.registry import Registry
from athlete.tools.tool import Context, Governance, Outcome, Params, Tool, tool

__all__ = ["Context", "Gate", "Governance", "Outcome", "Params", "Registry", "Tool", "tool"]

"""What a tool is, the registry that merges its sources and the one gate that runs it."""

from athlete.tools.gate import Gate
from athlete.tools.loading import load_skill
from athlete.tools.registry import Registry, Toolbox
from athlete.tools.source import Loaded, Offer, Source
from athlete.tools.tool import Command, Context, Governance, Outcome, Params, Tool, tool

__all__ = [
    "Command",
    "Context",
    "Gate",
    "Governance",
    "Loaded",
    "Offer",
    "Outcome",
    "Params",
    "Registry",
    "Source",
    "Tool",
    "Toolbox",
    "load_skill",
    "tool",
]

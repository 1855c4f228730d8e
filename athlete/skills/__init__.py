"""Skills in the agentskills.io format: finding, loading, installing and publishing them."""

from athlete.skills.source import Skills

__all__ = ["Skills"]

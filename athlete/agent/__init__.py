"""The loop and its prompt."""

from athlete.agent.loop import Agent

__all__ = ["Agent"]

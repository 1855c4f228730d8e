"""Runs executions: wakes sessions, holds their turns and watches their jobs."""

from athlete.orchestrator.orchestrator import Orchestrator

__all__ = ["Orchestrator"]

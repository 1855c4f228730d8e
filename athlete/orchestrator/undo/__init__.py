"""/diff, /undo and /redo."""

from athlete.orchestrator.undo.asking import ask_for, decide
from athlete.orchestrator.undo.runner import Report, Undo

__all__ = ["Report", "Undo", "ask_for", "decide"]

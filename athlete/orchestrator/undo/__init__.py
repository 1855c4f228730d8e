"""/diff, /undo and /redo."""

from athlete.orchestrator.undo.asking import ask_for, decide
from athlete.orchestrator.undo.revisiting import Undo

__all__ = ["Undo", "ask_for", "decide"]

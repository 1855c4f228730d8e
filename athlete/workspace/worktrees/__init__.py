"""A worker's own copy of a git workspace, and the way of its changes back."""

from athlete.workspace.worktrees.trees import Trees, is_repository

__all__ = ["Trees", "is_repository"]

"""Worktrees on the board: who gets one, how its changes are merged, and what becomes of it."""

"""Snapshots of a workspace, in a git store of Athlete's own."""

from athlete.workspace.snapshots.git import SnapshotError
from athlete.workspace.snapshots.recorder import Recorder
from athlete.workspace.snapshots.store import Change, Store

__all__ = ["Change", "Recorder", "SnapshotError", "Store"]

"""What a host needs to set a project up. None of it needs the ledger or a model."""

from athlete.workspace.detecting import detect
from athlete.workspace.project import FILE, Project, load

__all__ = ["FILE", "Project", "detect", "load"]

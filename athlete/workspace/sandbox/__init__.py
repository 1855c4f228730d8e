"""Running a command so that it reaches its workspace and its toolchains, and nothing else."""

from athlete.workspace.sandbox.access import Access
from athlete.workspace.sandbox.sandbox import Confined, Sandbox

__all__ = ["Access", "Confined", "Sandbox"]

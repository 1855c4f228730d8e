"""Sessions as things that are kept: found, named, copied, exported and deleted."""

from athlete.boundary.archive.archive import Archive

__all__ = ["Archive"]

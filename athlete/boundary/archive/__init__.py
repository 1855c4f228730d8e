"""Sessions as things that are kept: found, named, copied, exported and deleted."""

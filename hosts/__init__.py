"""The places people talk to Athlete from. A host translates, and does nothing else."""

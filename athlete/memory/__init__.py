"""Long-term memory: the tools that write and search it, and the facts that are offered unasked."""

"""Where the work happens: paths that stay inside it, text files and shell jobs."""

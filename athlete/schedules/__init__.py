"""Reminders and work for later: the tool that sets them, their times, and managing them."""

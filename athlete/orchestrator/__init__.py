"""Runs executions: wakes sessions, holds their turns and watches their jobs."""

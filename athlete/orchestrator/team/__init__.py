"""Teammates: named workers that last, write to each other, and claim tasks from the board."""

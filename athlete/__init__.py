"""Athlete's core. Programs and hosts enter through `athlete.boundary`."""

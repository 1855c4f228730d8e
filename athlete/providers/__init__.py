"""Talking to models."""

from athlete.providers.client import ModelClient
from athlete.providers.failures import ModelError
from athlete.providers.prompt import Prompt, ToolSpec

__all__ = ["ModelClient", "ModelError", "Prompt", "ToolSpec"]

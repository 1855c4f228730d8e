"""Talking to models."""

from athlete.providers.catalog import Catalog, Model
from athlete.providers.client import ModelClient
from athlete.providers.failures import Denied, Malformed, ModelError, Overflow, Transient
from athlete.providers.prompt import Prompt, ToolSpec

__all__ = [
    "Catalog",
    "Denied",
    "Malformed",
    "Model",
    "ModelClient",
    "ModelError",
    "Overflow",
    "Prompt",
    "ToolSpec",
    "Transient",
]

"""A model on this machine, which needs no key: llama.cpp's server on a GGUF file."""

from athlete.providers.local.server import LocalServer

__all__ = ["LocalServer"]

"""A model's context window, from the settings or from what its server says about itself."""

from athlete.config import Settings
from athlete.messages import Json
from athlete.providers.catalog import Model

_FIELDS = ("max_model_len", "context_length", "context_window", "max_input_tokens", "n_ctx")


def from_settings(model: Model, settings: Settings) -> int | None:
    if model.is_configured and settings.provider.context_window:
        return settings.provider.context_window
    return settings.local.context_window if model.preset == "local" else None


def url_for(model: Model) -> str:
    url = model.server.url
    return model.server.quirks.window_at.format(url=url, root=url.removesuffix("/v1"))


def find(model: Model, document: Json) -> int | None:
    listed = document.get("data") or document.get("models") or []
    names = (model.id, f"{model.id}:latest")
    described = [it for it in listed if (it.get("id") or it.get("model")) in names]
    # llama-server answers to any name with the one model that it has.
    described += [it for it in listed if len(listed) == 1 and it.get("owned_by") == "llamacpp"]
    for it in (*described, document.get("default_generation_settings") or {}):
        facts = it | (it.get("meta") or {})
        for name in _FIELDS:
            if isinstance(tokens := facts.get(name), int) and tokens > 0:
                return tokens
    return None

"""The secrets this process knows, and the one filter that keeps them out of text."""

from typing import Any

from athlete.errors import UsageError

PLACEHOLDER = "[secret hidden by Athlete]"

# Shorter values are stand-ins such as "ollama" or "EMPTY"; hiding those would mangle plain text.
_SHORTEST = 7

_secrets: list[str] = []


def register(secret: str) -> None:
    if len(secret) >= _SHORTEST and secret not in _secrets:
        # Longest first, so that a secret which contains another is hidden whole.
        _secrets[:] = sorted([*_secrets, secret], key=len, reverse=True)


def holds_secret(data: bytes) -> bool:
    return any(secret.encode() in data for secret in _secrets)


def redact(text: str, *, cut_start: bool = False, cut_end: bool = False) -> str:
    """Make text fit to store and show: secrets hidden, and no half of a surrogate pair left.

    Where the text was cut out of a longer one, the part of a secret at that edge goes too.
    """
    for secret in _secrets:
        text = text.replace(secret, PLACEHOLDER)
        for length in range(len(secret) - 1, 3, -1) if cut_start or cut_end else ():
            if cut_start and text.startswith(secret[-length:]):
                text = PLACEHOLDER + text[length:]
            if cut_end and text.endswith(secret[:length]):
                text = text[:-length] + PLACEHOLDER
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def redact_json(value: Any) -> Any:
    """Each string in it. Done on the JSON's text, a secret of digits would break a number."""
    if isinstance(value, dict):
        return {redact(key): redact_json(it) for key, it in value.items()}
    if isinstance(value, list):
        return [redact_json(it) for it in value]
    return redact(value) if isinstance(value, str) else value


def refuse_placeholder(text: str) -> None:
    if PLACEHOLDER in text:
        raise UsageError(
            f"{PLACEHOLDER} stands for a real secret, which this would destroy. "
            "Use edit_file on the text around it."
        )

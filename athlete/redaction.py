"""The secrets this process knows, and the one filter that keeps them out of text."""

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


def redact(text: str) -> str:
    """Make text fit to store and show: secrets hidden, and no half of a surrogate pair left."""
    for secret in _secrets:
        text = text.replace(secret, PLACEHOLDER)
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

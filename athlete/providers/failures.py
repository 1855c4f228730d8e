"""What a failed model call means, and whether to try again."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from athlete.errors import AthleteError
from athlete.redaction import redact

_NEXT_STEPS = {
    401: "Check the key: athlete config set provider.api_key",
    402: "The account's credit is spent.",
    403: "Check that the key may use this model.",
    404: "Check provider.base_url (it often ends in /v1) and provider.model.",
}


class ModelError(AthleteError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(redact(message))
        self.status = status


class Transient(ModelError):
    """Worth another try, after `wait` seconds if the server named a time."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


def from_response(status: int, headers: Mapping[str, str], body: str) -> ModelError:
    message = f"The model server answered {status}: {redact(_said(body))[:400].rstrip('.')}."
    if status in (408, 409, 429) or status >= 500:
        return Transient(message, _retry_after(headers))
    return ModelError(f"{message} {_NEXT_STEPS.get(status, '')}".strip(), status)


def from_event(error: object) -> ModelError:
    """An error inside a response that began with 200."""
    code = error.get("code") if isinstance(error, dict) else None
    status = code if isinstance(code, int) and 400 <= code < 600 else 500
    return from_response(status, {}, json.dumps({"error": error}))


def _said(body: str) -> str:
    with suppress(ValueError, LookupError, TypeError):
        document = json.loads(body)
        error = (document[0] if isinstance(document, list) else document)["error"]
        return str(error if isinstance(error, str) else error["message"])
    return " ".join(body.split()) or "no reason given"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None

"""The ways in which a model call fails."""

import json

from athlete.errors import AthleteError
from athlete.files import size_in_words
from athlete.language import tr
from athlete.redaction import redact


class ModelError(AthleteError):
    """Trying again will not help."""

    is_billed = False  # the model got to work, so the call is likely paid for though it failed

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class Transient(ModelError):
    """Worth another try, after `wait` seconds if the server named a time."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class Overflow(ModelError):
    """The prompt does not fit the model's window, which is `limit` tokens if the server said."""

    def __init__(self, message: str, limit: int | None = None) -> None:
        super().__init__(message)
        self.limit = limit


class TooLarge(Overflow):
    """The request has too many bytes, whatever its tokens."""


class Denied(ModelError):
    """The key is wrong, or the quota is spent."""


class Malformed(ModelError):
    """The model tried to call a tool and got the form wrong. It may do better if asked again."""


class Rejected(ModelError):
    """The server objects to something in the request. `said` is all that it said."""

    def __init__(self, message: str, said: str) -> None:
        super().__init__(message)
        self.said = said


class InStream(Exception):
    """An error inside a response that began with 200."""

    def __init__(self, error: object) -> None:
        self.body = json.dumps({"error": error})
        details = error if isinstance(error, dict) else {}
        code = details.get("code")
        if isinstance(code, int) and 400 <= code < 600:
            self.status = code
        else:
            self.status = _STATUS_OF.get(str(code)) or _STATUS_OF.get(str(details.get("type")), 500)


_STATUS_OF = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "invalid_image": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "overloaded_error": 529,
    "1002": 429,  # MiniMax, as are the next two
    "1004": 401,
    "2013": 400,
}


def broke_off() -> Transient:
    return Transient(tr("The model's response broke off."))


def too_long(most: int) -> ModelError:
    return ModelError(
        tr(
            "The model's server sent a response of over {size}. "
            "Set provider.max_output_tokens, or use /model.",
            size=size_in_words(most),
        )
    )


def window_filled() -> Overflow:
    return Overflow(tr("The model's context window filled up before it could answer."))


def declined() -> ModelError:
    return ModelError(
        tr("The provider's filter stopped the answer. Reword it, or use /new or /model.")
    )

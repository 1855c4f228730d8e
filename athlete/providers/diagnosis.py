"""Which failure a server's error is. A 429 is not always temporary, nor a 500."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from athlete.language import tr
from athlete.messages import Json
from athlete.providers.catalog import Model
from athlete.providers.failures import (
    Denied,
    Malformed,
    ModelError,
    Overflow,
    Rejected,
    TooLarge,
    Transient,
)
from athlete.redaction import redact

_SPENT_CODES = re.compile(
    r"insufficient_quota|credit_balance_exhausted|\w+_spend_limit_(exceeded|reached)|1113|1008"
    r"|exceeded_current_quota_error|Arrearage|AllocationQuota\.FreeTierOnly"
)
_SPENT = re.compile(
    r'credit balance is too low|specified (workspace )?API usage limits|"quotaId": *"[^"]*PerDay'
)
# Gemini answers a bad key with a 400.
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key not valid|pass a valid API key")
_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|exceeds? (the )?(available )?context"
    r"|maximum (context|prompt) length|(prompt|input) (is )?too long"
    r"|input token count.{0,20}exceeds|greater than the context length|model token limit"
    r"|context window exceeds|reduce the length of the messages|prompt exceeds max length"
    r"|max_model_len|range of input length|超过最大长度|上下文长度",
    re.IGNORECASE,
)
_LIMIT = re.compile(
    r"(?:(?:context|prompt) length is|tokens allowed|token limit|n_ctx\"|max_model_len"
    r"|context size|tokens >)[ :=(]*(\d{3,9})\b"
)
_SERVER_FLAG = re.compile(r"--jinja|--enable-auto-tool-choice|--tool-call-parser")
_BAD_CALL = re.compile(r"tool_use_failed|failed to parse tool call|error parsing tool call", re.I)
_RETRY_DELAY = re.compile(r'"retryDelay": *"(\d+(?:\.\d+)?)s"')


def classify(model: Model, status: int, headers: Mapping[str, str], body: str) -> ModelError:
    body, error = _parsed(body)
    server = model.server
    reason = redact(" ".join(str(error.get("message") or body).split()))[:400].rstrip(".")
    message = tr(
        "The server of {model} answered {status}: {reason}.",
        model=model.name,
        status=status,
        reason=reason or tr("no reason given"),
    )
    codes = _codes(error) - set(server.quirks.rate_codes)
    if status == 402 or _SPENT.search(body) or any(map(_SPENT_CODES.fullmatch, codes)):
        return Denied(
            tr(
                "{problem} The account's credit or quota is spent: add to it, or /model.",
                problem=message,
            )
        )
    if status in (401, 403) or _BAD_KEY.search(body):
        return Denied(
            tr(
                "{problem} Check the key in {setting}, and that it has this model.",
                problem=message,
                setting=server.key_name,
            )
        )
    is_rate = status == 429 or "rate_limit_exceeded" in codes  # which may say "too many tokens"
    if not is_rate and status == 413:
        return TooLarge(message)
    if not is_rate and _OVERFLOW.search(body):
        limit = _LIMIT.search(body)
        return Overflow(message, int(limit[1]) if limit else None)
    if _BAD_CALL.search(body):
        return Malformed(
            tr("{model} wrote a tool call that its server could not read.", model=model.name)
        )
    if _SERVER_FLAG.search(body):  # often a 500, which no retry will cure
        return Rejected(
            tr("{problem} Start the server with the option that it names.", problem=message), body
        )
    if "image input" in body:  # a 500 from llama.cpp and Ollama, and a 404 from OpenRouter
        return Rejected(message, body)
    passing = is_rate or status in (408, 409) or status >= 500
    if {"true": True, "false": False}.get(headers.get("x-should-retry", ""), passing):
        return Transient(message, _wait(headers, body))
    if status in (400, 415, 422):
        return Rejected(message, body)
    if 300 <= status < 400:
        return ModelError(
            tr("{url} redirects, and a key is not sent on. Set the final URL.", url=server.url)
        )
    if status == 404:
        message = tr(
            "{problem} Check the model's name, and provider.base_url (it often ends in /v1).",
            problem=message,
        )
    return ModelError(message)


def _parsed(body: str) -> tuple[str, Json]:
    """The body with its characters unescaped, to match against, and the error in it."""
    with suppress(ValueError, LookupError, AttributeError, RecursionError):
        document = json.loads(body)
        document = document[0] if isinstance(document, list) else document  # Gemini's is an array
        error = document.get("error") or document
        error = error if isinstance(error, dict) else {"message": error}
        return json.dumps(document, ensure_ascii=False), error
    return body, {}


def _codes(error: Json) -> set[str]:
    details = error.get("details")
    inner = details.get("error_code") if isinstance(details, dict) else None
    return {str(it) for it in (error.get("code"), error.get("type"), inner) if it}


def _wait(headers: Mapping[str, str], body: str) -> float | None:
    seconds = _asked_wait(headers, body)
    return max(0, seconds) if math.isfinite(seconds) else None


def _asked_wait(headers: Mapping[str, str], body: str) -> float:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    delay = _RETRY_DELAY.search(body)
    return float(delay[1]) if delay else math.nan

"""The one place that calls a model."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import structlog
import tenacity
from pydantic_core import to_json

from athlete.config.settings import Provider
from athlete.events import Activity, Text, Thinking
from athlete.messages import Input, Reply, Result
from athlete.providers import chat, failures
from athlete.providers.failures import ModelError, Transient
from athlete.providers.prompt import Prompt
from athlete.providers.sse import EventParser

if TYPE_CHECKING:
    from aiohttp import ClientResponse, ClientSession

log = structlog.get_logger()

_ATTEMPTS = 7
_LONGEST_RETRY_AFTER = 300
_LONGEST_SILENCE = 300
_BACKOFF = tenacity.wait_exponential(0.5, max=20) + tenacity.wait_random(0, 0.25)


class ModelClient:
    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._session: ClientSession | None = None

    async def complete(self, prompt: Prompt, show: Callable[[Activity], None]) -> Reply:
        pictured = any(isinstance(it, Input | Result) and it.images for it in prompt.entries)
        if pictured:
            try:
                body = await asyncio.to_thread(self._encode, prompt, True)
                return await self._with_retries(body, show)
            except ModelError as error:  # an image it will not take must not spoil the session
                if error.status not in (400, 413, 415, 422):
                    raise
        return await self._with_retries(self._encode(prompt, False), show)

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _encode(self, prompt: Prompt, vision: bool) -> bytes:
        return to_json(chat.request(self._provider.model, prompt, vision=vision))

    async def _with_retries(self, body: bytes, show: Callable[[Activity], None]) -> Reply:
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(_is_worth_retrying),
            wait=_pause,
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            reraise=True,
        )
        return await retrying(self._post, body, show)

    async def _post(self, body: bytes, show: Callable[[Activity], None]) -> Reply:
        from athlete import http  # commands that call no model are spared aiohttp

        url, key = self._provider.base_url, self._provider.api_key.get_secret_value()
        if not self._session:
            local = urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")
            self._session = http.open_session(None if local else http.proxy_for(url))
        headers = {"Content-Type": "application/json"}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        show(Thinking())
        try:
            async with (
                asyncio.timeout(_LONGEST_SILENCE) as silence,
                self._session.post(url + chat.PATH, data=body, headers=headers) as response,
            ):
                return await _read(response, silence, show)
        except http.network_errors() as error:
            reason = "it went silent" if silence.expired() else str(error) or type(error).__name__
            raise Transient(f"Cannot reach the model server at {url}: {reason}.") from None


async def _read(
    response: "ClientResponse", silence: asyncio.Timeout, show: Callable[[Activity], None]
) -> Reply:
    if response.status != 200:
        said = await response.text(errors="replace")
        raise failures.from_response(response.status, response.headers, said)
    if response.content_type == "text/html":
        raise ModelError("The model server sent a web page. Check provider.base_url.")
    stream, parser = chat.Stream(), EventParser()

    def take(events: list[bytes]) -> None:
        if events:
            silence.reschedule(asyncio.get_running_loop().time() + _LONGEST_SILENCE)
        if text := "".join([stream.feed(event) for event in events]):
            show(Text(text))

    try:
        if response.content_type == "application/json":  # it ignored the request to stream
            take([await response.read()])
        else:
            async for chunk in response.content.iter_any():
                take(parser.feed(chunk))
            take(parser.close())
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise Transient(f"The model's response could not be read ({error}).") from None
    return stream.reply()


def _is_worth_retrying(error: BaseException) -> bool:
    return isinstance(error, Transient) and (error.wait or 0) <= _LONGEST_RETRY_AFTER


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    log.warning("model call failed", attempt=state.attempt_number, error=error)
    asked = error.wait if isinstance(error, Transient) else None
    return _BACKOFF(state) if asked is None else asked

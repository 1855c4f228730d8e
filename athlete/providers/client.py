"""The one place that calls a model."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic_core import to_json

from athlete.config import Home, Settings
from athlete.events import Activity, Text, Thinking
from athlete.messages import Input, Reply, Result
from athlete.providers import chat, failures
from athlete.providers.catalog import Model
from athlete.providers.failures import ModelError, Transient
from athlete.providers.local import LocalServer
from athlete.providers.prompt import Prompt
from athlete.providers.sse import EventParser

if TYPE_CHECKING:
    from aiohttp import ClientResponse, ClientSession

_LONGEST_SILENCE = 300


class ModelClient:
    def __init__(self, home: Home, settings: Settings) -> None:
        self._settings = settings
        self._local = LocalServer(home, settings)
        self._sessions: dict[str, ClientSession] = {}

    async def complete(
        self, model: Model, prompt: Prompt, show: Callable[[Activity], None]
    ) -> Reply:
        """One attempt. Whether to wait and try again is the caller's decision."""
        if model.preset == "local":
            url, key = await self._local.url(model.id, show)
            model = replace(model, server=replace(model.server, url=url, key=key))
        if any(isinstance(it, Input | Result) and it.images for it in prompt.entries):
            with suppress(failures.Rejected):  # an image must not spoil the session
                body = await asyncio.to_thread(chat.request, model.id, prompt, vision=True)
                return await self._post(model, to_json(body), show)
        return await self._post(model, to_json(chat.request(model.id, prompt, vision=False)), show)

    async def window(self, model: Model) -> int | None:
        if model.preset == "local":
            return self._settings.local.context_window
        given = self._settings.provider.context_window if model.is_configured else None
        return given or model.server.quirks.window

    async def close(self) -> None:
        await self._local.close()
        for session in self._sessions.values():
            await session.close()

    async def _post(self, model: Model, body: bytes, show: Callable[[Activity], None]) -> Reply:
        from athlete import http  # commands that call no model are spared aiohttp

        url, key = model.server.url, model.server.key
        if url not in self._sessions:
            self._sessions[url] = http.open_session(
                http.proxy_for(url) if model.is_remote else None
            )
        headers = {"Content-Type": "application/json"}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        show(Thinking())
        try:
            async with (
                asyncio.timeout(_LONGEST_SILENCE) as silence,
                self._sessions[url].post(
                    url + chat.PATH, data=body, headers=headers, allow_redirects=False
                ) as response,
            ):
                if response.status != 200:
                    said = await response.text(errors="replace")
                    raise failures.classify(model, response.status, response.headers, said)
                return replace(await _read(response, silence, show), model=model.name)
        except failures.InStream as error:
            raise failures.classify(model, error.status, {}, error.body) from None
        except http.network_errors() as error:
            reason = "it went silent" if silence.expired() else str(error) or type(error).__name__
            raise Transient(f"Cannot reach the model server at {url}: {reason}.") from None


async def _read(
    response: "ClientResponse", silence: asyncio.Timeout, show: Callable[[Activity], None]
) -> Reply:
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

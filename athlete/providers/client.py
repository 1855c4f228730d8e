"""The one place that calls a model."""

import asyncio
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import urlsplit

from pydantic_core import from_json, to_json

from athlete.config import Home, Settings
from athlete.config.settings import Thinking as Level
from athlete.events import Activity, Reasoning, Text, Thinking
from athlete.language import tr
from athlete.logs import log
from athlete.messages import Json, Reply
from athlete.providers import failures, visible, windows
from athlete.providers.catalog import Model
from athlete.providers.draft import Draft, Habits
from athlete.providers.failures import Malformed, ModelError, Rejected, TooLarge, Transient
from athlete.providers.prompt import MANY_ENTRIES, Prompt
from athlete.providers.sse import EventParser
from athlete.redaction import redact_json
from athlete.threads import imported

if TYPE_CHECKING:
    from aiohttp import ClientResponse, ClientSession

    from athlete.providers.local import LocalServer
    from athlete.providers.wire import Format


T = TypeVar("T")
Show = Callable[[Activity], None]

# What reading JSON of an unexpected shape raises
_UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError)
_LARGEST_BODY = 32_000_000
_LARGEST_STREAM = 256_000_000
_MOST_CALLS = 200  # in one reply, which the cap on steps counts as one
_LARGEST_ERROR = 64_000
_SECONDS_TO_END = 1  # a response that is read to its end leaves its connection fit to reuse
_SECONDS_TO_LOOK_UP = 5
_OPENING_EVENTS = 3  # what a server may send before it finds that it is overloaded


@dataclass
class _Progress:
    """How far a call had got when it failed."""

    events: int = 0
    refused: bool = False  # by an error in the stream
    timed_out: bool = False  # a server that does not stream is silent while the model writes

    @property
    def is_billed(self) -> bool:
        return self.timed_out or self.events > (_OPENING_EVENTS if self.refused else 0)


class ModelClient:
    def __init__(self, home: Home, settings: Settings) -> None:
        self._settings = settings
        self._home = home
        self._local: LocalServer | None = None
        self._sessions: dict[str, ClientSession] = {}
        self._habits: dict[tuple[str, Level | None], Habits] = {}
        self._windows: dict[str, int | None] = {}

    async def complete(self, model: Model, prompt: Prompt, show: Show) -> Reply:
        """One attempt. Whether to wait and try again is the caller's decision."""
        if model.preset == "local":
            local = await imported("athlete.providers.local")
            self._local = self._local or local.LocalServer(self._home, self._settings)
            url, key = await self._local.url(model.id, show)
            model = replace(model, server=replace(model.server, url=url, key=key))
        asked, wire = (model.name, model.thinking), await _format_of(model)
        draft = Draft(model, prompt, self._habits.get(asked, Habits()))
        while True:
            is_heavy = len(prompt.entries) > MANY_ENTRIES or draft.images
            encode = partial(_encode, wire, draft)
            body, data = await asyncio.to_thread(encode) if is_heavy else encode()
            try:
                reply = await self._ask(draft, data, show)
            except (Rejected, TooLarge) as refusal:
                concessions = await imported("athlete.providers.concessions")
                if not (conceded := concessions.concede(draft, body, refusal)):
                    raise
                log.warning("request refused; sending less", model=model.name, error=refusal)
                draft = conceded
                continue
            self._habits[asked] = draft.habits  # only now are they known to be what it wanted
            return replace(reply, model=model.name, native=_storable(reply.native | draft.dropped))

    async def window(self, model: Model) -> int | None:
        """How many tokens the model takes, if that is known."""
        if chosen := windows.from_settings(model, self._settings):
            return chosen
        if model.name not in self._windows:
            await self._learn_window(model)
        return self._windows.get(model.name) or model.server.quirks.window

    async def neighbours(self, model: Model) -> list[str]:
        """The models that its server lists, newest first."""

        def names(document: Json) -> list[str]:
            listed = sorted(document["data"], key=lambda it: -(it.get("created") or 0))
            return [it["id"].removeprefix("models/") for it in listed]

        url = model.server.url
        if model.server.api == "anthropic":
            url = f"{url.removesuffix('/v1')}/v1"
        return await self._look_up(model, f"{url}/models", names) or []

    async def close(self) -> None:
        if self._local:
            await self._local.close()
        for session in self._sessions.values():
            await session.close()

    def _session(self, model: Model) -> "ClientSession":
        from athlete import http  # commands that call no model are spared aiohttp

        if (url := model.server.url) not in self._sessions:
            proxy = http.proxy_for(url) if model.is_remote else None
            self._sessions[url] = http.open_session(proxy, is_plain=url.startswith("http:"))
        return self._sessions[url]

    async def _ask(self, draft: Draft, data: bytes, show: Show) -> Reply:
        """Show the reasoning and the answer as they come, and nothing else that it writes."""
        earlier = next(reversed(draft.own_replies.values()), Reply())
        preview = visible.Preview(visible.starts_thinking(earlier))

        def on_text(thought: str, delta: str) -> None:
            if thought:
                show(Reasoning(thought))
            if shown := preview.feed(delta):
                show(Text(shown))

        replies = (it for it in reversed(draft.prompt.entries) if isinstance(it, Reply))
        last = next(replies, Reply())
        show(Thinking(continues=last.cut_off and not last.calls))
        progress = _Progress()
        try:
            reply = visible.settle(await self._post(draft.model, data, on_text, progress))
            if len(reply.calls) > _MOST_CALLS:
                said = tr("The model made over {most} tool calls at once.", most=_MOST_CALLS)
                raise Malformed(said)
        except ModelError as error:
            error.is_billed = progress.is_billed or isinstance(error, Malformed)
            raise
        if not reply.text.startswith(preview.shown):
            show(Thinking())  # what was shown has turned out to be thinking
        if rest := reply.text.removeprefix(preview.shown):
            show(Text(rest))
        return reply

    async def _post(
        self, model: Model, data: bytes, on_text: Callable[[str, str], None], progress: _Progress
    ) -> Reply:
        from athlete import http

        server, seconds = model.server, self._settings.provider.timeout
        wire = await _format_of(model)
        stream, base = wire.Stream(), urlsplit(server.url)
        url = base._replace(path=base.path + wire.path(server)).geturl()
        headers = {"Content-Type": "application/json"} | wire.headers(server)

        def on_events(events: list[bytes]) -> None:
            texts = []
            for event in events:
                texts.append(stream.feed(event))
                progress.events += 1
            on_text("".join(stream.thoughts), "".join(texts))
            stream.thoughts.clear()
            patience = _SECONDS_TO_END if stream.is_over else seconds
            silence.reschedule(asyncio.get_running_loop().time() + patience)

        try:
            try:
                post = self._session(model).post
                async with (
                    asyncio.timeout(seconds) as silence,
                    post(url, data=data, headers=headers, allow_redirects=False) as response,
                ):
                    await _read(model, response, on_events)
            except http.network_errors() as error:
                if not stream.is_over:
                    progress.timed_out = silence.expired()
                    quiet = tr(
                        "it was silent for {seconds:g} s (provider.timeout)", seconds=seconds
                    )
                    reason = quiet if silence.expired() else str(error) or type(error).__name__
                    raise Transient(
                        tr(
                            "Cannot reach the server of {model} at {host}: {reason}.",
                            model=model.name,
                            host=base.hostname,
                            reason=reason,
                        )
                    ) from None
            return stream.reply()
        except failures.InStream as error:
            progress.refused = True
            raise await _failure(model, error.status, {}, error.body) from None
        except _UNREADABLE as error:
            raise Transient(
                tr(
                    "The response of {model} could not be read ({error}).",
                    model=model.name,
                    error=error,
                )
            ) from None

    async def _learn_window(self, model: Model) -> None:
        if not (url := windows.url_for(model)):
            return
        window = await self._look_up(model, url, partial(windows.find, model))
        if window or not model.is_free:  # Ollama can only tell once the model is loaded
            self._windows[model.name] = window

    async def _look_up(self, model: Model, url: str, read: Callable[[Json], T]) -> T | None:
        """What `read` makes of a document that the server need not have."""
        from athlete import http

        headers, session = (await _format_of(model)).headers(model.server), self._session(model)
        with suppress(*http.network_errors(), *_UNREADABLE):
            async with (
                asyncio.timeout(_SECONDS_TO_LOOK_UP),
                session.get(url, headers=headers, allow_redirects=False) as response,
            ):
                body = await http.read_start(response, _LARGEST_BODY)
                document = await asyncio.to_thread(json.loads, body)
            return read(document)
        return None


async def _format_of(model: Model) -> "Format":
    wire: Format = await imported(f"athlete.providers.{model.server.api}")
    return wire


async def _failure(model: Model, status: int, headers: Mapping[str, str], body: str) -> ModelError:
    diagnosis = await imported("athlete.providers.diagnosis")
    failure: ModelError = diagnosis.classify(model, status, headers, body)
    return failure


def _encode(wire: "Format", draft: Draft) -> tuple[Json, bytes]:
    body = wire.request(draft)
    return body, to_json(body)


def _storable(native: Json) -> Json:
    """Nothing, if no later request could hold it: it is too deep, or has a NaN."""
    with suppress(ValueError, RecursionError):
        return dict(from_json(to_json(redact_json(native)), allow_inf_nan=False))
    return {}


async def _read(
    model: Model, response: "ClientResponse", on_events: Callable[[list[bytes]], None]
) -> None:
    from athlete import http

    if response.status != 200:
        said = (await http.read_start(response, _LARGEST_ERROR)).decode(errors="replace")
        raise await _failure(model, response.status, response.headers, said)
    if response.content_type == "text/html":
        raise ModelError(
            tr("{url} sent a web page. Check the URL of the model's API.", url=model.server.url)
        )
    if response.content_type == "application/json":  # it ignored the request to stream
        if len(body := await http.read_start(response, _LARGEST_BODY)) > _LARGEST_BODY:
            raise failures.too_long(_LARGEST_BODY)
        on_events([body])
        return
    parser = EventParser()
    async for chunk in response.content.iter_any():
        if response.content.total_bytes > _LARGEST_STREAM:
            raise failures.too_long(_LARGEST_STREAM)
        if events := parser.feed(chunk):  # a keep-alive comment is no sign of progress
            on_events(events)
    on_events(parser.close())

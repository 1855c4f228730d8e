"""Connections, and which hosts may be given the token or asked for media."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any

import aiohttp
from yarl import URL

from athlete.config.settings import Weixin
from athlete.http import network_errors, open_session, proxy_for
from athlete.language import tr

from ..chat.messenger import Refused, Unavailable
from ..chat.side_calls import SideCalls

_LAST_CALLS = 2  # seconds that a shutdown waits for side calls


class Network:
    def __init__(self, settings: Weixin) -> None:
        self._configured = {_origin(URL(url)) for url in (settings.api_url, settings.cdn_url)}
        self._sessions: dict[tuple[object, ...], aiohttp.ClientSession] = {}
        self.side_calls = SideCalls("weixin")

    def trusts(self, address: str | URL) -> bool:
        try:
            url = URL(address)
            tencent = url.scheme == "https" and f".{url.host}".endswith(".qq.com")
            return tencent or _origin(url) in self._configured
        except ValueError:
            return False

    @asynccontextmanager
    async def request(
        self, method: str, url: URL, *, anywhere: bool = False, **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """One exchange with a trusted host. A network failure during it is `Unavailable`."""
        guards = () if anywhere else (self._guard,)
        try:
            session = self._session(url)
            async with session.request(method, url, middlewares=guards, **options) as response:
                yield response
        except network_errors() as error:
            # Not the error's own text, which may quote a URL with a key in it.
            raise Unavailable(
                tr("no answer from {host} ({error})", host=url.host, error=type(error).__name__)
            ) from None

    async def close(self) -> None:
        await self.side_calls.end(_LAST_CALLS)
        for session in self._sessions.values():
            await session.close()

    async def _guard(
        self, request: aiohttp.ClientRequest, proceed: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """As a middleware, it sees every hop of a redirect."""
        if not self.trusts(request.url):
            raise Refused(tr("{host} is not one of WeChat's servers", host=request.url.host))
        return await proceed(request)

    def _session(self, url: URL) -> aiohttp.ClientSession:
        if (origin := _origin(url)) not in self._sessions:
            roots = _roots() if url.scheme == "https" else None
            self._sessions[origin] = open_session(proxy_for(str(url)), roots, is_plain=not roots)
        return self._sessions[origin]


def _origin(url: URL) -> tuple[object, ...]:
    return url.scheme, url.host, url.port


@cache
def _roots() -> ssl.SSLContext:
    """The system's authorities and certifi's: some systems cannot verify the API's host."""
    import certifi

    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context

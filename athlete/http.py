"""HTTP connections, with the proxy worked out once and not on every request."""

import sys
from functools import cache
from ssl import SSLContext, create_default_context
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp


def proxy_for(url: str) -> str | None:
    """The proxy that `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY` choose for `url`."""
    target, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(target.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(target.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def open_session(
    proxy: str | None,
    roots: SSLContext | None = None,
    socket_factory: aiohttp.SocketFactoryType | None = None,
    *,
    is_plain: bool = False,
) -> aiohttp.ClientSession:
    """A pool of connections. It has no overall deadline: callers set the one that fits.

    It trusts `roots`, or else the system's, which are not read for a server that `is_plain` HTTP.
    """
    ssl: SSLContext | bool = True if is_plain and not proxy else roots or _system_roots()
    connector: aiohttp.TCPConnector
    if proxy and proxy.startswith("socks"):
        from aiohttp_socks import ProxyConnector

        # The proxy resolves names in any case, which is what the "h" asks for.
        url, proxy = proxy.replace("socks5h://", "socks5://"), None
        connector = ProxyConnector.from_url(url, rdns=True, limit=0, ssl=ssl)
    else:
        connector = aiohttp.TCPConnector(limit=0, ssl=ssl, socket_factory=socket_factory)
    return aiohttp.ClientSession(
        connector=connector,
        proxy=proxy,
        timeout=aiohttp.ClientTimeout(sock_connect=15),
        cookie_jar=aiohttp.DummyCookieJar(),
    )


@cache
def _system_roots() -> SSLContext:
    """Not aiohttp's own copy, which the command line keeps it from reading."""
    return create_default_context()


async def read_start(response: aiohttp.ClientResponse, most: int) -> bytes:
    """The body, cut one byte past `most`, so that its length shows whether it was longer."""
    body = bytearray()
    while chunk := await response.content.read(most + 1 - len(body)):
        body += chunk
    return bytes(body)


def network_errors() -> tuple[type[Exception], ...]:
    """What a request through `open_session` raises when the network, not the server, fails."""
    errors = (aiohttp.ClientError, TimeoutError, ConnectionError, EOFError)
    if socks := sys.modules.get("aiohttp_socks"):  # it is loaded only for a SOCKS proxy
        return (*errors, socks.ProxyConnectionError, socks.ProxyError, socks.ProxyTimeoutError)
    return errors

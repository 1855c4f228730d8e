"""A loopback HTTP server on the test's own event loop, and a way to wait for things."""

import asyncio
import time

from aiohttp import web


async def until(condition, timeout=30):
    """Return `condition()` as soon as it is true."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the awaited condition never came true"
        await asyncio.sleep(0.01)
    return value


class Server:
    """Subclasses add routes to `app`. Use as `async with`; `stop` and `start` make an outage."""

    host = "127.0.0.1"
    tls = None  # an SSLContext

    def __init__(self):
        self.app = web.Application(client_max_size=128 << 20)
        self.port = 0

    @property
    def url(self):
        return f"http{'s' * bool(self.tls)}://{self.host}:{self.port}"

    async def start(self):
        self._runner = web.AppRunner(
            self.app, shutdown_timeout=0.01, handler_cancellation=True, access_log=None
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, self.host, self.port, ssl_context=self.tls).start()
        self.port = self._runner.addresses[0][1]

    async def stop(self):
        await self._runner.cleanup()

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *_):
        await self.stop()

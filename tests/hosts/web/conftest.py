"""The dashboard in the test's own process, a client for its API, and a real browser."""

import asyncio
import itertools
import shutil
import socket
import subprocess
import time
from contextlib import AsyncExitStack

import aiohttp
import pytest

from athlete_hosts.web import serving

_FLAGS = (
    "--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-sync "
    "--disable-background-networking --disable-component-update --remote-debugging-port=0 "
    # Its own windows are web pages too, and cost more to load than the dashboard.
    "--no-startup-window --disable-extensions --disable-features=WebUIOmniboxPopup,"
    "WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,SpareRendererForSitePerProcess"
)
_keys = itertools.count()


class Dashboard:
    def __init__(self, inside):
        self.inside = inside
        self._stack = AsyncExitStack()
        with socket.create_server(("127.0.0.1", 0)) as free:  # the same one after a restart
            inside.install.env["ATHLETE_DASHBOARD__PORT"] = str(free.getsockname()[1])

    async def start(self, **options):
        await self.close()
        await self.inside.start(**options)
        enter = self._stack.enter_async_context
        self.url, self.token = await enter(serving(self.inside.athlete, self.inside.workspace))
        self.stranger = await enter(aiohttp.ClientSession(self.url))
        headers = {"Authorization": f"Bearer {self.token}"}
        self.client = await enter(aiohttp.ClientSession(self.url, headers=headers))

    async def close(self):
        await self._stack.aclose()
        await self.inside.close()

    async def ask(self, method, path, **options):
        async with self.client.request(method, f"/api/{path}", **options) as response:
            return await response.json()

    async def begin(self):
        return (await self.ask("POST", "sessions"))["session"]

    async def say(self, session, text, files=(), key=None):
        form = aiohttp.FormData({"text": text}, default_to_multipart=True, quote_fields=False)
        for name, data in files:
            form.add_field("file", data, filename=name)
        path = f"sessions/{session}/messages?key={key or next(_keys)}"
        return await self.ask("POST", path, data=form)


@pytest.fixture
async def dashboard(inside):
    running = Dashboard(inside)
    await running.start()
    yield running
    await running.close()


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    """One browser for all the tests, each of which connects from its own event loop."""
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    profile = tmp_path_factory.mktemp("chromium")
    command = [program, *_FLAGS.split(), f"--user-data-dir={profile}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as browser:
        port = profile / "DevToolsActivePort"
        while not (port.exists() and port.read_text()):
            assert browser.poll() is None, "chromium did not start"
            time.sleep(0.02)
        yield f"http://127.0.0.1:{port.read_text().split()[0]}"
        browser.terminate()


@pytest.fixture
async def page(chromium, dashboard):
    """Signed in. A script error, or anything that the content policy blocks, fails the test."""
    from playwright.async_api import async_playwright, expect

    expect.set_options(timeout=30_000)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.connect_over_cdp(chromium)
        context = await browser.new_context()
        opened, faults = await context.new_page(), []
        opened.on("pageerror", faults.append)
        opened.on("console", lambda it: "Security Policy" in it.text and faults.append(it.text))
        opened.on("dialog", lambda it: asyncio.create_task(it.accept()))
        await opened.goto(f"{dashboard.url}/#token={dashboard.token}")
        await opened.get_by_label("Message").wait_for()
        yield opened
        await context.close()
    assert faults == []

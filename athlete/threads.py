"""Waiting on calls that block, off the event loop."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

T = TypeVar("T")

_imported: dict[str, Any] = {}  # not sys.modules, where one appears before it has been run


def in_daemon_thread(function: Callable[[], T]) -> asyncio.Future[T]:
    """Like `asyncio.to_thread`, but the process can exit without waiting for it."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function())
        except Exception as error:  # noqa: BLE001 - it is raised to whoever waits
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)


async def to_its_end(function: Callable[..., T], *arguments: object) -> T:
    """In a thread. A stop waits for it, so that a lock stays held while it works."""
    running = in_daemon_thread(partial(function, *arguments))
    try:
        return await asyncio.shield(running)
    finally:
        await asyncio.wait([running])


async def imported(module: str) -> Any:
    """A module that start-up leaves out. After this, an import statement for it costs nothing."""
    if module not in _imported:
        _imported[module] = await asyncio.to_thread(import_module, module)
    return _imported[module]

"""One job in a process of its own, so that no file can hang, exhaust or crash Athlete."""

import asyncio
import os
import pickle
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from athlete.errors import UsageError
from athlete.files import open_real
from athlete.threads import imported, in_daemon_thread

Source = Path | bytes  # a path is resolved, and already checked

SECONDS = 90
MOST_MEMORY = 2_000_000_000
_MOST_AT_ONCE = 3
_PASSED_ON = ("HOME", "LANG", "LC_ALL", "TMPDIR", "XDG_CACHE_HOME", "PYTHONUSERBASE")


async def run(job: str, name: str, source: Source | None = None, /, **arguments: object) -> Any:
    """Call `job`, a "module.function" of this package, on the open `source` and the arguments."""
    async with _places(asyncio.get_running_loop()):
        with ExitStack() as files:
            opened = [files.enter_context(open_real(source))] if isinstance(source, Path) else []
            descriptors = [it.fileno() for it in opened]
            # Neither its folder, its PATH nor a PYTHONPATH leads to a workspace.
            child = subprocess.Popen(
                (sys.executable, "-P", "-m", "athlete.documents.worker", str(SECONDS)),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={it: os.environ[it] for it in _PASSED_ON if it in os.environ}
                | {"PATH": os.defpath},
                pass_fds=descriptors,
                start_new_session=True,
            )
        request = job, name, descriptors[0] if opened else source, arguments
        exchange = in_daemon_thread(partial(_exchange, child, request))
        try:
            while not (await asyncio.wait([exchange], timeout=0.05))[0]:
                await _check_memory(child.pid, name)
        finally:
            child.kill()
            result = await exchange
    if child.returncode == -signal.SIGALRM:
        raise UsageError(f"{name} was given up after {SECONDS} s. Try a smaller part of it.")
    if child.returncode:
        raise UsageError(f"{name} crashed its parser: it is damaged, or needs too much memory.")
    if isinstance(result, UsageError):
        raise result
    return result


def _exchange(child: subprocess.Popen[bytes], request: object) -> Any:
    """Blocks. A large result is read straight into place, which holds up no other thread."""
    assert child.stdin and child.stdout
    with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError), child:  # its exit code tells
        with child.stdin:
            pickle.dump(request, child.stdin)
        return pickle.load(child.stdout)
    return None


@cache
def _places(_loop: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
    return asyncio.Semaphore(_MOST_AT_ONCE)


async def _check_memory(pid: int, name: str) -> None:
    """From outside, because macOS enforces no memory limit that a process sets for itself."""
    psutil = await imported("psutil")
    with suppress(psutil.Error):
        if psutil.Process(pid).memory_info().rss > MOST_MEMORY:
            raise UsageError(f"{name} needs more than the 2 GB of memory allowed. Split it up.")

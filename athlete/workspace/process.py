"""A job as the operating system sees it: started under `job.sh`, awaited by its lock, killed."""

import asyncio
import fcntl
import os
import shutil
import signal
import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from athlete.threads import in_daemon_thread

MARK = "_ATHLETE_JOB"  # inherited by all that a job starts, however far it detaches

Child = subprocess.Popen[bytes]

_WRAPPER = str(Path(__file__).with_name("job.sh"))


@cache
def shell() -> str:
    return shutil.which("bash") or "/bin/sh"


class JobProcess(NamedTuple):
    record: Path
    output: Path

    def start(self, command: list[str], seconds: int, cwd: Path, env: Mapping[str, str]) -> Child:
        for path in (self.record, self.output):
            path.parent.mkdir(parents=True, exist_ok=True)
        with self.record.open("wb", buffering=0) as record, self.output.open("wb") as output:
            record.write(b"\n")  # takes a block, so the exit code has room if the disk fills
            fcntl.flock(record, fcntl.LOCK_EX)
            return subprocess.Popen(
                ["/bin/sh", _WRAPPER, str(seconds), *command],
                stdin=record,
                stdout=output,
                stderr=output,
                cwd=cwd,
                env=env,
                start_new_session=True,
            )

    def ended(self, child: Child | None = None) -> asyncio.Future[None]:
        """Resolves when the wrapper lets go of its lock, whichever process started it."""

        def wait() -> None:
            self._is_free(wait=True)
            if child:
                child.wait()

        return in_daemon_thread(wait)

    def is_running(self) -> bool:
        return not self._is_free(wait=False)

    def ending(self) -> str | None:
        """The exit code or "timeout"; None if it died without saying."""
        return self._recorded(1)

    def kill_group(self) -> int | None:
        """Return the pid it had. A recorded pid is trusted only while the lock is held."""
        if not self.is_running() or not (pid := self._recorded(0)):
            return None
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(int(pid), signal.SIGKILL)
        return int(pid)

    def _recorded(self, line: int) -> str | None:
        with suppress(FileNotFoundError, IndexError):
            return self.record.read_bytes().split()[line].decode()
        return None

    def _is_free(self, *, wait: bool) -> bool:
        try:
            with suppress(FileNotFoundError), self.record.open("rb") as record:
                fcntl.flock(record, fcntl.LOCK_SH | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            return False
        return True


def kill_strays(is_marked: Callable[[str], bool], leaders: set[int]) -> None:
    """Kill what left its job's process group: by its mark, its session leader or its parent."""
    import psutil

    def belongs(process: psutil.Process) -> bool:
        with suppress(psutil.Error, OSError):
            return os.getsid(process.pid) in leaders or is_marked(process.environ().get(MARK, ""))
        return False

    # Athlete itself is spared, since a job may be what restarted it.
    seen = {psutil.Process()}
    for _ in range(10):  # what is being killed may still be forking
        found = [it for it in psutil.process_iter() if it not in seen and belongs(it)]
        if not found:
            return
        for process in list(found):
            with suppress(psutil.Error):
                found += process.children(recursive=True)
        for process in set(found) - seen:
            with suppress(psutil.Error):
                process.kill()
        seen.update(found)

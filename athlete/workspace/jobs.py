"""Starting, awaiting, describing and stopping shell jobs. Their truth is in the ledger."""

import asyncio
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from athlete.config import Home, Settings
from athlete.ledger import Tx, jobs
from athlete.redaction import redact
from athlete.workspace.paths import Workspace
from athlete.workspace.process import MARK, JobProcess, kill_strays, shell
from athlete.workspace.sandbox import Confined, Sandbox
from athlete.workspace.sandbox.planted import end_watch

LARGEST_OUTPUT = 2_000_000_000
_SHOWN_AT_EACH_END = 6_000
_OUTPUT_CHECK_SECONDS = 1
SANDBOX_HINT = (
    "If the sandbox caused this, run it again with the `access` it needs: network, .git to commit, "
    ".git/config for git's settings, or any path that is protected, read-only or outside."
)


class Ending(NamedTuple):
    job: int
    outcome: str

    @property
    def status(self) -> str:
        return "done" if self.outcome == "exit code 0" else "failed"

    def record(self, tx: Tx) -> bool:
        """False if the job had been stopped, or its ending is recorded already."""
        return jobs.end(tx, self.job, self.status, self.outcome)


class Jobs:
    def __init__(self, home: Home, settings: Settings) -> None:
        self._home = home
        self._waits: dict[int, asyncio.Future[None]] = {}
        self._environment = {
            name: value
            for name, value in os.environ.items()
            if name in settings.shell.pass_env
            or not (name.startswith("ATHLETE_") or (redact(value) != value and not _is_proxy(name)))
        } | {"GIT_TERMINAL_PROMPT": "0", "PAGER": "cat", "GIT_PAGER": "cat"}
        self.sandbox = Sandbox(settings, self._environment)

    def process(self, session: str, job: int) -> JobProcess:
        return _process(self._home, session, job)

    def start(
        self,
        session: str,
        job: int,
        command: str,
        seconds: int,
        place: Workspace,
        box: Confined | None,
        variables: Mapping[str, str],
    ) -> None:
        process, mark = self.process(session, job), f"{session}-{job}"
        words, environment = [shell(), "-c", command], self._environment
        if box:
            words, environment = box.wrapper + words, box.environment
            box.watch.begin(self._home.watches / mark)
        environment = {**place.redirect(environment), **variables, MARK: mark}
        try:
            child = process.start(words, seconds, place.root, environment)
        except OSError:
            end_watch(self._home.watches / mark)
            raise
        self._wait_for(job, process.ended(child))

    async def wait(self, session: str, job: int, seconds: float) -> Ending | None:
        """How it ended, or None if it is still running after `seconds`."""
        process, clock = self.process(session, job), asyncio.get_running_loop().time
        ended = self._waits.get(job) or self._wait_for(job, process.ended())
        deadline = clock() + seconds
        while not ended.done():
            if (left := deadline - clock()) <= 0:
                return None
            await asyncio.wait([ended], timeout=min(left, _OUTPUT_CHECK_SECONDS))
            if _size(process.output) > LARGEST_OUTPUT:
                await self.kill(session, [job])
                return Ending(job, "killed for printing over 2 GB")
        if process.ending() == "timeout":
            await self.kill(session, [job])
        await self._review(session, job)
        return self.ending(session, job)

    async def _review(self, session: str, job: int) -> None:
        """Disarm what a confined job left behind, and end its output with what the model needs."""
        if not (watch := self._home.watches / f"{session}-{job}").exists():
            return
        process = self.process(session, job)

        def review() -> None:
            if (notes := end_watch(watch)) is not None:
                if process.ending() not in ("0", "timeout", None):
                    notes.append(SANDBOX_HINT)
                with suppress(OSError), process.output.open("ab") as output:
                    output.writelines(os.fsencode(f"\n[{note}]") for note in notes)

        await asyncio.to_thread(review)

    def ending(self, session: str, job: int) -> Ending:
        """What the record says of a job that is no longer running."""
        match self.process(session, job).ending():
            case None:
                return Ending(job, "outcome unknown: it was cut short, and may have had effects")
            case "timeout":
                return Ending(job, "timed out and was killed")
            case code:
                return Ending(job, f"exit code {code}")

    def _wait_for(self, job: int, ended: asyncio.Future[None]) -> asyncio.Future[None]:
        self._waits[job] = ended
        ended.add_done_callback(lambda _: self._waits.pop(job, None))
        return ended

    async def kill(self, session: str, running: Iterable[int], every_job_up_to: int = 0) -> None:
        """Kill these jobs, and all that they or the session's earlier jobs left behind."""
        running = set(running)
        leaders = {pid for job in running if (pid := self.process(session, job).kill_group())}

        def is_marked(mark: str) -> bool:
            owner, _, job = mark.partition("-")
            return owner == session and (int(job) in running or int(job) <= every_job_up_to)

        await asyncio.to_thread(kill_strays, is_marked, leaders)
        for job in running:
            await self._review(session, job)

    def output(self, session: str, job: int) -> str:
        """All that it has printed if that is short, else the two ends and where the rest is."""
        path = self.process(session, job).output
        if not (size := _size(path)):
            return ""
        with path.open("rb") as file:
            if size <= 2 * _SHOWN_AT_EACH_END:
                return file.read(size).decode(errors="replace").rstrip()
            head = file.read(_SHOWN_AT_EACH_END).decode(errors="replace")
            file.seek(size - _SHOWN_AT_EACH_END)
            tail = file.read(_SHOWN_AT_EACH_END).decode(errors="replace").rstrip()
        gap = f"[... {size:,} bytes in all. Page through {path} with read_file ...]"
        return f"{redact(head, cut_end=True)}\n{gap}\n{redact(tail, cut_start=True)}"


@lru_cache(16)
def _process(home: Home, session: str, job: int) -> JobProcess:
    output = home.session(session) / "output" / f"job-{job}.log"
    return JobProcess(home.jobs / f"{session}-{job}", output)


def _is_proxy(name: str) -> bool:
    return name.lower().endswith("_proxy")  # without it, commands could not reach the network


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0

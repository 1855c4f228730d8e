"""Starting `athlete serve` again and again, without paying for its imports each time."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from athlete.logs import newest_first
from tests.fakes.server import until


class Point(NamedTuple):
    """A commit is known by what it writes, since concurrent turns commit in no fixed order."""

    when: str  # "before" or "after"
    tables: str  # joined by "+", or "any"
    number: int  # among this life's commits to those tables

    def __str__(self):
        return f"{self.when}:{self.tables}:{self.number}"


class Nursery(subprocess.Popen):
    """Use it in a `with`. When that ends, so does every life."""

    def __init__(self):
        super().__init__(
            [sys.executable, "-m", "tests.faults.nursery"],
            cwd=Path(__file__).parents[2],
            env={"PATH": os.environ["PATH"], "LANG": "C.UTF-8"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def fork(self, **order):
        print(json.dumps(order), file=self.stdin, flush=True)
        return psutil.Process(int(self.stdout.readline()))


class Lives:
    """One installation's servers, one after another."""

    def __init__(self, nursery, install):
        self._nursery, self._install = nursery, install
        self._folder = install.home.parent
        self.process = None

    def start(self, *, is_watched=False, point=None, constants=()):
        """`constants` has new values for some of Athlete's, by their dotted names."""
        order = {
            "env": self._install.env,
            "folder": str(self._folder),
            "constants": dict(constants),
        }
        self.process = self._nursery.fork(**order, is_watched=is_watched, point=point)

    @property
    def is_alive(self):
        # A zombie counts, since its other threads may still hold the server's lock.
        return self.process is not None and self.process.is_running()

    async def kill(self):
        if self.is_alive:
            with suppress(psutil.NoSuchProcess):
                self.process.kill()
        await until(lambda: not self.is_alive)

    def diary(self, kind):
        """What the watched lives noted: each "commit", "file" or "death"."""
        events = map(json.loads, (self._folder / "diary").read_text().splitlines())
        return [details for name, *details in events if name == kind]

    def complaints(self):
        """Errors in the log, and whatever was printed beside the greeting."""
        printed = (self._folder / "printed").read_text().splitlines()
        logged = newest_first(self._install.home / "logs")
        return [it for it in printed if not it.startswith(("Serving", "Everyone"))] + [
            it for it in logged if it["level"] in ("error", "critical")
        ]

    async def objects(self):
        """How many blocks Python has allocated, and how many objects there are of each type."""
        (path := self._folder / "objects").unlink(missing_ok=True)
        self.process.send_signal(signal.SIGUSR1)
        await until(path.exists)
        return json.loads(path.read_text())


def unfinished(install):
    """What the ledger still has to do."""
    return install.rows("""
        SELECT kind, status FROM executions WHERE ended_at IS NULL
        UNION ALL SELECT 'inbox', entry FROM inbox
        UNION ALL SELECT 'outbox', status FROM outbox WHERE status IN ('pending', 'held', 'dead')
        UNION ALL SELECT 'task', status FROM tasks WHERE ended_at IS NULL
        UNION ALL SELECT 'request', status FROM requests WHERE status = 'pending'
        UNION ALL SELECT 'worktree', status FROM worktrees WHERE status != 'removed'
        UNION ALL SELECT 'errand', action FROM errands
    """)

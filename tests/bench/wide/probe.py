"""The `athlete` command with gauges on it. Usage: probe.py LOG COMMAND ARGUMENT...

It appends one JSON list a line to LOG, and changes nothing that the product does:

    beat   clock, CPU, where   how late the loop ran a timer, and what its thread spent meanwhile
    tx     clock, CPU, writes  one batch on the ledger's thread, with its commit
    steps  count, SQL          a statement that took many steps of SQLite's machine, on any load
    cpu    seconds             of the process and its children, since the last such line
"""

import asyncio
import json
import os
import resource
import signal
import sqlite3
import sys
import time

BEAT = 0.01
STEPS = 20_000  # about a millisecond
_NOTABLE = 0.03  # of CPU since the last beat, after which the loop's place is noted


class Probe:
    def __init__(self, log):
        self._log = os.open(log, os.O_WRONLY | os.O_APPEND)
        self._spent, self._beat_at, self._where = 0, None, ""

    def note(self, *fields):
        os.write(self._log, f"{json.dumps(fields)}\n".encode())

    def note_cpu(self):
        spent = time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        self.note("cpu", spent - self._spent)
        self._spent = spent

    def beat(self):
        now = time.perf_counter(), time.thread_time()
        self.note_cpu()
        if before := self._beat_at:
            self.note("beat", max(now[0] - before[0] - BEAT, 0), now[1] - before[1], self._where)
        self._beat_at, self._where = now, ""
        asyncio.get_running_loop().call_later(BEAT, self.beat)

    def sample(self, _number, frame):
        if self._where or not self._beat_at or time.thread_time() - self._beat_at[1] < _NOTABLE:
            return
        while frame and not (name := frame.f_globals.get("__name__", "")).startswith("athlete"):
            frame = frame.f_back
        self._where = f"{name}:{frame.f_lineno}" if frame else ""

    def watch_the_loop(self):
        run = asyncio.Runner.run

        async def beating(work):
            self._beat_at = None
            self.beat()
            return await work

        asyncio.Runner.run = lambda runner, work: run(runner, beating(work))
        signal.signal(signal.SIGPROF, self.sample)
        signal.setitimer(signal.ITIMER_PROF, BEAT, BEAT)

    def watch_the_ledger(self):
        """At the driver, so that nothing has to be imported sooner than the command would."""
        connect = sqlite3.connect

        def watched(*arguments, **options):
            connection = connect(*arguments, **options, factory=_Watched)
            connection.watch(self.note)
            return connection

        sqlite3.connect = sqlite3.dbapi2.connect = watched


class _Watched(sqlite3.Connection):
    def watch(self, note):
        self._note, self._began, self._sql, self._steps = note, None, "", 0
        self.set_trace_callback(self._starting)
        self.set_progress_handler(self._stepping, STEPS)

    def _stepping(self):
        self._steps += STEPS

    def _starting(self, sql):
        if sql == self._sql:  # a cascade is announced as its statement
            return
        if self._steps > STEPS:  # a statement that is used again keeps its count, so one is chance
            self._note("steps", self._steps, self._sql[:5_000])
        self._sql, self._steps = sql, 0
        if sql.startswith("BEGIN"):
            self._began = time.perf_counter(), time.thread_time(), "IMMEDIATE" in sql

    def commit(self):
        super().commit()
        if began := self._began:
            self._note(
                "tx", time.perf_counter() - began[0], time.thread_time() - began[1], began[2]
            )
        self._began = None


if __name__ == "__main__":
    from athlete_hosts.cli import main

    probe, sys.argv = Probe(sys.argv[1]), sys.argv[2:]
    probe.watch_the_loop()
    probe.watch_the_ledger()
    try:
        main()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        probe.note_cpu()

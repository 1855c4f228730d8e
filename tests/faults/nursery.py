"""A process that imports Athlete once, and forks a life of `athlete serve` for each line it reads.

A life is the product as it ships, but for what `live` puts around it.
"""

import gc
import importlib
import json
import os
import re
import signal
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from athlete.files import write_atomically
from athlete.ledger import store
from athlete.ledger.sqlite import Sqlite
from athlete_hosts.cli import main
from athlete_hosts.telegram.messenger import Telegram
from athlete_hosts.weixin.messenger import Weixin

_IMPORTED_ON_FIRST_USE = [
    "athlete_hosts.cli.app",
    "sqlalchemy.dialects.sqlite",
    "pathspec",
    "pyromark",
]
_WRITE = re.compile(r"\s*(?:INSERT INTO|UPDATE|DELETE FROM) (\w+)")


def watch(diary, point):
    """Note each commit that writes and each file that is replaced, and die at `point`."""
    commit, seen = Sqlite.commit, Counter()

    def note(*fact):
        with diary.open("a") as file:
            file.write(json.dumps(fact) + "\n")

    def passing(when, tables):
        seen.update([(when, tables), (when, "any")])
        note("commit", when, tables, seen[when, tables])
        if point in ([when, it, seen[when, it]] for it in (tables, "any")):
            note("death")
            os.kill(os.getpid(), signal.SIGKILL)

    def watched(database, run, *, writing):
        tables = ""

        def run_and_look(connection):
            nonlocal tables
            # SQLite itself is asked, so that no way of running a statement goes unseen.
            sqlite, statements = connection.connection.driver_connection, []
            changes = sqlite.total_changes
            sqlite.set_trace_callback(statements.append)
            has_news = run(connection)
            if sqlite.total_changes > changes:
                written = {it[1] for it in map(_WRITE.match, statements) if it}
                passing("before", tables := "+".join(sorted(written)) or "other")
            return has_news

        commit(database, run_and_look, writing=writing)
        if tables:
            passing("after", tables)

    Sqlite.commit = watched
    store._LARGEST_BATCH = 1  # transactions that share a commit by chance may also not share one
    sys.addaudithook(lambda name, it: name == "os.rename" and note("file", Path(it[1]).name))


def count_objects(path):
    gc.collect()
    kinds = Counter(type(it).__qualname__ for it in gc.get_objects())
    write_atomically(path, json.dumps([sys.getallocatedblocks(), kinds]).encode())


def live(env, folder, constants, is_watched, point):
    folder = Path(folder)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGUSR1, lambda *_: count_objects(folder / "objects"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for stream in (1, 2):
        os.dup2(os.open(folder / "printed", os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(folder)
    Telegram.pace = Weixin.pace = 0  # the fakes need no pause between sends
    for dotted, value in constants.items():
        module, _, name = dotted.rpartition(".")
        setattr(importlib.import_module(module), name, value)
    if is_watched:
        watch(folder / "diary", point)
    sys.argv = ["athlete", "serve"]
    main()


if __name__ == "__main__":
    for name in _IMPORTED_ON_FIRST_USE:
        importlib.import_module(name)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the dead leave no zombies
    for line in sys.stdin:
        if not (pid := os.fork()):
            live(**json.loads(line))  # it leaves by SystemExit
        print(pid, flush=True)
    for orphan in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            orphan.kill()

"""Real processes of the command, forked from one that has done the imports, which take a second.

They differ from the installed command in what /proc says of their arguments and environment.
"""

import asyncio
import gc
import importlib
import json
import os
import signal
import socket
import subprocess
import sys
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import contextmanager
from functools import partial

_IMPORTED = [
    *("athlete.boundary.conversation", "athlete.http", "sqlalchemy.dialects.sqlite"),
    *("athlete_hosts.cli.app", "athlete_hosts.cli.setup", "athlete_hosts.cli.conversation"),
    *("athlete_hosts.cli.messengers", "athlete_hosts.telegram", "athlete_hosts.weixin"),
]


@contextmanager
def nursery():
    """Yield what `Install.fork` can be set to."""
    ours, theirs = socket.socketpair()
    with theirs:
        parent = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs, env={})
    with parent, ours:
        yield partial(Forked.spawn, ours)


class Forked:
    """As much of asyncio's `Process` as the tests use."""

    returncode = None

    @classmethod
    async def spawn(cls, door, _command, *arguments, env, cwd, stdin, stdout, stderr, **_):
        self, (ours, theirs) = cls(), socket.socketpair()
        wanted = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
        streams = [await self._open(name, it) for name, it in wanted.items()]
        with theirs:
            socket.send_fds(door, [b"."], [*streams, theirs.fileno()])
        for it in streams:
            os.close(it)
        news, self._writer = await asyncio.open_connection(sock=ours)
        self._writer.write(json.dumps([arguments, env, str(cwd)]).encode() + b"\n")
        self.pid = int(await news.readline())
        self._ending = asyncio.create_task(self._await_end(news))
        return self

    async def _open(self, name, wanted):
        """The child's end of that stream."""
        if wanted != PIPE:
            return os.open(os.devnull, os.O_RDWR) if wanted == DEVNULL else os.dup(wanted)
        loop, (read, write) = asyncio.get_running_loop(), os.pipe()
        if name == "stdin":
            self.stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, os.fdopen(write, "wb"))
            return read
        setattr(self, name, reader := asyncio.StreamReader())
        protocol = partial(asyncio.StreamReaderProtocol, reader)
        await loop.connect_read_pipe(protocol, os.fdopen(read, "rb"))
        return write

    async def _await_end(self, news):
        self.returncode = int(await news.readline())
        self._writer.close()
        return self.returncode

    async def wait(self):
        return await asyncio.shield(self._ending)

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _watch(streams, line):
    """Fork the command, and report its id and then its exit code. Only the command returns."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with os.fdopen(line, closefd=False) as orders:
        arguments, env, cwd = json.loads(orders.readline())
    if pid := os.fork():
        for it in streams:
            os.close(it)
        os.write(line, b"%d\n" % pid)
        os.write(line, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        os._exit(0)
    os.setsid()
    for number, it in enumerate(streams):
        os.dup2(it, number)
    for it in (*streams, line):
        os.close(it)
    sys.stdin = os.fdopen(0, encoding="utf-8", closefd=False)
    sys.stdout = os.fdopen(1, "w", encoding="utf-8", closefd=False)
    sys.stderr = os.fdopen(2, "w", 1, encoding="utf-8", closefd=False)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    sys.argv = ["athlete", *arguments]


def _serve():
    from athlete_hosts.cli import main

    for name in _IMPORTED:
        importlib.import_module(name)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(fileno=os.dup(0)) as door:
        while streams := socket.recv_fds(door, 1, 4)[1]:
            if not os.fork():
                door.close()
                _watch(streams[:3], streams[3])
                return main()
            for it in streams:
                os.close(it)
    return None


if __name__ == "__main__":
    _serve()

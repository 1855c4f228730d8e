"""Runs a server for as long as anyone uses it. Usage: python keeper.py USERS COMMAND...

Every Athlete process that uses the server holds a shared lock on the file USERS. The system drops
a lock however its holder ends, so winning that lock means that the last of them has gone.

Standard input is the server's record, already locked. The server inherits it, so that lock lasts
as long as either of the two. The record receives the id of their process group.
"""

import fcntl
import os
import signal
import subprocess
import sys
import threading


def end_when_unused(users: str) -> None:
    fcntl.flock(os.open(users, os.O_RDONLY), fcntl.LOCK_EX)
    os.killpg(0, signal.SIGKILL)  # a model server has nothing to save


def main(users: str, *command: str) -> None:
    os.write(0, f"{os.getpid()}\n".encode())
    threading.Thread(target=end_when_unused, args=[users], daemon=True).start()
    try:
        code = subprocess.call(command)
        ending = f"was ended by {signal.Signals(-code).name}" if code < 0 else f"exited with {code}"
    except OSError as error:
        ending = f"could not be run: {error.strerror}"
    print(command[0], ending, flush=True)
    os.killpg(0, signal.SIGKILL)  # whatever it left behind would hold the record's lock


if __name__ == "__main__":
    main(*sys.argv[1:])

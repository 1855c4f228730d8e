"""File locks that never block the event loop. Closing the file, or dying, lets go of one."""

import fcntl
from typing import IO

POLL_SECONDS = 0.1


def try_lock(file: IO[bytes], *, shared: bool = False) -> bool:
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True

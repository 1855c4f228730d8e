"""Commands that hold still until a test lets them go, and the processes that they become."""

import psutil

from tests.fakes.server import until

# It gives up by itself, so that a failed test leaves nothing behind.
WAIT_FOR_GO = "for _ in $(seq 1200); do [ -e go ] && break; sleep 0.05; done"


async def process_in(pid_file):
    await until(lambda: pid_file.exists() and pid_file.read_text().endswith("\n"))
    return psutil.Process(int(pid_file.read_text()))


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def all_dead(*processes):
    await until(lambda: not any(map(is_alive, processes)))

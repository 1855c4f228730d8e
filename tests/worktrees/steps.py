import asyncio

from tests.fakes.model import Say, use
from tests.fakes.server import until


def shell(command, **more):
    return use("run_shell", command=command, **more)


def held(text="Done"):
    return Say(text, wait=asyncio.Event())


async def statuses_are(install, *wanted):
    """Of the worktrees, in any order."""
    query = "select status from worktrees order by status"
    await until(lambda: [status for (status,) in install.rows(query)] == sorted(wanted))


def worktree(install, task):
    query = f"select path from worktrees join tasks on tasks.id = task_id where name = '{task}'"
    return install.home / install.rows(query)[0][0]

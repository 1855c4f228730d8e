from pathlib import Path

from tests.fakes.model import use
from tests.fakes.server import until


def shell(command, **more):
    return use("run_shell", command=command, **more)


async def statuses_are(install, *wanted):
    """Of the worktrees, in any order."""
    query = "select status from worktrees order by status"
    await until(lambda: [status for (status,) in install.rows(query)] == sorted(wanted))


def _first(install, task, column):
    joined = "worktrees join tasks on tasks.id = task_id"
    return install.rows(f"select {column} from {joined} where name = '{task}' order by 1")[0][0]


def worktree(install, task):
    return Path(_first(install, task, "path"))


def number_of(install, task):
    return _first(install, task, "worktrees.id")

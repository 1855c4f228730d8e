"""Bring the ledger at the given path up to date: wholly, or not at all."""

import fcntl
import os
import sys
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy.exc import DBAPIError

from athlete.ledger import dialect


def upgrade(path: Path) -> None:
    # Two first starts at once would race to switch the journal mode, which waits for no lock.
    fcntl.flock(os.open(path.parent, os.O_RDONLY), fcntl.LOCK_EX)
    path.chmod(0o600)
    with dialect.connect(path) as connection:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        connection.exec_driver_sql("PRAGMA foreign_keys = OFF")  # or rebuilding a table cascades
        dialect.begin(connection, writing=True)
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
        command.upgrade(config, "head")
        connection.commit()


if __name__ == "__main__":
    try:
        upgrade(Path(sys.argv[1]))
    except (CommandError, DBAPIError, OSError) as error:
        sys.exit(str(getattr(error, "orig", error)))

"""Rotating JSON logs that only the user can read and that hold no secret."""

import json
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from athlete.redaction import redact

# Left to itself structlog imports Rich, for console output that is never used: 4 MiB and 40 ms.
_rich_is_blocked = "rich" not in sys.modules
sys.modules.setdefault("rich", None)  # type: ignore[arg-type]
try:
    import structlog
    from structlog.typing import EventDict, Processor
finally:
    if _rich_is_blocked:
        del sys.modules["rich"]

log = structlog.get_logger()

_NAME = "athlete.jsonl"
_FILE_BYTES = 5_000_000
_OLD_FILES = 4


class _PrivateFile(RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        descriptor = os.open(self.baseFilename, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        return TextIOWrapper(os.fdopen(descriptor, "ab"), encoding="utf-8")

    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        # Another process may rotate the file, so it is not kept open between records.
        if self.stream:
            self.stream.close()
            self.stream = None


def _hide_secrets(_logger: object, _method: str, event: EventDict) -> EventDict:
    return {
        key: value if isinstance(value, int | float | None) else redact(str(value))
        for key, value in event.items()
    }


def configure(folder: Path, level: str) -> None:
    """Send structlog's records, and those of libraries, to the log file."""
    folder.mkdir(mode=0o700, exist_ok=True)
    stamps: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", key="time"),
        structlog.processors.format_exc_info,
    ]
    formatter = structlog.stdlib.ProcessorFormatter
    handler = _PrivateFile(folder / _NAME, maxBytes=_FILE_BYTES, backupCount=_OLD_FILES, delay=True)
    render = structlog.processors.JSONRenderer(ensure_ascii=False)
    handler.setFormatter(
        formatter(
            foreign_pre_chain=stamps,
            processors=[formatter.remove_processors_meta, _hide_secrets, render],
        )
    )
    logging.basicConfig(handlers=[handler], level=level.upper(), force=True)
    structlog.configure(
        processors=[*stamps, formatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.make_filtering_bound_logger(level),
    )


def newest_first(folder: Path) -> Iterator[dict[str, Any]]:
    for name in (_NAME, *(f"{_NAME}.{number}" for number in range(1, _OLD_FILES + 1))):
        with suppress(FileNotFoundError):
            for line in reversed((folder / name).read_bytes().splitlines()):
                with suppress(ValueError):  # a kill can cut a line short
                    yield json.loads(line)

"""A turn's progress, as printed lines."""

import re
import time
from collections.abc import Callable

from athlete.events import Activity, Status, ToolFailed, ToolStarted
from athlete.language import tr
from athlete.messages import Delivery

from .display import plain

_STATUS_SECONDS = 10


class StatusLines:
    """A printed line cannot be replaced, so news that differs only in its figures is spaced out."""

    def __init__(self, print_line: Callable[[str], None]) -> None:
        self._print_line = print_line
        self._words, self._printed_at = "", 0.0

    def show(self, status: Status) -> None:
        words, now = re.sub(r"\d+", "", status.line), time.monotonic()
        if words != self._words or now - self._printed_at >= _STATUS_SECONDS:
            self._words, self._printed_at = words, now
            self._print_line(plain(f"· {status.line}"))


class Commentary:
    """All that happens in a turn, except its last answer, which the caller prints."""

    def __init__(self, print_line: Callable[[str], None]) -> None:
        self._print_line, self._statuses = print_line, StatusLines(print_line)
        self._answer = ""

    def __call__(self, news: Activity | Delivery) -> None:
        match news:
            case ToolStarted(summary):
                self._print_line(plain(f"· {summary}"))
            case ToolFailed(reason):
                self._print_line(plain(f"  ! {reason}"))
            case Status():
                self._statuses.show(news)
            case Delivery(kind="answer"):
                if self._answer:
                    self._print_line(self._answer)
                self._answer = worded(news)
            case Delivery():
                self._print_line(worded(news))


def worded(delivery: Delivery) -> str:
    if delivery.file:
        return plain(f"{tr('File: {file}', file=delivery.file)}\n{delivery.text}".strip())
    return plain(delivery.text)

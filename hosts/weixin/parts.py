"""The WeChat messages that one delivery becomes."""

import io
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from athlete.language import marked, tr
from athlete.messages import Delivery

from ..chat.messenger import Refused
from . import markdown

MOST_PIECES = 3
_PIECE = 3750  # of WeChat's 4,000 characters; the rest is for the notes that follow a piece
_BEGINNING = 1500

_HOW_TO_DECIDE = marked("Reply 1 to approve, 2 to deny. 回复 1（同意）或 2（拒绝）。")
_HOW_TO_GRANT = marked("3 for this session, 4 always. 3（本次会话都同意），4（总是同意）。")
_REST_IN_FILE = marked("Continued in `{file}`. 余下内容见 `{file}`。")
_WHOLE_IN_FILE = marked(
    "This is only the beginning: read all of it in `{file}`. 以上仅为开头，全文见 `{file}`。"
)


@dataclass(frozen=True)
class Upload:
    name: str
    content: Path | bytes

    def open(self) -> BinaryIO:
        if isinstance(self.content, bytes):
            return io.BytesIO(self.content)
        try:
            return self.content.open("rb")
        except OSError as error:
            raise Refused(
                tr("its copy in the outbox cannot be read: {why}", why=error.strerror)
            ) from None


Part = str | Upload


def parts_of(delivery: Delivery) -> list[Part]:
    if delivery.file:
        return [*_text_parts(delivery), Upload(delivery.file.name, delivery.file)]
    return _text_parts(delivery) or ["…"]


def _text_parts(delivery: Delivery) -> list[Part]:
    text, asks = delivery.text, delivery.kind == "request"
    render = markdown.adapt if asks or delivery.kind == "answer" else markdown.plain
    hint = "" if delivery.request is None else f"\n\n{tr(_HOW_TO_DECIDE)}"
    hint += f"\n\n{tr(_HOW_TO_GRANT)}" if delivery.grantable else ""

    # A command is approved as a whole, so it is never spread over several messages.
    most = 1 if asks or delivery.file else MOST_PIECES
    pieces = list(islice(markdown.split(text, _PIECE), most + 1))
    if len(pieces) <= most:
        return [*map(render, pieces[:-1]), render(pieces[-1]) + hint] if pieces else []

    if asks:  # the file goes first: nobody is asked to decide before they can read all of it
        start = render(next(markdown.split(text, _BEGINNING)))
        whole = Upload("request.txt", text.encode())
        return [whole, f"{start}\n\n{tr(_WHOLE_IN_FILE, file=whole.name)}{hint}"]
    start = markdown.beginning(text, _BEGINNING)
    name = "answer.md" if delivery.kind == "answer" else "message.txt"
    opening = f"{render(start).rstrip()}\n\n{tr(_REST_IN_FILE, file=name)}{hint}".lstrip()
    return [opening, Upload(name, text.removeprefix(start).encode())]

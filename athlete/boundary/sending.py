"""send_file: the tool that a host injects, because only a host can deliver."""

import asyncio
import secrets
from pathlib import Path

from athlete.agent.replies import as_the_models
from athlete.errors import UsageError
from athlete.files import chunks_to_send, replacing, safe_name, size_in_words
from athlete.ledger import Tx, channels, outbox
from athlete.tools import Context, Governance, Outcome, Params, tool


class Send(Params):
    path: str
    caption: str = ""

    def summary(self) -> str:
        return self.path

    def paths(self) -> list[str]:
        return [self.path]


@tool(Governance("read", "low", after_crash="repeat", roles="lead"))
async def send_file(params: Send, context: Context) -> Outcome:
    """Send a file to the person."""
    turn, path = context.turn, context.workspace.file(params.path)
    channel, size = turn.session.route.channel, path.stat().st_size
    limit = await turn.ledger.read(channels.load, channel, channels.FILE_LIMIT)
    if limit and size > limit:
        raise UsageError(
            f"{params.path} is {size:,} bytes, over the {size_in_words(limit)} limit on {channel}. "
            "Compress it or split it."
        )
    if limit and not size:
        raise UsageError(f"{params.path} is empty, and {channel} takes no empty file.")
    copy = context.workspace.home.outbox / secrets.token_hex(8) / safe_name(path.name)
    await asyncio.to_thread(_capture, path, copy)

    def queue(tx: Tx) -> None:
        session = turn.session
        caption = as_the_models(params.caption)
        outbox.tell(tx, session, caption, "file", file=copy)

    return Outcome(f"{path.name} ({size_in_words(size)}) is queued for delivery.", record=queue)


def _capture(source: Path, copy: Path) -> None:
    """What is sent is the file as it was now, however long the delivery takes."""
    with replacing(copy) as captured:
        captured.writelines(chunks_to_send(source))

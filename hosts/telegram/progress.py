"""The one quiet line about long work: sent once, edited as work goes on, and then deleted."""

from contextlib import suppress

from athlete.boundary import Channel
from athlete.messages import Json

from ..chat.messenger import Refused
from .api import BadRequest, BotApi
from .outbound import NO_LINK_PREVIEW

_LONGEST = 200


async def keep_shown(api: BotApi, chat: str, text: str, message: int | None) -> int:
    """Send `text` with no sound, or make `message` say it. Return the message's id."""
    shown: Json = {"chat_id": int(chat), "text": text, "link_preview_options": NO_LINK_PREVIEW}
    if message is None:
        return int(
            (await api.call("sendMessage", disable_notification=True, **shown))["message_id"]
        )
    with suppress(BadRequest):  # it is unchanged, or the person deleted it
        await api.call("editMessageText", message_id=message, **shown)
    return message


class ProgressLines:
    """Their ids are in the ledger too, so a line that a crash left behind is still removed."""

    def __init__(self, channel: Channel, api: BotApi) -> None:
        self._channel = channel
        self._api = api
        self._key = f"progress:{api.bot}"
        self._lines: dict[str, int] = {}

    async def show(self, chat: str, line: str) -> None:
        before = self._lines.get(chat)
        self._lines[chat] = await keep_shown(self._api, chat, line[:_LONGEST], before)
        if before is None:
            await self._save()

    async def clear(self, chat: str) -> None:
        if (message := self._lines.pop(chat, None)) is not None:
            await self._delete(chat, message)
            await self._save()

    async def clear_leftovers(self) -> None:
        if saved := await self._channel.load(self._key):
            for chat, message in saved.items():
                if self._lines.get(chat) != message:
                    await self._delete(chat, message)
            await self._save()

    async def _delete(self, chat: str, message: int) -> None:
        with suppress(Refused):  # it is gone already, or too old to delete
            await self._api.call("deleteMessage", chat_id=int(chat), message_id=message)

    async def _save(self) -> None:
        await self._channel.save({self._key: dict(self._lines) or None})

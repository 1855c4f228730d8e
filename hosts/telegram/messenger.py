"""Telegram as a `Messenger`: the poll and its offset, and the calls that go on beside it."""

from collections.abc import AsyncIterator, Sequence
from functools import partial

from athlete.boundary import COMMANDS, Channel
from athlete.language import tr
from athlete.logs import log
from athlete.messages import Attachment, Delivery, Inbound, Json

from ..chat.cutting import fitting
from ..chat.messenger import Batch, Messenger, Receipt, Unavailable
from ..chat.side_calls import SideCalls
from . import outbound
from .api import DOWNLOAD_LIMIT, BotApi, WebhookActive
from .inbound import KINDS, Press, Reading
from .markdown import render
from .outbound import Part
from .progress import ProgressLines, keep_shown
from .styled import TEXT_LIMIT

_DRAFT = 1  # one id for every preview, so that each replaces the last


class Telegram(Messenger[Part]):
    edits_messages = True
    offers_again = True
    pace = 1.0
    download_limit = DOWNLOAD_LIMIT

    def __init__(self, channel: Channel, api: BotApi, wait: int = 25, grace: float = 10) -> None:
        """Telegram holds a poll for `wait` seconds; `grace` later, the poll counts as hung."""
        super().__init__(channel)
        self._api = api
        self._wait, self._grace = wait, grace
        self._lines = ProgressLines(channel, api)
        self._cursor_key = f"cursor:{api.bot}"
        self._cursor: Json | None = None
        self._has_polled = False
        self._healthy = False
        self._presses: list[Press] = []
        self._side_calls = SideCalls(channel.name)

    # In

    async def poll(self) -> Batch:
        if not self._has_polled:
            self._cursor = await self.channel.load(self._cursor_key)
        updates = await self._updates()
        reading = Reading(self.channel, self._api.bot)
        for update in updates:
            await reading.add(update)
        self._presses = reading.presses
        # An offset is dropped once it has confirmed its batch. After a quiet week Telegram may
        # start again from a lower id, which an old offset could confirm unread.
        cursor = {"offset": updates[-1]["update_id"] + 1} if updates else None
        return Batch(reading.messages, {self._cursor_key: cursor})

    async def _updates(self) -> list[Json]:
        # With no good poll behind it, one that returns at once tells `status` the sooner.
        wait, self._healthy = self._wait if self._healthy else 0, False
        ask = partial(
            self._api.call,
            "getUpdates",
            deadline=wait + self._grace,
            timeout=wait,
            offset=self._cursor and self._cursor["offset"],
            allowed_updates=KINDS,
        )
        try:
            updates = await ask()
        except WebhookActive:
            log.warning("removing the bot's webhook, which keeps it from being polled")
            await self._api.call("deleteWebhook")
            updates = await ask()
        if not isinstance(updates, list):
            raise Unavailable(tr("The answer is not the Bot API's. Check telegram.api_url."))
        self._healthy = True
        return [u for u in updates if isinstance(u, dict) and isinstance(u.get("update_id"), int)]

    def committed(self, batch: Batch) -> None:
        self._cursor = batch.state[self._cursor_key]
        for press in self._presses:
            self._side_calls.start(partial(self._acknowledge, press))
        if not self._has_polled:
            self._has_polled = True
            self._side_calls.start(self._set_menu)
            self._side_calls.start(self._lines.clear_leftovers)

    def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        return self._api.download(attachment.ref["file_id"])

    # Out

    def split(self, delivery: Delivery) -> Sequence[Part]:
        return outbound.split(delivery)

    async def send(self, delivery: Delivery, part: Part) -> Receipt:
        await outbound.send(self._api, delivery.chat, part)
        return Receipt()  # a reply carries the text it quotes, so none need be remembered

    async def answer_unstored(self, message: Inbound, text: str) -> None:
        await outbound.send(self._api, message.user, outbound.Message(render(text)))

    async def typing(self, chat: str) -> None:
        await self._api.call("sendChatAction", chat_id=int(chat), action="typing")

    async def preview(self, chat: str, text: str) -> None:
        """A draft vanishes by itself, so a crash leaves no half answer in the chat."""
        if pieces := list(render(text).split()):
            await self._api.call(
                "sendMessageDraft",
                chat_id=int(chat),
                draft_id=_DRAFT,
                text=pieces[-1].text,
                entities=[entity.as_json() for entity in pieces[-1].entities if not entity.url],
            )

    async def progress(self, chat: str, line: str) -> None:
        await self._lines.show(chat, line)

    async def keep_shown(self, chat: str, text: str, message: int | None) -> int:
        return await keep_shown(self._api, chat, fitting(text, TEXT_LIMIT), message)

    async def quiet(self, chat: str) -> None:
        await self._lines.clear(chat)

    async def close(self) -> None:
        await self._side_calls.end()
        await self._api.close()

    # On the side

    async def _set_menu(self) -> None:
        menu = [{"command": name, "description": c.summary} for name, c in COMMANDS.items()]
        await self._api.call("setMyCommands", commands=menu)

    async def _acknowledge(self, press: Press) -> None:
        """Stop the button's spinner and take the buttons away, if the core took the decision."""
        user = press.decision.user
        if await self.channel.recall(user, press.decision.key) is None:
            return
        call = self._api.call
        # Apart, because a press that waited through a restart is too old to be answered.
        self._side_calls.start(partial(call, "answerCallbackQuery", callback_query_id=press.query))
        await call("editMessageReplyMarkup", chat_id=int(user), message_id=press.message)

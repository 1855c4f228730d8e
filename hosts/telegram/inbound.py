"""Updates to `Inbound`. Only private chats are read; who is admitted is the core's decision."""

import hashlib
import re
import time
from dataclasses import dataclass, field, replace

from athlete.boundary import Channel
from athlete.logs import log
from athlete.messages import Inbound, Json

from ..chat.cutting import width
from . import content
from .styled import TEXT_LIMIT

KINDS = ("message", "edited_message", "callback_query")

_NEAR_THE_LIMIT = 4000  # the apps cut a long paste at a line's end when there is one close by
_UNREADABLE = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)
_DECISION = re.compile(r"/(approve|deny) \d+( session| always)?")
_START = re.compile(r"/start(?:\s+(\S+))?", re.IGNORECASE)


@dataclass(frozen=True)
class Press:
    """A button press: the decision it stands for, and what is needed to acknowledge it."""

    decision: Inbound
    query: str
    message: int


@dataclass
class Reading:
    """The translation of one batch.

    Keys are never made of update ids, which Telegram may start again lower. A message's key ends
    with a digest of what it shows, by which an edit that changes nothing is known.
    """

    channel: Channel
    bot: str
    messages: list[Inbound] = field(default_factory=list)
    presses: list[Press] = field(default_factory=list)
    _showing: dict[str, str] = field(default_factory=dict)  # what the ledger does not know yet

    async def add(self, update: Json) -> None:
        try:
            match update:
                case {"message": message} if _is_private(message, message.get("from")):
                    self._add_message(message)
                case {"edited_message": message} if _is_private(message, message.get("from")):
                    await self._add_edit(message)
                case {
                    "callback_query": {"message": message, "from": sender, "data": data} as query
                }:
                    if _is_private(message, sender) and _DECISION.fullmatch(data):
                        self._add_press(query)
        except _UNREADABLE as error:
            # Raising would stop the offset here, and every later message with it.
            log.warning("unreadable update", update=update["update_id"], error=repr(error))

    def _add_message(self, message: Json) -> None:
        if inbound := self._translate(message):
            self._showing[self._place(message)] = inbound.key
            self.messages.append(_as_typed(inbound, message))

    async def _add_edit(self, message: Json) -> None:
        # A live location is edited every few seconds, and each edit would start a turn.
        if "location" in message or not (inbound := self._translate(message)):
            return
        place = self._place(message)
        if await self._already_shows(place, inbound):
            return
        self._showing[place] = inbound.key
        edited_at = int(message.get("edit_date", inbound.sent_at))
        key, state = f"{inbound.key}:{edited_at}", {f"edit:{place}": {"shows": inbound.key}}
        self.messages.append(replace(inbound, key=key, sent_at=edited_at, edited=True, state=state))

    async def _already_shows(self, place: str, edit: Inbound) -> bool:
        if place in self._showing:
            return self._showing[place] == edit.key
        if last_edit := await self.channel.load(f"edit:{place}"):
            return bool(last_edit["shows"] == edit.key)
        return await self.channel.recall(edit.user, edit.key) is not None

    def _add_press(self, query: Json) -> None:
        sender, key = query["from"], f"{self.bot}:press:{query['id']}"
        name = content.name_of(sender)
        decision = Inbound(key, str(sender["id"]), query["data"], time.time(), name)
        self.presses.append(Press(decision, query["id"], query["message"]["message_id"]))
        self.messages.append(decision)

    def _place(self, message: Json) -> str:
        return f"{self.bot}:{message['chat']['id']}:{message['message_id']}"

    def _translate(self, message: Json) -> Inbound | None:
        text, files = content.words(message), content.attachments(message)
        if not text and not files:
            return None
        # Under its heading, someone else's text cannot be taken for a command or a decision.
        text = "\n".join(filter(None, (content.origin(message), text)))
        shown = repr((text, [file.ref["file_unique_id"] for file in files]))
        return Inbound(
            key=f"{self._place(message)}:{hashlib.sha256(shown.encode()).hexdigest()[:12]}",
            user=str(message["chat"]["id"]),
            text=text,
            sent_at=float(message["date"]),
            name=content.name_of(message["from"]),
            attachments=files,
            quote=content.quote(message),
            borrowed=text if content.origin(message) else "",
        )


def _is_private(message: Json, sender: Json | None) -> bool:
    chat = message["chat"]
    return chat["type"] == "private" and sender is not None and sender["id"] == chat["id"]


def _as_typed(inbound: Inbound, message: Json) -> Inbound:
    """Undo what the app does to a new message: its /start, albums and cut pastes."""
    text = inbound.text
    if start := _START.fullmatch(text):
        text = f"/link {start[1]}" if start[1] else "/help"
    length = width(message.get("text", ""))
    cut = length >= _NEAR_THE_LIMIT and not content.origin(message)
    if cut and length < TEXT_LIMIT:
        text += "\n"  # it stopped short, so at a line's end, which was then trimmed
    return replace(inbound, text=text, cut=cut, grouped="media_group_id" in message)

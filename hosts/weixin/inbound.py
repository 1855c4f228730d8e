"""From iLink's messages to Athlete's."""

import hashlib
import time
import unicodedata
from collections.abc import Sequence

from athlete.boundary import Channel, persistently
from athlete.messages import Attachment, Inbound, Scope

from ..chat.cutting import width
from . import quota
from .account import Login
from .quotes import select
from .wire import FROM_BOT, Item, Kind, Message, Reference

_DECISIONS: dict[str, tuple[bool | None, Scope]] = {
    **dict.fromkeys(("1", "同意"), (True, "once")),
    **dict.fromkeys(("2", "拒绝"), (False, "once")),
    "3": (True, "session"),
    "4": (True, "always"),
}
_PASTE_CUT = range(1950, 2100)  # WeChat cuts a long paste near 2,048 characters
_AUDIO_SUFFIXES = {1: "pcm", 2: "adpcm", 4: "spx", 5: "amr", 7: "mp3", 8: "ogg"}


async def translate(messages: Sequence[Message], login: Login, channel: Channel) -> list[Inbound]:
    """The messages that people wrote in private chats."""
    batch: list[Inbound] = []

    async def quoted_text(user: str, reference: Reference) -> str:
        item = reference.message_item or Item()
        key = reference.svr_id or item.msg_id
        # The quoted message may have come in this batch, which is not stored yet.
        text = _words(item) or next((m.text for m in batch if (m.user, m.key) == (user, key)), "")
        if key and not text:
            recalled = await persistently(channel.recall, user, key)
            text = recalled or ""
        if text and reference.partial_text:
            return select(text, reference.partial_text)
        attached = _attachment(item)
        unknown = (
            f"[{attached.name}]" if attached else "[an earlier message with no text on record]"
        )
        return text or reference.title or unknown

    for message in messages:
        user = message.from_user_id
        if user and not message.group_id and message.message_type != FROM_BOT:
            quotes = [await quoted_text(user, i.ref_msg) for i in message.item_list if i.ref_msg]
            inbound = _inbound(message, login, "\n".join(quotes))
            if inbound.text or inbound.attachments or inbound.quote:
                batch.append(inbound)
    return batch


def _inbound(message: Message, login: Login, quote: str) -> Inbound:
    items, user = message.item_list, message.from_user_id
    quoted = [i.ref_msg.message_item for i in items if i.ref_msg and i.ref_msg.message_item]
    key = message.message_id or hashlib.sha256(repr(message).encode()).hexdigest()[:32]
    text = "\n".join(filter(None, map(_words_or_excuse, items)))
    now = time.time()
    sent_at = message.create_time_ms / 1000 if 0 < message.create_time_ms < now * 1000 else now
    typed = all(item.type == Kind.TEXT for item in items)
    # Beside a quote, "1" may well pick an option from the quoted list.
    decision, scope = _DECISIONS.get(unicodedata.normalize("NFKC", text).strip(), (None, "once"))
    return Inbound(
        key=key,
        user=user,
        text=text,
        sent_at=sent_at,
        attachments=tuple(filter(None, map(_attachment, (*items, *quoted)))),
        quote=quote,
        cut=typed and (len(text) in _PASTE_CUT or width(text) in _PASTE_CUT),
        approves=decision if typed and not quote else None,
        scope=scope,
        state=quota.opened(login, user, key, message.context_token, sent_at),
    )


def _words(item: Item) -> str:
    if item.voice_item and item.voice_item.text:
        # The label also keeps a misheard word from being taken for a command.
        return f"[voice, as WeChat heard it] {item.voice_item.text}"
    return item.text_item.text if item.text_item else ""


def _words_or_excuse(item: Item) -> str:
    if item.text_item or item.ref_msg or _words(item) or _attachment(item):
        return _words(item)
    return f"[something that WeChat does not pass on to bots, of type {item.type}]"


def _attachment(item: Item) -> Attachment | None:
    if payload := item.image_item:
        name = "image.jpg"
    elif payload := item.video_item:
        name = "video.mp4"
    elif payload := item.voice_item:
        name = f"voice.{_AUDIO_SUFFIXES.get(payload.encode_type, 'silk')}"
    elif payload := item.file_item:
        name = payload.file_name or "file"
    if not (payload and payload.media):
        return None
    ref = {
        "url": payload.media.full_url,
        "param": payload.media.encrypt_query_param,
        "hex_key": payload.aeskey,
        "key": payload.media.aes_key,
        "may_be_plain": payload is item.image_item,
    }
    is_voice = payload is item.voice_item  # which WeChat does not let anyone forward
    return Attachment(name, ref, payload.len, payload.playtime / 1000, is_voice, bool(payload.text))

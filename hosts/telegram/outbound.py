"""Deliveries to messages: what each becomes, and the plainer form to try when one is refused."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from athlete.language import term, tr
from athlete.messages import Delivery, Json

from ..chat.cutting import width
from .api import BadRequest, BotApi
from .markdown import render
from .styled import Styled

# A preview would have Telegram fetch an address that the model chose, and all that it put there.
NO_LINK_PREVIEW = {"is_disabled": True}

_CAPTION_LIMIT = 1024
_PHOTO_LIMIT = 10_000_000
_PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")


@dataclass(frozen=True)
class Message:
    body: Styled
    request: int | None = None  # the one that its buttons decide
    grantable: bool = False


@dataclass(frozen=True)
class Upload:
    path: Path
    caption: str = ""


Part = Message | Upload


def split(delivery: Delivery) -> list[Part]:
    text = delivery.text
    if delivery.file:
        if width(text) <= _CAPTION_LIMIT:
            return [Upload(delivery.file, text)]
        return [Upload(delivery.file), *map(Message, Styled(text).split())]
    whole = render(text) if delivery.kind in ("answer", "request") else Styled(text)
    *pieces, last = list(whole.split()) or [Styled(tr("(empty)"))]  # Telegram refuses a blank
    request = delivery.request if delivery.kind == "request" else None
    return [*map(Message, pieces), Message(last, request, delivery.grantable)]


async def send(api: BotApi, chat: str, part: Part) -> None:
    if isinstance(part, Upload):
        await _send_file(api, chat, part)
    else:
        await _send_text(api, chat, part)


async def _send_text(api: BotApi, chat: str, message: Message) -> None:
    body = message.body
    common: Json = {"chat_id": int(chat), "link_preview_options": NO_LINK_PREVIEW}
    if message.request is not None:
        common["reply_markup"] = _buttons(message.request, message.grantable)
    if body.entities:
        with suppress(BadRequest):
            entities = [entity.as_json() for entity in body.entities]
            await api.call("sendMessage", text=body.text, entities=entities, **common)
            return
    await api.call("sendMessage", text=body.plain(), **common)


async def _send_file(api: BotApi, chat: str, upload: Upload) -> None:
    path, common = upload.path, {"chat_id": chat, "caption": upload.caption}
    # Whether its shape will do for a photo is left to Telegram, which has to decode it anyway.
    with suppress(BadRequest, OSError):
        if path.suffix.lower() in _PHOTO_SUFFIXES and path.stat().st_size <= _PHOTO_LIMIT:
            await api.upload("sendPhoto", "photo", path, **common)
            return
    await api.upload(
        "sendDocument", "document", path, disable_content_type_detection=True, **common
    )


def _buttons(request: int, grantable: bool) -> Json:
    rows = [{tr("Approve"): f"/approve {request}", tr("Deny"): f"/deny {request}"}]
    if grantable:
        rows += [{term(it).title(): f"/approve {request} {it}" for it in ("session", "always")}]
    return {
        "inline_keyboard": [
            [{"text": label, "callback_data": data} for label, data in row.items()] for row in rows
        ]
    }

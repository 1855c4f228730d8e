"""A strict Bot API server, and the people who write to its bot.

It refuses what Telegram is documented to refuse. A refusal that a careful client would never
earn is also noted in `invalid`, so a fallback cannot hide it from a test.
"""

import asyncio
import itertools
import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import web

from tests.fakes.server import Server, until

TOKEN = "4242:AAE-secret-half-of-the-bot-token"
BOT_NAME = "athlete_test_bot"

_ENTITY_TYPES = {"bold", "italic", "underline", "strikethrough", "code", "pre", "text_link"} | {
    "blockquote",
    "expandable_blockquote",
    "spoiler",
}


class Refusal(Exception):
    def __init__(self, status, description, **parameters):
        self.status, self.description, self.parameters = status, description, parameters


class Invalid(Refusal):
    def __init__(self, description):
        super().__init__(400, f"Bad Request: {description}")


@dataclass
class Sent:
    """A message from the bot, as it stands in the chat now."""

    id: int
    method: str
    text: str = ""
    entities: list = field(default_factory=list)
    buttons: dict = field(default_factory=dict)  # label to callback data
    silent: bool = False
    file_name: str = ""
    content: bytes = b""

    def styled(self, kind):
        """The stretches of text that have this kind of entity."""
        units = self.text.encode("utf-16-le")
        spans = ((e["offset"], e["length"]) for e in self.entities if e["type"] == kind)
        return [units[2 * at : 2 * (at + length)].decode("utf-16-le") for at, length in spans]


@dataclass
class Rule:
    """Meets the calls of `method` for which `when` holds: with a refusal, or else with silence."""

    method: str
    refusal: Refusal | None
    times: float
    when: object
    met: int = 0

    def lift(self):
        self.times = 0


class Person:
    """A user and their private chat with the bot."""

    def __init__(self, telegram, id, name):
        self._telegram = telegram
        self.id = id
        self.user = {"id": id, "is_bot": False, "first_name": name}
        self.chat = {"id": id, "type": "private", "first_name": name}
        self.received = []
        self.drafts = []
        self.typing = 0
        self.message_ids = itertools.count(1)
        self._read = 0

    def says(self, text=None, **fields):
        message = {"message_id": next(self.message_ids), "date": int(time.time())}
        message |= {"from": self.user, "chat": self.chat} | ({"text": text} if text else {})
        return self._telegram.push(message=message | fields)["message"]

    def sends_photo(self, content, **fields):
        sizes = [
            self._telegram.store(b"a thumbnail") | {"width": 90, "height": 60},
            self._telegram.store(content) | {"width": 1280, "height": 853},
        ]
        return self.says(photo=sizes, **fields)

    def sends_file(self, name, content, **fields):
        return self.says(document=self._telegram.store(content) | {"file_name": name}, **fields)

    def edits(self, message, **changes):
        edited_at = max(int(time.time()), message.get("edit_date", 0) + 1)
        edited = message | changes | {"edit_date": edited_at}
        return self._telegram.push(edited_message=edited)["edited_message"]

    def presses(self, sent, data):
        query = f"query-{next(self._telegram.serials)}"
        self._telegram.spinning.add(query)
        message = {"message_id": sent.id, "date": 1, "chat": self.chat}
        press = {"id": query, "from": self.user, "message": message, "data": data}
        self._telegram.push(callback_query=press)

    async def reads(self, text=""):
        """Wait for an unread message that holds `text`. Those before it count as read."""

        def find():
            return next((m for m in self.received if m.id > self._read and text in m.text), None)

        found = await until(find)
        self._read = found.id
        return found

    @property
    def texts(self):
        return [sent.text for sent in self.received]


class FakeTelegram(Server):
    def __init__(self):
        super().__init__()
        self.token = TOKEN
        self.people = {}
        self.updates = []  # not yet confirmed
        self.next_update = 700_000
        self.serials = itertools.count(1)
        self.calls = []  # (method, parameters), refused ones too
        self.invalid = []
        self.spinning = set()  # button presses that await their answer
        self.menu = []
        self.webhook = False
        self._files = {}
        self._rules = []
        self._kinds = ["message"]  # as another program might have left it
        self._news = asyncio.Event()
        self._poller = None
        self.app.router.add_post("/bot{token}/{method}", self._call)
        self.app.router.add_get("/file/bot{token}/files/{id}", self._download)

    # For tests

    def person(self, id, name):
        return self.people.setdefault(id, Person(self, id, name))

    def push(self, **content):
        update = {"update_id": self.next_update, **content}
        self.next_update += 1
        self.offer(update)
        return update

    def offer(self, update):
        self.updates.append(update)
        self._news.set()

    def store(self, content):
        id = f"file-{next(self.serials)}"
        self._files[id] = content
        return {"file_id": id, "file_unique_id": f"unique-{id}", "file_size": len(content)}

    def refuse(self, method, status, description, *, times=1, when=None, **parameters):
        self._rules.append(Rule(method, Refusal(status, description, **parameters), times, when))
        return self._rules[-1]

    def hang(self, method, *, times=1, when=None):
        self._rules.append(Rule(method, None, times, when))
        return self._rules[-1]

    def called(self, method):
        return [parameters for name, parameters in self.calls if name == method]

    async def confirmed(self):
        await until(lambda: not self.updates)

    # The wire

    async def _call(self, request):
        method = request.match_info["method"]
        try:
            if request.match_info["token"] != self.token:
                raise Refusal(401, "Unauthorized")
            if not (handler := getattr(self, f"_on_{method}", None)):
                raise Refusal(404, "Not Found")
            parameters = await _parameters(request)
            self.calls.append((method, parameters))
            await self._apply_rules(method, parameters)
            return web.json_response({"ok": True, "result": await handler(**parameters)})
        except Refusal as refusal:
            if isinstance(refusal, Invalid):
                self.invalid.append(f"{method}: {refusal.description}")
            body = {"ok": False, "error_code": refusal.status, "description": refusal.description}
            body |= {"parameters": refusal.parameters} if refusal.parameters else {}
            return web.json_response(body, status=refusal.status)
        except TypeError as error:  # a parameter is missing, or is one that the method lacks
            self.invalid.append(f"{method}: {error}")
            raise

    async def _apply_rules(self, method, parameters):
        for rule in self._rules:
            applies = rule.method == method and (not rule.when or rule.when(parameters))
            if applies and rule.met < rule.times:
                rule.met += 1
                if rule.refusal:
                    raise rule.refusal
                await asyncio.Event().wait()

    async def _download(self, request):
        content = self._files.get(request.match_info["id"])
        if request.match_info["token"] != self.token or content is None:
            raise web.HTTPNotFound
        return web.Response(body=content)

    # The methods

    async def _on_getMe(self):
        return {"id": int(self.token.split(":")[0]), "is_bot": True, "username": BOT_NAME}

    async def _on_deleteWebhook(self, drop_pending_updates=False):
        self.webhook = False
        if drop_pending_updates:
            self.updates.clear()
        return True

    async def _on_getUpdates(self, offset=0, limit=100, timeout=0, allowed_updates=None):
        if self.webhook:
            raise Refusal(409, "Conflict: can't use getUpdates method while webhook is active")
        self._kinds = self._kinds if allowed_updates is None else allowed_updates
        if offset < 0:
            del self.updates[:offset]
        elif offset <= self.next_update + 10:
            self.updates = [update for update in self.updates if update["update_id"] >= offset]
        self._poller = me = object()
        self._news.set()
        with suppress(TimeoutError):
            async with asyncio.timeout(min(timeout, 50)):
                while not self._offered() and self._poller is me:
                    self._news.clear()
                    await self._news.wait()
        if self._poller is not me:
            raise Refusal(409, "Conflict: terminated by other getUpdates request")
        return self._offered()[:limit]

    def _offered(self):
        return [update for update in self.updates if any(kind in update for kind in self._kinds)]

    async def _on_getFile(self, file_id):
        if file_id not in self._files:
            raise Refusal(400, "Bad Request: invalid file_id")
        if len(self._files[file_id]) > 20 << 20:
            raise Refusal(400, "Bad Request: file is too big")
        return {"file_id": file_id, "file_path": f"files/{file_id}"}

    async def _on_setMyCommands(self, commands):
        for entry in commands:
            named = re.fullmatch(r"[a-z0-9_]{1,32}", entry["command"])
            if not named or not 1 <= len(entry["description"]) <= 256:
                raise Invalid("BOT_COMMAND_INVALID")
        self.menu = [entry["command"] for entry in commands]
        return True

    async def _on_sendMessage(
        self,
        chat_id,
        text,
        entities=(),
        reply_markup=None,
        link_preview_options=None,
        disable_notification=False,
    ):
        check_text(text, entities)
        _check_no_preview(link_preview_options)
        shown = {"text": text, "entities": list(entities), "buttons": _buttons(reply_markup)}
        return self._deliver(chat_id, "sendMessage", silent=disable_notification, **shown)

    async def _on_sendMessageDraft(self, chat_id, draft_id, text, entities=()):
        if not draft_id:
            raise Invalid("draft_id must not be zero")
        check_text(text, entities)
        self._chat(chat_id).drafts.append(text)
        return True

    async def _on_sendChatAction(self, chat_id, action):
        self._chat(chat_id).typing += action == "typing"
        return True

    async def _on_sendDocument(
        self, chat_id, document, caption="", disable_content_type_detection=False
    ):
        return self._deliver(chat_id, "sendDocument", **_upload(document, caption, 50_000_000))

    async def _on_sendPhoto(self, chat_id, photo, caption=""):
        shown = _upload(photo, caption, 10_000_000)
        if not shown["content"].startswith((b"\x89PNG", b"\xff\xd8", b"RIFF")):
            raise Refusal(400, "Bad Request: IMAGE_PROCESS_FAILED")
        return self._deliver(chat_id, "sendPhoto", **shown)

    async def _on_editMessageText(self, chat_id, message_id, text, link_preview_options=None):
        check_text(text, ())
        _check_no_preview(link_preview_options)
        sent = self._message(chat_id, message_id)
        if sent.text == text:
            raise Refusal(400, "Bad Request: message is not modified")
        sent.text = text
        return {"message_id": message_id}

    async def _on_editMessageReplyMarkup(self, chat_id, message_id, reply_markup=None):
        sent = self._message(chat_id, message_id)
        if sent.buttons == _buttons(reply_markup):
            raise Refusal(400, "Bad Request: message is not modified")
        sent.buttons = _buttons(reply_markup)
        return {"message_id": message_id}

    async def _on_deleteMessage(self, chat_id, message_id):
        self._chat(chat_id).received.remove(self._message(chat_id, message_id))
        return True

    async def _on_answerCallbackQuery(self, callback_query_id):
        if callback_query_id not in self.spinning:
            raise Refusal(400, "Bad Request: query is too old")
        self.spinning.remove(callback_query_id)
        return True

    def _chat(self, chat_id):
        if int(chat_id) not in self.people:
            raise Invalid("chat not found")
        return self.people[int(chat_id)]

    def _message(self, chat_id, message_id):
        for sent in self._chat(chat_id).received:
            if sent.id == message_id:
                return sent
        raise Refusal(400, "Bad Request: message not found")

    def _deliver(self, chat_id, method, **shown):
        person = self._chat(chat_id)
        person.received.append(sent := Sent(next(person.message_ids), method, **shown))
        return {"message_id": sent.id, "date": int(time.time()), "chat": person.chat}


async def _parameters(request):
    if request.content_type == "application/json":
        return await request.json()
    form = dict(await request.post())
    for name in form.keys() & {"entities", "reply_markup", "link_preview_options"}:
        form[name] = json.loads(form[name])
    return form


def check_text(text, entities):
    units = text.encode("utf-16-le")
    if not text.strip():
        raise Invalid("message text is empty")
    if len(units) > 2 * 4096:
        raise Invalid("message is too long")
    if len(entities) > 100 or sum(len(entity.get("url", "")) for entity in entities) > 8000:
        raise Invalid("ENTITIES_TOO_LONG")
    for entity in entities:
        start, end = 2 * entity["offset"], 2 * (entity["offset"] + entity["length"])
        if entity["type"] not in _ENTITY_TYPES or not 0 <= start < end <= len(units):
            raise Invalid(f"can't parse entities: {entity}")
        if entity["type"] == "text_link" and not re.match(r"https?://\S+\.", entity["url"]):
            raise Invalid(f"entity URL {entity['url']} is invalid")
        try:
            units[start:end].decode("utf-16-le")
        except UnicodeDecodeError:
            raise Invalid("entity begins or ends in the middle of a UTF-16 symbol") from None


def _check_no_preview(options):
    """Stricter than Telegram: a preview is a fetch of whatever address the model wrote."""
    if options != {"is_disabled": True}:
        raise Invalid("link previews are on")


def _buttons(markup):
    rows = markup["inline_keyboard"] if markup else []
    buttons = {button["text"]: button["callback_data"] for row in rows for button in row}
    if not all(1 <= len(data.encode()) <= 64 for data in buttons.values()):
        raise Invalid("BUTTON_DATA_INVALID")
    return buttons


def _upload(file, caption, limit):
    with file.file:
        content = file.file.read()
    if len(caption.encode("utf-16-le")) > 2 * 1024:
        raise Invalid("message caption is too long")
    if len(content) > limit:
        raise Invalid("file is too big")
    if not content:
        raise Refusal(400, "Bad Request: file must be non-empty")
    return {"text": caption, "file_name": file.filename, "content": content}

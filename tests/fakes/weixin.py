"""A strict iLink server and its CDN, and a webhook.

Where the real service is reported to behave in several ways, this takes the harshest: a message
is offered only once, and an eleventh send is refused. `faults` lists breaches of the protocol.
"""

import asyncio
import base64
import hashlib
import itertools
import os
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote

from aiohttp import web
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from tests.fakes.server import Server, until

OWNER = "oWner_1@im.wechat"
GUEST = "guest_2@im.wechat"
STRANGER = "stranger_3@im.wechat"
TOKEN = "first-bot-token-0123456789"

_ITEM_TYPES = {"text": 1, "image": 2, "voice": 3, "file": 4, "video": 5}
_UPLOAD_TYPES = {"image": 1, "video": 2, "file": 3}


class Breach(Exception):
    pass


def require(condition, rule):
    if not condition:
        raise Breach(rule)


def encrypt(data, key):
    padding = 16 - len(data) % 16
    cipher = Cipher(algorithms.AES(key), modes.ECB())
    return cipher.encryptor().update(data + bytes([padding]) * padding)


def decrypt(data, key):
    padded = Cipher(algorithms.AES(key), modes.ECB()).decryptor().update(data)
    return padded[: -padded[-1]]


def item(kind, **payload):
    return {"type": _ITEM_TYPES[kind], f"{kind}_item": payload}


def quoting(text, **reference):
    return item("text", text=text) | {"ref_msg": reference}


@dataclass
class Bubble:
    """A message from the bot, as the phone shows it."""

    id: int
    user: str
    kind: str
    text: str = ""
    name: str = ""
    data: bytes = b""


class FakeCdn(Server):
    def __init__(self):
        super().__init__()
        self.blobs = {}
        self.slots = {}  # what `getuploadurl` was told, by upload parameter
        self.failures = []  # HTTP statuses for the next requests
        self.requests = []
        self.app.router.add_get("/c2c/download", self._download)
        self.app.router.add_post("/c2c/upload", self._upload)
        self.app.router.add_get("/c2c/moved", self._redirect)

    def keep(self, blob):
        param = f"blob+{len(self.blobs)}/=="  # characters that have to be URL-encoded
        self.blobs[param] = blob
        return param

    def address(self, action, param):
        return f"{self.url}/c2c/{action}?encrypted_query_param={quote(param, safe='')}"

    def _admit(self, request):
        self.requests.append(request.path)
        if "Authorization" in request.headers or "iLink-App-Id" in request.headers:
            return web.Response(status=400, headers={"x-error-message": "API headers"})
        if self.failures:
            return web.Response(status=self.failures.pop(0), headers={"x-error-message": "no room"})
        return None

    async def _redirect(self, request):
        raise web.HTTPFound(request.query["to"])

    async def _download(self, request):
        if (refusal := self._admit(request)) is not None:
            return refusal
        blob = self.blobs.get(request.query["encrypted_query_param"])
        return web.Response(status=404 if blob is None else 200, body=blob)

    async def _upload(self, request):
        blob = await request.read()
        if (refusal := self._admit(request)) is not None:
            return refusal
        slot = self.slots[request.query["encrypted_query_param"]]
        data = decrypt(blob, bytes.fromhex(slot["aeskey"]))
        promised = slot["filekey"], slot["filesize"], slot["rawsize"], slot["rawfilemd5"]
        digest = hashlib.md5(data).hexdigest()
        if promised != (request.query["filekey"], request.content_length, len(data), digest):
            return web.Response(status=400, headers={"x-error-message": "not as promised"})
        self.slots[param := self.keep(blob)] = slot
        return web.Response(headers={"x-encrypted-param": param})


class FakeWeixin(Server):
    def __init__(self, cdn):
        super().__init__()
        self.cdn = cdn
        self.token = TOKEN
        self.full_urls = True
        self.statuses = []  # for `get_qrcode_status`, before it confirms
        self.scripted = defaultdict(list)  # by endpoint: replies or HTTP statuses to give instead
        self.unconfirmed = False
        self.stall = None  # an event that a send waits for, once it is shown
        self.calls = defaultdict(list)
        self.bubbles = []
        self.faults = []
        self._ids = itertools.count(2**63 + 1)  # beyond what SQLite and doubles can hold
        self._inbox = []
        self._arrived = asyncio.Event()
        self._windows = {}
        self._spent = Counter()
        self._client_ids = {}
        self.app.router.add_route("*", "/ilink/bot/{endpoint:.+}", self.handle)

    @property
    def env(self):
        return {
            "ATHLETE_WEIXIN__API_URL": self.url,
            "ATHLETE_WEIXIN__CDN_URL": f"{self.cdn.url}/c2c",
        }

    # The phone

    def write(self, *items, user=OWNER, **fields):
        """Send the bot a message of texts and items, and return it."""
        number = next(self._ids)
        message = {
            "message_id": number,
            "from_user_id": user,
            "message_type": 1,
            "create_time_ms": int(time.time() * 1000),
            "context_token": f"context-{number}",
            "item_list": [item("text", text=i) if isinstance(i, str) else i for i in items],
        } | fields
        self._windows[message["context_token"]] = user, message["create_time_ms"] / 1000
        self.offer(message)
        return message

    def offer(self, message):
        self._inbox.append(message)
        self._arrived.set()

    def media(self, kind, data, **payload):
        """An item for `write`, with its key in the form that is usual for its kind."""
        key = os.urandom(16)
        param = self.cdn.keep(encrypt(data, key))
        written = base64.b64encode(key if kind == "image" else key.hex().encode()).decode()
        media = {"encrypt_query_param": param, "aes_key": written, "encrypt_type": 1}
        if self.full_urls:
            media["full_url"] = self.cdn.address("download", param)
        return item(kind, media=media, **payload)

    async def shows(self, text, user=OWNER):
        """Wait for the bubble that holds `text`, or the file of that name."""
        matching = lambda b: b.user == user and (text in b.text or text == b.name)  # noqa: E731
        return await until(lambda: next(filter(matching, self.bubbles), None))

    async def ask(self, *items, user=OWNER, **fields):
        """Write, and return the next bubble."""
        before = len(self.bubbles)
        self.write(*items, user=user, **fields)
        return await until(lambda: next((b for b in self.bubbles[before:] if b.user == user), None))

    async def called(self, endpoint, times=1):
        await until(lambda: len(self.calls[endpoint]) >= times)
        return self.calls[endpoint][times - 1]

    def rebind(self, token):
        """The account was scanned again: the old token and all its windows are void."""
        self.token = token
        self._windows.clear()
        self._arrived.set()

    # The server

    async def handle(self, request):
        endpoint = request.match_info["endpoint"]
        try:
            body = await self._checked(request, endpoint)
            self.calls[endpoint].append(body)
            if self.scripted[endpoint]:
                reply = self.scripted[endpoint].pop(0)
            elif body.get("token", self.token) != self.token:
                reply = {"errcode": -14, "errmsg": "session timeout"}
            else:
                reply = await getattr(self, f"_{endpoint.removeprefix('msg/')}")(body)
        except (Breach, KeyError, ValueError) as breach:
            self.faults.append(f"{endpoint}: {breach!r}")
            reply = {"ret": -3}
        return web.Response(status=reply) if isinstance(reply, int) else web.json_response(reply)

    async def _checked(self, request, endpoint):
        headers = request.headers
        require(headers["iLink-App-Id"] == "bot", "the app id")
        require(headers["iLink-App-ClientVersion"].isdecimal(), "a decimal version")
        if endpoint == "get_qrcode_status":
            require(request.method == "GET" and "Authorization" not in headers, "a bare GET")
            return {"host": request.host, **request.query}
        require(request.method == "POST" and request.content_type == "application/json", "JSON")
        require(headers["AuthorizationType"] == "ilink_bot_token", "the authorization type")
        require(int(base64.b64decode(headers["X-WECHAT-UIN"])) < 2**32, "a 32-bit UIN")
        body = await request.json()
        if endpoint == "get_bot_qrcode":
            require(request.query["bot_type"] == "3", "the bot type")
            require(
                "Authorization" not in headers and list(body) == ["local_token_list"], "no more"
            )
            return body
        require(body["base_info"]["channel_version"], "base_info")
        token = headers["Authorization"].removeprefix("Bearer ")
        return body | {"token": token, "host": request.host}

    async def _get_bot_qrcode(self, body):
        code = f"code-{len(self.calls['get_bot_qrcode'])}"
        return {"qrcode": code, "qrcode_img_content": f"{self.url}/scan/{code}"}

    async def _get_qrcode_status(self, query):
        require(query["qrcode"] == f"code-{len(self.calls['get_bot_qrcode'])}", "the newest code")
        status = self.statuses.pop(0) if self.statuses else "confirmed"
        reply = {"status": status} if isinstance(status, str) else status
        if reply["status"] != "confirmed":
            return reply
        granted = {"bot_token": self.token, "ilink_bot_id": "b1@im.bot", "ilink_user_id": OWNER}
        return granted | {"baseurl": self.url} | reply

    async def _getupdates(self, body):
        cursor = body["get_updates_buf"]
        require(not cursor or cursor.startswith(f"{self.token[:5]}@"), "a cursor of this login")
        if not self._inbox:
            self._arrived.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrived.wait(), 35)
        if body["token"] != self.token:
            return {"errcode": -14, "errmsg": "session timeout"}
        messages, self._inbox = self._inbox, []
        return {"msgs": messages, "get_updates_buf": f"{self.token[:5]}@{next(self._ids)}"}

    async def _sendmessage(self, body):
        message = body["msg"]
        require((message["message_type"], message["message_state"]) == (2, 2), "a finished message")
        [content], user = message["item_list"], message["to_user_id"]
        token, client_id = message["context_token"], message["client_id"]
        if client_id not in self._client_ids:
            writer, written_at = self._windows[token]
            require(writer == user, "the recipient's own context token")
            require(time.time() - written_at < 24 * 3600, "within 24 hours")
            require(self._spent[token] < 10, "ten sends to a token")
            self.bubbles.append(bubble := self._bubble(user, content))
            self._spent[token] += 1
            self._client_ids[client_id] = bubble.id
        if self.stall:
            await self.stall.wait()
        return {"ret": 0} if self.unconfirmed else {"message_id": self._client_ids[client_id]}

    def _bubble(self, user, content):
        [kind] = (kind for kind, number in _ITEM_TYPES.items() if number == content["type"])
        payload = content[f"{kind}_item"]
        if kind == "text":
            text = payload["text"]
            require(text.strip() and len(text.encode("utf-16-le")) <= 8000, "1 to 4,000 characters")
            return Bubble(next(self._ids), user, kind, text)
        media = payload["media"]
        param = media["encrypt_query_param"]
        blob, slot = self.cdn.blobs[param], self.cdn.slots[param]
        data = decrypt(blob, bytes.fromhex(base64.b64decode(media["aes_key"]).decode()))
        require(media["encrypt_type"] == 1, "the encryption type")
        require((slot["media_type"], slot["to_user_id"]) == (_UPLOAD_TYPES[kind], user), "its slot")
        if kind == "file":
            require(payload["len"] == str(len(data)), "the plain size, as text")
        else:
            require(payload["mid_size" if kind == "image" else "video_size"] == len(blob), "a size")
        return Bubble(next(self._ids), user, kind, name=payload.get("file_name", ""), data=data)

    async def _getuploadurl(self, body):
        require(len(bytes.fromhex(body["filekey"] + body["aeskey"])) == 32, "keys in hex")
        self.cdn.slots[param := f"slot+{len(self.cdn.slots)}/="] = body
        if self.full_urls:
            return {
                "upload_full_url": f"{self.cdn.address('upload', param)}&filekey={body['filekey']}"
            }
        return {"upload_param": param}

    async def _getconfig(self, body):
        require(self._windows[body["context_token"]][0] == body["ilink_user_id"], "their token")
        return {"typing_ticket": f"ticket-{body['ilink_user_id']}"}

    async def _sendtyping(self, body):
        require(body["typing_ticket"] == f"ticket-{body['ilink_user_id']}", "their ticket")
        require(body["status"] in (1, 2), "start or cancel")
        return {"ret": 0}

    async def _notifystart(self, body):
        return {"ret": 0}

    _notifystop = _notifystart

    def refuse(self, times=1):
        self.scripted["sendmessage"] += [{"ret": -2, "errmsg": "prepare failed"}] * times


class FakeWebhook(Server):
    def __init__(self):
        super().__init__()
        self.posts = []
        self.app.router.add_post("/hook", self._receive)

    async def _receive(self, request):
        self.posts.append(await request.json())
        return web.json_response({"errcode": 0})

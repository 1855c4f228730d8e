"""The Bot API on the wire. Every call has a hard deadline and fails only with `ChannelError`."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import aiohttp

from athlete.config.settings import Telegram as TelegramSettings
from athlete.files import safe_name
from athlete.http import network_errors, open_session, proxy_for
from athlete.language import tr
from athlete.redaction import PLACEHOLDER, redact

from ..chat.messenger import ChannelError, Refused, Unavailable

UPLOAD_LIMIT = 50_000_000
DOWNLOAD_LIMIT = 20 << 20

_DEADLINE = 30.0
_SLOWEST_UPLOAD = 20_000  # bytes a second
_CHUNK = 1 << 16


class BadRequest(Refused):
    """Telegram refused the content, which may pass in another form."""


class WebhookActive(Unavailable):
    """The bot's updates go to a webhook, so they cannot be polled."""


class BotApi:
    def __init__(self, settings: TelegramSettings) -> None:
        self._token = settings.token.get_secret_value()
        self._url = settings.api_url
        self._proxy = settings.proxy.get_secret_value() or proxy_for(self._url)
        self._session: aiohttp.ClientSession | None = None
        self.bot = self._token.rpartition(":")[0]  # the bot's id, which is public

    async def call(self, method: str, *, deadline: float = _DEADLINE, **parameters: object) -> Any:
        given = {name: value for name, value in parameters.items() if value is not None}
        return await self._post(method, deadline, json=given)

    async def upload(self, method: str, field: str, path: Path, **parameters: object) -> Any:
        """Call `method` with the file at `path`, streamed from disk, as `field`."""
        form = aiohttp.FormData(quote_fields=False)  # or a Chinese name arrives percent-encoded
        for name, value in parameters.items():
            form.add_field(name, value if isinstance(value, str) else json.dumps(value))
        try:
            with path.open("rb") as file:
                form.add_field(field, file, filename=safe_name(path.name))
                deadline = _DEADLINE + path.stat().st_size / _SLOWEST_UPLOAD
                return await self._post(method, deadline, data=form)
        except OSError as error:
            raise Refused(tr("the file cannot be read: {why}", why=error.strerror)) from None

    async def download(self, file_id: str) -> AsyncIterator[bytes]:
        file = await self.call("getFile", file_id=file_id)
        if not isinstance(file, dict) or "file_path" not in file:
            raise Refused(tr("Telegram no longer offers the file"))
        url = f"{self._url}/file/bot{self._token}/{file['file_path']}"
        stalled = aiohttp.ClientTimeout(connect=_DEADLINE, sock_read=_DEADLINE)
        with self._reaching():
            async with self._http().get(url, timeout=stalled) as response:
                if response.status != 200:
                    failure = Refused if response.status in (400, 403, 404) else Unavailable
                    raise failure(
                        tr("Telegram answered HTTP {status} for the file", status=response.status)
                    )
                async for chunk in response.content.iter_chunked(_CHUNK):
                    yield chunk

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _http(self) -> aiohttp.ClientSession:
        if self._session is None:
            self._session = open_session(self._proxy, is_plain=self._url.startswith("http:"))
        return self._session

    async def _post(self, method: str, deadline: float, **content: Any) -> Any:
        url = f"{self._url}/bot{self._token}/{method}"
        with self._reaching():
            # A request that is cut short closes its connection, so the next one gets another.
            async with asyncio.timeout(deadline), self._http().post(url, **content) as response:
                body = await response.read()
        match _parse(body):
            case {"ok": True, "result": result}:
                return result
            case {"ok": False, "description": str(description)} as answer:
                raise _failure(response.status, self._hide(description), answer)
        if response.status == 413:
            raise BadRequest(tr("it is too large for the server"))
        # Not Telegram's own answer, so whatever the status, it says nothing about the message.
        raise Unavailable(
            tr("HTTP {status} came in place of Telegram's answer", status=response.status)
        )

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        """Translate network errors. They quote the URL, and with it the token, so none is kept."""
        try:
            yield
        except TimeoutError:
            raise Unavailable(tr("Telegram did not answer in time")) from None
        except aiohttp.ClientHttpProxyError as error:
            raise Unavailable(
                tr("The proxy answered HTTP {status}. Check it.", status=error.status)
            ) from None
        except _failures_to_connect() as error:
            cause = self._hide(str(error) or type(error).__name__)
            hint = (
                tr("Check the proxy.")
                if self._proxy
                else tr("If it is blocked, set telegram.proxy.")
            )
            raise Unavailable(
                tr("Cannot reach Telegram ({cause}). {hint}", cause=cause, hint=hint)
            ) from None

    def _hide(self, text: str) -> str:
        secret = self._token.rpartition(":")[2]
        return redact(text.replace(secret, PLACEHOLDER) if secret else text)


def _failures_to_connect() -> tuple[type[Exception], ...]:
    return (OSError, *network_errors())  # TLS behind a SOCKS proxy fails with a bare OSError


def _parse(body: bytes) -> object:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def _failure(status: int, description: str, answer: object) -> ChannelError:
    said = tr("Telegram said: {description}", description=description)
    match status, answer:
        case 429, {"parameters": {"retry_after": int(seconds) | float(seconds)}}:
            return Unavailable(said, after=seconds)
        case 400 | 413, _:
            return BadRequest(said)
        case 403, _:
            return Refused(said)
        # Queued messages outlast a wrong setting: they go out once it is corrected.
        case 401, _:
            return Unavailable(
                tr("Telegram refused the token. Set telegram.token from @BotFather.")
            )
        case 404, _:
            return Unavailable(
                tr("{problem}. Check telegram.token and telegram.api_url.", problem=said)
            )
        case 409, _ if "webhook" in description.lower():
            return WebhookActive(said)
        case 409, _:
            return Unavailable(
                tr("Another program is polling this bot. Stop it, or use another bot.")
            )
    return Unavailable(said)

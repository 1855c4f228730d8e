"""One client for MinerU's three APIs. Each takes a file, gives an id and is polled for a result."""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO
from urllib.parse import quote

import aiohttp
from yarl import URL

from athlete import http
from athlete.config.settings import Mineru
from athlete.files import size_in_words
from athlete.messages import Json
from athlete.mineru.failures import Fate, MineruError, refusal

LARGEST_RESULT = 500_000_000

_CLOUD = "https://mineru.net/api/v4"
_LARGEST_REPLY = 1_000_000
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=15, sock_read=120)


@dataclass(frozen=True)
class Order:
    name: str
    pages: str = ""
    ocr: bool = False


@dataclass(frozen=True)
class Standing:
    result: str = ""  # where to download it, once it is done
    progress: str = ""


class Client:
    largest = 200_000_000
    gives_archive = True

    def __init__(self, url: str, settings: Mineru) -> None:
        self.url = url
        self.host = URL(url).host
        self.model = settings.model
        self._token = settings.token.get_secret_value()

    async def submit(self, order: Order, file: BinaryIO) -> str:
        """Return the task's id, once the service has the whole file."""
        with _expected_shape():
            return str(await self._submit(order, file))

    async def poll(self, task: str) -> Standing:
        with _expected_shape():
            return await self._poll(quote(task, safe=""))

    async def download(self, url: str, into: BinaryIO) -> None:
        async with self._open("GET", url, signed=not url.startswith(f"{self.url}/")) as response:
            if response.status != 200:
                fate: Fate = "passing" if response.status >= 500 else "lost"
                raise MineruError(f"its result answers HTTP {response.status}", fate=fate)
            async for chunk in response.content.iter_any():
                into.write(chunk)
                if into.tell() > LARGEST_RESULT:
                    cause = f"its result is over {size_in_words(LARGEST_RESULT)}"
                    raise MineruError(cause, "Ask for fewer `pages`")

    async def _submit(self, order: Order, file: BinaryIO) -> object:
        raise NotImplementedError

    async def _poll(self, task: str) -> Standing:
        raise NotImplementedError

    async def _call(self, method: str, path: str, **options: Any) -> Json:
        async with self._open(method, self.url + path, allow_redirects=False, **options) as reply:
            data = await http.read_start(reply, _LARGEST_REPLY)
        try:
            body: Json = json.loads(data)
        except ValueError:
            if reply.status < 400:
                raise
            body = {}  # a gateway's page
        error = body.get("error") or {}
        code = body.get("msgCode") or body.get("code") or error.get("code")
        if str(code) not in ("0", "None") or reply.status >= 400 or body.get("success") is False:
            raise refusal(code, body.get("msg") or error.get("message"), reply.status)
        return body

    async def _upload(self, url: str, file: BinaryIO) -> None:
        unsigned = ("Content-Type", "Content-Disposition")  # the signature covers their absence
        async with self._open("PUT", url, signed=True, data=file, skip_auto_headers=unsigned) as it:
            if it.status >= 300:
                raise MineruError(f"the upload was refused with HTTP {it.status}")

    @asynccontextmanager
    async def _open(
        self, method: str, url: str, *, signed: bool = False, **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """A `signed` URL is sent byte for byte, and without the token."""
        target = URL(url, encoded=signed)
        if target.scheme not in ("https", URL(self.url).scheme):
            raise MineruError("it gave a link that is not https", "Use read_file instead")
        headers = {"Authorization": f"Bearer {self._token}"} if self._token and not signed else {}
        try:
            async with (
                http.open_session(http.proxy_for(url)) as session,
                session.request(method, target, headers=headers, timeout=_TIMEOUT, **options) as it,
            ):
                yield it
        except http.network_errors() as error:  # whose own text may hold the URL
            cause = f"{target.host} cannot be reached ({type(error).__name__})"
            advice = "Try again later, or ask the owner to check the network and mineru.api_url"
            raise MineruError(cause, advice, "passing") from None


class _Cloud(Client):
    async def _submit(self, order: Order, file: BinaryIO) -> object:
        entry = {"name": order.name, "is_ocr": order.ocr} | _given(page_ranges=order.pages)
        request = {"files": [entry], "model_version": self.model or "vlm"}
        data = (await self._call("POST", "/file-urls/batch", json=request))["data"]
        await self._upload(data["file_urls"][0], file)
        return data["batch_id"]

    async def _poll(self, task: str) -> Standing:
        data = (await self._call("GET", f"/extract-results/batch/{task}"))["data"]
        return _standing((data.get("extract_result") or [{}])[0], "full_zip_url")


class _Tokenless(Client):
    largest = 10_000_000
    gives_archive = False

    async def _submit(self, order: Order, file: BinaryIO) -> object:
        request = {"file_name": order.name, "language": "ch", "is_ocr": order.ocr}
        request |= _given(page_range=order.pages)
        data = (await self._call("POST", "/parse/file", json=request))["data"]
        await self._upload(data["file_url"], file)
        return data["task_id"]

    async def _poll(self, task: str) -> Standing:
        return _standing((await self._call("GET", f"/parse/{task}"))["data"], "markdown_url")


class _SelfHosted(Client):
    async def _submit(self, order: Order, file: BinaryIO) -> object:
        form = aiohttp.FormData(quote_fields=False)
        form.add_field("files", file, filename=order.name)
        query = {"output_formats": "zip", "ocr_mode": "ocr" if order.ocr else "auto"}
        query |= _given(page_range=order.pages, tier=self.model)
        return (await self._call("POST", "/v1/tasks", params=query, data=form))["task_id"]

    async def _poll(self, task: str) -> Standing:
        reply = await self._call("GET", f"/v1/tasks/{task}")
        if reply["status"] == "completed":
            return Standing(f"{self.url}/v1/tasks/{task}/result?response_format=zip")
        if reply["status"] in ("failed", "partial", "canceled"):
            error = reply["files"][0].get("error") or {}
            raise _ended(error.get("code"), error.get("message") or reply["status"])
        return Standing()


def connect(settings: Mineru) -> Client:
    """The URL says which API it is."""
    url = settings.api_url or _CLOUD
    if url.endswith("/api/v4"):
        return _Cloud(url, settings)
    if url.endswith("/api/v1/agent"):
        return _Tokenless(url, settings)
    return _SelfHosted(url.removesuffix("/v1"), settings)


def _standing(task: Json, link: str) -> Standing:
    """A state that is not known counts as still running."""
    if task.get("state") == "failed":
        raise _ended(task.get("err_code"), task.get("err_msg"))
    if task.get("state") == "done":
        if not (isinstance(task[link], str) and URL(task[link]).host):
            raise ValueError
        return Standing(task[link])
    pages = task.get("extract_progress") or {}
    done, total = int(pages.get("extracted_pages") or 0), int(pages.get("total_pages") or 0)
    return Standing(progress=f"{done}/{total}" if total else "")


def _ended(code: object, said: object) -> MineruError:
    """Whatever its code, there is no more to wait for from a task that has failed."""
    error = refusal(code, said)
    error.fate = "over"
    return error


def _given(**options: str) -> dict[str, str]:
    return {name: value for name, value in options.items() if value}


@contextmanager
def _expected_shape() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        advice = "Ask the owner to check mineru.api_url; a server of their own must be version 4"
        raise MineruError("its reply is not understood", advice, "passing") from None

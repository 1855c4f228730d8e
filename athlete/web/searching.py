"""The search services, behind one function. They are the owner's choice, so may be private."""

import asyncio
import html
import io
import json
import os
import sys
from dataclasses import dataclass
from typing import Any, NamedTuple

from athlete import http
from athlete.config.settings import Web
from athlete.errors import UsageError
from athlete.messages import Json
from athlete.redaction import redact
from athlete.web.fetching import HEADERS, TooLarge, copy, in_time

_COUNT = 8
_LARGEST_ANSWER = 5_000_000
_LONGEST_FIELD = 500
_NO_KEY_ADVICE = (
    "Try other words. The free engines limit requests, and are out of reach in mainland China: "
    "if this goes on, the person can set web.search to bocha, tavily, brave or searxng."
)


class Hit(NamedTuple):
    title: str
    url: str
    snippet: str
    date: str = ""


@dataclass(frozen=True)
class _Service:
    results: tuple[str, ...]  # the keys that lead to the list
    fields: tuple[str, ...]  # what it calls the parts of a hit
    url: str = ""


_SERVICES = {
    "ddgs": _Service(("results",), ("title", "href", "body")),
    "searxng": _Service(("results",), ("title", "url", "content", "publishedDate")),
    "brave": _Service(
        ("web", "results"),
        ("title", "url", "description", "page_age"),
        "https://api.search.brave.com",
    ),
    "tavily": _Service(
        ("results",), ("title", "url", "content", "published_date"), "https://api.tavily.com"
    ),
    "bocha": _Service(
        ("data", "webPages", "value"),
        ("name", "url", "snippet", "datePublished"),
        "https://api.bocha.cn",
    ),
}


def lacking(settings: Web) -> str:
    """The setting without which no search can be made, if there is one."""
    if settings.search == "ddgs":  # a key or a URL was meant for some other service
        return "web.search" if settings.search_key or settings.search_url else ""
    if settings.search == "searxng":
        return "" if settings.search_url else "web.search_url"
    return "" if settings.search_key else "web.search_key"


async def search(settings: Web, query: str) -> list[Hit]:
    service = _SERVICES[name := settings.search]
    if setting := lacking(settings):
        raise UsageError(f"Search is half set up. The person must set {setting} for their service.")
    async with in_time(name, settings.timeout):
        found = await (_ask_ddgs(query) if name == "ddgs" else _ask(settings, query))
    try:
        for key in service.results:
            found = found.get(key) or {}
        hits = [Hit(*(_plain(it, field) for field in service.fields)) for it in found]
    except (AttributeError, TypeError):
        raise UsageError(
            f"The answer is not one that {name} gives. Check web.search_url."
        ) from None
    return [it for it in hits if it.url][:_COUNT]


def _plain(hit: Json, field: str) -> str:
    text = " ".join(str(hit.get(field) or "").split())
    return text if field in ("url", "href") else html.unescape(text)[:_LONGEST_FIELD]


def _request(name: str, key: str, query: str) -> tuple[str, str, dict[str, str], Json]:
    """The method, path, headers and content."""
    bearer = {"Authorization": f"Bearer {key}"}
    match name:
        case "searxng":
            return "GET", "/search", {}, {"params": {"q": query, "format": "json"}}
        case "brave":
            params = {"q": query, "count": _COUNT, "text_decorations": "false"}
            return "GET", "/res/v1/web/search", {"X-Subscription-Token": key}, {"params": params}
        case "tavily":
            return "POST", "/search", bearer, {"json": {"query": query, "max_results": _COUNT}}
    return "POST", "/v1/web-search", bearer, {"json": {"query": query, "count": _COUNT}}


async def _ask(settings: Web, query: str) -> Any:
    name, body = settings.search, io.BytesIO()
    method, path, headers, content = _request(name, settings.search_key.get_secret_value(), query)
    url = (settings.search_url or _SERVICES[name].url).removesuffix(path) + path
    headers |= HEADERS | {"Accept": "application/json"}
    async with (
        http.open_session(http.proxy_for(url)) as session,
        # A redirect would take the key along, and a SearXNG query can ask for one.
        session.request(method, url, headers=headers, allow_redirects=False, **content) as response,
    ):
        try:
            await copy(response, body, _LARGEST_ANSWER)
        except TooLarge as error:
            raise UsageError(f"{name} answered. {error} Try other words.") from None
    text = body.getvalue().decode(errors="replace")
    try:
        answer = json.loads(text)
    except (ValueError, RecursionError):
        answer = None
    status = str(response.status)
    if status == "200" and isinstance(answer, dict):
        if (down := answer.get("unresponsive_engines")) and not answer.get("results"):
            raise UsageError(f"SearXNG's engines did not answer: {str(down)[:_LONGEST_FIELD]}")
        status = str(answer.get("code", status))  # Bocha's own
    if status != "200":
        said = redact(" ".join(text[:_LONGEST_FIELD].split()), cut_end=True)
        raise UsageError(f"{name} answered {status}: {said}\n{_advice(name, status)}")
    return answer


def _advice(name: str, status: str) -> str:
    if status == "429" or status.startswith("5"):
        return "Try again later."
    if name == "searxng":
        return "The person should check web.search_url, and that search.formats there has json."
    return "The person should check web.search_key, and the account's credit."


async def _ask_ddgs(query: str) -> Any:
    asked = {"query": query, "count": _COUNT, "proxy": http.proxy_for("https://duckduckgo.com")}
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "athlete.web.keyless"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        env=os.environ,
        start_new_session=True,
    )
    try:
        printed, complaint = await child.communicate(json.dumps(asked).encode())
    finally:
        if child.returncode is None:
            child.kill()
            await child.wait()
    answer = {"error": complaint.decode()[-300:]} if child.returncode else json.loads(printed)
    if "error" in answer:
        raise UsageError(f"The search gave nothing: {answer['error'][:300]}\n{_NO_KEY_ADVICE}")
    return answer

"""Each service against a fake that gives its documented answer."""

import json

import pytest
from aiohttp import web

from tests.fakes.model import call

KEY, QUERY = "search-key-0123456789", "预算 & a=b #1"
HIT = {"title": "预算 &amp; more", "url": "https://a.example/?x=1&copy=2"}
ANSWERS = {
    "searxng": ("/search", {"results": [HIT | {"content": "Said", "publishedDate": "2026-05"}]}),
    "tavily": ("/search", {"results": [HIT | {"content": "Said", "published_date": "2026-05"}]}),
    "brave": (
        "/res/v1/web/search",
        {"web": {"results": [HIT | {"description": "Said", "page_age": "2026-05"}]}},
    ),
    "bocha": (
        "/v1/web-search",
        {
            "code": 200,
            "data": {
                "webPages": {
                    "value": [
                        {
                            "name": HIT["title"],
                            "url": HIT["url"],
                            "snippet": "Said",
                            "datePublished": "2026-05",
                        }
                    ]
                }
            },
        },
    ),
}
# Read by the helper process as it starts: the real ddgs, with one engine, which is the fake.
REDIRECTED_DDGS = """
from ddgs.engines import ENGINES
ENGINES["text"] = {"duckduckgo": ENGINES["text"]["duckduckgo"]}
ENGINES["text"]["duckduckgo"].search_url = "%s"
"""


def choose(inside, site, service, key=KEY):
    chosen = {"SEARCH": service, "SEARCH_URL": site.url, "SEARCH_KEY": key}
    inside.install.env |= {f"ATHLETE_WEB__{name}": it for name, it in chosen.items() if it}


@pytest.mark.parametrize("service", ANSWERS)
async def test_a_service_is_asked_and_read_in_its_own_format(inside, site, service):
    choose(inside, site, service)
    path, answer = ANSWERS[service]
    site.serve(path, json.dumps(answer), "application/json")
    text = await inside.use("web_search", query=QUERY)
    assert text.endswith(f"1. 预算 & more (2026-05)\n{HIT['url']}\nSaid")
    ((request, body),) = site.requests
    if service in ("tavily", "bocha"):
        assert request.method == "POST" and json.loads(body)["query"] == QUERY
        assert request.headers["Authorization"] == f"Bearer {KEY}"
    else:
        assert request.method == "GET" and request.query["q"] == QUERY
        assert request.headers.get("X-Subscription-Token") == (KEY if service == "brave" else None)
        assert request.query.get("format") == ("json" if service == "searxng" else None)


@pytest.mark.parametrize(
    ("service", "status", "body", "told"),
    [
        ("tavily", 401, f'{{"detail": "bad key {KEY}"}}', "check web.search_key"),
        ("tavily", 302, "", "answered 302"),
        ("brave", 429, "", "Try again later"),
        ("brave", 200, '{"type": "search"}', "Nothing was found"),
        ("bocha", 200, '{"code": "403", "message": "余额不足"}', "余额不足"),
        ("searxng", 403, "Forbidden", "search.formats"),
        ("searxng", 200, "<html>", "not one that searxng gives"),
        ("searxng", 200, '{"results": [1]}', "not one that searxng gives"),
        ("searxng", 200, '{"results": [], "unresponsive_engines": [["x", "CAPTCHA"]]}', "CAPTCHA"),
    ],
)
async def test_a_failure_is_explained_without_the_key(inside, site, service, status, body, told):
    choose(inside, site, service)
    site.serve(ANSWERS[service][0], body, status=status, Location="/elsewhere")
    text = await inside.use("web_search", query="x")
    assert told in text and KEY not in text and len(site.requests) == 1


async def test_a_query_and_an_answer_just_over_their_limits_are_refused(inside, site):
    choose(inside, site, "searxng")
    site.serve("/search", " " * 5_000_001)
    long, large = await inside.calls(*(call("web_search", query="x" * it) for it in (401, 400)))
    assert "400 characters" in long and "limit of 5 MB. Try other words" in large


async def test_a_missing_key_is_named_and_nothing_is_sent(inside, site):
    choose(inside, site, "brave", key="")
    assert "set web.search_key" in await inside.use("web_search", query="x")
    assert not site.requests


async def test_with_no_key_ddgs_searches_through_the_proxy(inside, site, tmp_path):
    async def results(request):
        found = '<div class="result__body"><h2>预算</h2><a href="https://a.example/">Said</a></div>'
        asked = request.query["q"]
        return web.Response(text=found if asked == QUERY else "<p>", content_type="text/html")

    site.serve("/html/", results)
    (tmp_path / "sitecustomize.py").write_text(REDIRECTED_DDGS % "http://engine.invalid/html/")
    # The site is the proxy for everything, so no request can get past it.
    inside.install.env |= {"PYTHONPATH": str(tmp_path), "HTTPS_PROXY": site.url}
    found, none = await inside.calls(call("web_search", query=QUERY), call("web_search", query="x"))
    assert found.endswith("1. 预算\nhttps://a.example/\nSaid")
    assert "set web.search to bocha" in none

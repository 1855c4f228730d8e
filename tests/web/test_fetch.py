import asyncio
import gzip
import re
import tracemalloc
from io import BytesIO

import pytest
from aiohttp import web

from athlete.web import urls
from athlete.web.pages import decoded
from tests.fakes.model import call, use
from tests.fakes.site import Site
from tests.inside import GUEST

CHINESE = "朱镕基谈到今年的预算，供应商会议定在周五上午举行。"
PDF = b"""%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj 2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 99]/Contents 4 0 R/Resources<</Font<</F
<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj 4 0 obj<</Length 78>>stream
BT /F 12 Tf 9 50 Td (Revenue rose by twelve percent in the third quarter) Tj ET
endstream endobj trailer<</Root 1 0 R>>"""


async def test_a_gb2312_page_comes_as_markdown_with_its_address_and_time(inside, site, allowed):
    inside.install.env["ATHLETE_TIMEZONE"] = "Asia/Shanghai"
    paragraphs = "".join(f"<p>第{n}段。{CHINESE * 3}</p>" for n in range(6))
    page = f"""<html><head><meta charset="gb2312"><title>新闻</title><script>track()</script></head>
    <body><nav><a href="/menu">菜单</a></nav><article><h1>预算新闻</h1>{paragraphs}
    <p>详情请见<a href="more">下文</a>，谢谢阅读。</p></article></body></html>"""
    site.serve("/news/1", page.encode("gb18030"), "text/html; charset=ISO-8859-1")
    text = await inside.use("web_fetch", url=site.serve("/old", status=301, Location="news/1"))
    assert re.match(rf"\[{site.url}/news/1 fetched \d{{4}}-\d\d-\d\d \d\d:\d\d \+0800\]\n", text)
    assert "# 预算新闻" in text and CHINESE in text and f"[下文]({site.url}/news/more)" in text
    assert "track()" not in text and "菜单" not in text


async def test_an_index_keeps_its_links(inside, site, allowed):
    links = "".join(f"<li><a href='/n{n}'>Headline {n}</a>" for n in range(5))
    page = f"<p>{'Welcome to our daily news. ' * 20}</p><ul>{links}</ul><a href='http://[x'>?</a>"
    text = await inside.use("web_fetch", url=site.serve("/", f"<html><body>{page}", "text/html"))
    assert text.count(f"[Headline 4]({site.url}/n4)") == 1


@pytest.mark.parametrize(
    ("text", "encoding", "label"),
    [
        (CHINESE, "gb18030", "gb2312"),
        (CHINESE, "gb18030", None),
        (CHINESE, "gb18030", "utf-8"),
        (CHINESE, "utf-8", "gbk"),
        (CHINESE, "utf-8-sig", "no-such"),
        (CHINESE, "utf-16", None),
        ("預算會議定在週五", "big5", "big5"),
        ("Un café très serré, s'il vous plaît", "cp1252", "iso-8859-1"),
        ("Привет, мир", "cp1251", "windows-1251"),
        ("Un café très serré, s'il vous plaît", "cp1252", "base64"),
    ],
)
def test_text_is_read_whatever_its_label_says(text, encoding, label):
    assert decoded(text.encode(encoding), label) == text


def test_a_stray_byte_does_not_spoil_a_page():
    assert decoded(CHINESE.encode() + b"\xe4 end", None) == f"{CHINESE}\ufffd end"


async def test_a_pdf_is_read_as_a_document_whatever_it_is_served_as(inside, site, allowed):
    url = site.serve("/get.php", PDF, "application/octet-stream")
    text = await inside.use("web_fetch", url=url)
    assert "[Page 1 of 1]\nRevenue rose" in text
    assert "Revenue rose" in await inside.use(
        "read_file", path=re.search(r"read_file (.*)]", text)[1]
    )


async def test_a_word_file_is_read_as_a_document(inside, site, allowed):
    import docx

    (document := docx.Document()).add_heading("季度报告")
    document.save(file := BytesIO())
    assert "# 季度报告" in await inside.use("web_fetch", url=site.serve("/r.docx", file.getvalue()))


async def test_a_long_page_is_read_on_from_where_it_was_cut(inside, site, allowed):
    url = site.serve("/long", "".join(f"line {n}\n" for n in range(1, 4000)))
    text = await inside.use("web_fetch", url=url)
    last, path, offset = re.search(r"(.*)\n\[.*read_file (\S+) with offset=(\d+)", text).groups()
    assert (await inside.use("read_file", path=path, offset=offset)).startswith(f"{last}\nline")


async def test_failures_name_their_cause(inside, site, allowed):
    async def cut_short(request):
        await (response := web.StreamResponse(headers={"Content-Length": "99"})).prepare(request)
        request.transport.close()
        return response

    causes = {
        site.url + "/gone": "HTTP 404",
        site.serve("/loop", status=302, Location="/loop"): "after 10 redirects",
        site.serve("/file", status=302, Location="file:///etc/passwd"): "not an http",
        site.serve("/blob", bytes(range(256)) * 9, "application/x-thing"): "Give save_as",
        site.serve("/bad", "no gzip", Content_Encoding="gzip"): "failed",
        site.serve("/cut", cut_short): "failed",
        "http://no-such-name.invalid/": "not known",
        "mailto:a@b": "not an http",
        f"{site.url}/".ljust(8001, "a"): "up to 8,000 characters",
        site.serve("/large", bytes(30_000_001)): "limit of 30 MB. Give save_as",
    }
    results = await inside.calls(*(call("web_fetch", url=it) for it in causes))
    assert [it for it, cause in zip(results, causes.values(), strict=True) if cause not in it] == []


async def test_a_page_that_drips_for_ever_is_given_up(inside, site, allowed):
    async def drip(request):
        await (response := web.StreamResponse()).prepare(request)
        while True:
            await response.write(b".")
            await asyncio.sleep(0.02)

    inside.install.env["ATHLETE_WEB__TIMEOUT"] = "0.2"
    inside.install.env["ATHLETE_WEB__DOWNLOAD_TIMEOUT"] = "0.3"
    assert "the limit is 0.2 s" in await inside.use("web_fetch", url=site.serve("/", drip))
    saving = await inside.use("web_fetch", url=site.serve("/file", drip), save_as="slow")
    assert "the limit is 0.3 s" in saving and not (inside.workspace / "slow").exists()


async def test_a_compression_bomb_is_never_unpacked_and_replaces_nothing(inside, site, allowed):
    inside.install.env["ATHLETE_WEB__DOWNLOAD_MB"] = "1"
    url = site.serve("/", gzip.compress(bytes(40_000_000), 1), Content_Encoding="gzip")
    (inside.workspace / "kept").write_text("old")
    assert "limit of 30 MB. Give save_as" in await inside.use("web_fetch", url=url)
    tracemalloc.start()
    try:
        assert "limit of 1 MB" in await inside.use("web_fetch", url=url, save_as="kept")
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()
    assert [it.read_text() for it in inside.workspace.iterdir()] == ["old"]


async def test_a_download_is_saved_exactly_and_can_be_undone(inside, site, allowed):
    text = await inside.use("web_fetch", url=site.serve("/", PDF), save_as="资料/q3.pdf")
    assert "Saved" in text and (inside.workspace / "资料/q3.pdf").read_bytes() == PDF
    await inside.ask("/undo")
    assert not (inside.workspace / "资料/q3.pdf").exists()


async def test_a_download_keeps_to_the_rules_for_writes(inside, model, site, allowed):
    url = site.serve("/", "new")
    assert "outside the workspace" in await inside.use("web_fetch", url=url, save_as="../out")
    assert "not a regular file" in await inside.use("web_fetch", url=url, save_as=".")
    await inside.ask("/permissions read-only")
    assert "read-only" in await inside.use("web_fetch", url=url, save_as=0)
    assert not site.requests
    assert "new" in await inside.use("web_fetch", url=url, save_as="")
    await inside.ask("/permissions workspace-write")
    model.will(use("web_fetch", url=url, save_as=".mcp.json"), "Saved")
    assert ".mcp.json" in await inside.ask("go") and not (inside.workspace / ".mcp.json").exists()
    await inside.ask("/approve")
    assert await inside.hears() == "Saved" and (inside.workspace / ".mcp.json").read_text() == "new"


async def test_loopback_is_refused_in_every_spelling_and_profile(inside, site):
    inside.install.allow_everything()
    hosts = [
        "127.0.0.1",
        "localhost",
        "2130706433",
        "0x7f.1",
        "0177.0.0.1",
        "[::ffff:7f00:1]",
        "a.test",
    ]
    results = await inside.calls(*(call("web_fetch", url=site.at(it)) for it in hosts))
    assert all(re.search("127.0.0.1.* is not a public address", it) for it in results), results
    assert not site.requests


async def test_each_redirect_is_judged_afresh(inside, site):
    inside.install.env["ATHLETE_WEB__ALLOW_PRIVATE"] = "open.test"
    site.serve("/inner", "private")
    site.serve("/", status=307, Location=site.at("closed.test", "/inner"))
    assert "Refused: closed.test" in await inside.use("web_fetch", url=site.at("open.test"))
    assert site.paths == ["/"]


async def test_the_address_that_is_judged_is_the_one_lookup_made(inside, site, allowed, looked_up):
    site.serve("/", "hello")
    assert "hello" in await inside.use("web_fetch", url=site.at("once.test"))
    assert looked_up.count("once.test") == 1


async def test_the_owners_allowance_is_not_a_guests(inside, model, site, allowed):
    model.will(use("web_fetch", url=site.serve("/")), "Done")
    await inside.ask("go", GUEST)
    assert "Refused" in model.heard("tool")[0] and not site.requests


async def test_a_proxy_on_loopback_is_used_but_is_no_way_in(inside, site):
    async with Site() as proxy:
        inside.install.env |= {"HTTP_PROXY": proxy.url, "NO_PROXY": "127.0.0.1"}
        proxy.serve("/", "through the proxy")
        proxy.serve("/in", status=302, Location=site.at("inner.test"))
        far, redirected, literal, exempt = await inside.calls(
            call("web_fetch", url="http://only-the-proxy-knows.invalid/"),
            call("web_fetch", url="http://only-the-proxy-knows.invalid/in"),
            call("web_fetch", url=site.at("[::ffff:127.0.0.1]")),
            call("web_fetch", url=site.url),
        )
    assert "through the proxy" in far
    assert all("Refused" in it for it in (redirected, literal, exempt))
    assert sorted(proxy.paths) == ["/", "/in"] and not site.requests


def test_a_link_of_any_length_is_scanned_in_little_memory():
    page = "http://a.test/" + "a" * 1_000_000 + " http://b.test/"
    tracemalloc.start()
    found, (_, peak) = list(urls.identities_in(page, typed=True)), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert "b.test/" in found and peak < 20_000_000

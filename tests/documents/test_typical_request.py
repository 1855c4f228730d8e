"""The request that Athlete is for, from a phone to a real `athlete serve` on its defaults."""

import json
import re
import time
from contextlib import closing
from dataclasses import dataclass
from io import BytesIO

import docx
import pypdfium2
import pytest

from athlete.events import Changed
from athlete.ledger import schedules
from tests.fakes import telegram, weixin
from tests.fakes.model import Say, call, text_of, use
from tests.fakes.server import until
from tests.fakes.site import Site

ENGLISH = (
    "Read this PDF, this spreadsheet and this screenshot, look up the latest on it, "
    "send me a Word report, and do it again every Monday."
)
CHINESE = (
    "读一下这份 PDF、这张表格和这张截图，查查最新消息，给我发一份 Word 报告，以后每周一都做一次。"
)
FILES = {"季度 报告.pdf": "report.pdf", "sales.xlsx": "sales.xlsx"}


@dataclass
class Phone:
    send: object  # takes files by name, a picture and a text
    shown: object  # gives each message so far, as its text and any file
    language: str
    request: str
    next_run: str

    async def reads(self, text):
        await until(lambda: any(text in it for it, _ in self.shown()))


@pytest.fixture
async def on_telegram(install):
    def send(files, picture, text):
        for name, data in files.items():
            owner.sends_file(name, data)
        owner.sends_photo(picture, caption=text)

    async with telegram.FakeTelegram() as fake:
        owner = fake.person(1001, "Olive")
        install.env |= {
            "ATHLETE_TELEGRAM__TOKEN": telegram.TOKEN,
            "ATHLETE_TELEGRAM__API_URL": fake.url,
            "ATHLETE_TELEGRAM__ALLOWED_USERS": str(owner.id),
        }
        shown = lambda: [(it.text, it.content) for it in owner.received]  # noqa: E731
        yield Phone(send, shown, "en", ENGLISH, "Next run: Monday")
    assert not fake.invalid


@pytest.fixture
async def on_wechat(install):
    def send(files, picture, text):
        for name, data in files.items():
            fake.write(fake.media("file", data, file_name=name, len=str(len(data))))
        fake.write(fake.media("image", picture))
        fake.write(text)

    async with weixin.FakeCdn() as cdn, weixin.FakeWeixin(cdn) as fake:
        install.env |= fake.env | {
            "ATHLETE_WEIXIN__TOKEN": weixin.TOKEN,
            "ATHLETE_WEIXIN__ALLOWED_USERS": weixin.OWNER,
        }
        shown = lambda: [(it.text, it.data) for it in fake.bubbles]  # noqa: E731
        yield Phone(send, shown, "zh", CHINESE, "下次运行：")
    assert not fake.faults


@pytest.fixture
async def site(install):
    async with Site() as running:
        hit = {"title": "Tea prices", "url": f"{running.url}/news"}
        running.serve("/search", json.dumps({"results": [hit]}), "application/json")
        install.env |= {
            "ATHLETE_WEB__ALLOW_PRIVATE": "127.0.0.1",
            "ATHLETE_WEB__SEARCH": "searxng",
            "ATHLETE_WEB__SEARCH_URL": running.url,
        }
        yield running


def publish(site, news):
    page = f"<html><body><article><h1>Tea</h1><p>Latest: {news}.</p></article></body></html>"
    site.serve("/news", page, "text/html")


def found(pattern, body):
    """In what the model has been told, so that a report can hold only what really reached it."""
    told = "\n".join(text_of(it) for it in body["messages"] if it["role"] != "assistant")
    return re.findall(pattern, told)


def attached(body):
    return dict.fromkeys(found(r"/\S+/attachments/\w+/.+?\.(?:pdf|xlsx|jpg)", body))


def work(name):
    """The model's steps, as far as sending the report."""

    def read(body):
        reads = [call("read_file", path=it) for it in attached(body)]
        return Say(calls=[*reads, call("web_search", query="tea prices")])

    def fetch(body):
        assert "image_url" in json.dumps(body["messages"])
        [url] = found(r"http://\S+/news", body)
        return Say(calls=[call("web_fetch", url=url), call("load_skill", name="documents")])

    def write(body):
        facts = [found(it, body)[0] for it in ("付款期限为.*?天", "Latest: .*", "华南.*300")]
        return use("write_docx", path=name, markdown="# 周报\n\n" + "\n\n".join(facts))

    return read, fetch, write, use("send_file", path=name)


def repeat(body):
    paths = "; ".join(attached(body))
    return use("schedule", prompt=f"Read {paths}, look up tea, send a report.", cron="0 9 * * 1")


async def monday_comes(install):
    def bring_forward(tx):
        schedules.change(tx, 1, next_run=time.time())
        tx.signal(Changed())

    with closing(install.open_ledger()) as ledger:
        await ledger.write(bring_forward)


@pytest.fixture(params=["on_telegram", "on_wechat"])
def phone(request):
    return request.getfixturevalue(request.param)


async def test_three_files_and_the_news_become_a_word_report_now_and_on_monday(
    phone, install, sandbox, model, site, made
):
    install.env["ATHLETE_LANGUAGE"] = phone.language
    pypdfium2.PdfDocument(made / "report.pdf")[0].render().to_pil().save(shot := BytesIO(), "PNG")
    await install.start("serve")

    publish(site, "tea is up")
    model.will(*work("first.docx"), repeat, "Sent")
    files = {name: (made / it).read_bytes() for name, it in FILES.items()}
    phone.send(files, shot.getvalue(), phone.request)
    await phone.reads("Sent")

    publish(site, "tea is down")
    model.will(*work("second.docx"), "Sent again")
    await monday_comes(install)
    await phone.reads("Sent again")

    (_, first), (confirmation, _), _, (_, second), _ = phone.shown()  # and no question
    assert phone.next_run in confirmation and "sales.xlsx" in confirmation
    assert str(install.home) not in confirmation
    for news, data in {"tea is up": first, "tea is down": second}.items():
        text = "\n".join(it.text for it in docx.Document(BytesIO(data)).paragraphs)
        assert all(it in text for it in ("周报", "付款期限为三十天", news, "华南"))

import json
import os
import re
from pathlib import Path
from zipfile import ZipInfo

import pytest

from athlete.mineru import client, parsing, results
from athlete.mineru.failures import MineruError, refusal
from tests.fakes.mineru import PNG, TOKEN, FakeMineru, archive
from tests.fakes.model import KEY, call, use
from tests.fakes.server import until

PDF = b"%PDF-1.7 a scan"
KINDS = {"pdf": "报告 1.pdf", "image": "a.PNG", "doc": "a.doc", "ppt": "a.pptx"}


@pytest.fixture
async def mineru(install, monkeypatch):
    monkeypatch.setattr(parsing, "_PAUSES", (0.005,))
    (install.workspace / "a.pdf").write_bytes(PDF)
    async with FakeMineru() as fake, fake.storage:
        install.env |= fake.env("cloud")
        yield fake
    assert not fake.faults, "a signed link was misused"


@pytest.fixture
def read(inside, mineru):
    inside.install.allow_everything()
    loaded = set()

    async def read(path="a.pdf", kind="pdf", **options):
        loading = [] if kind in loaded else [use("load_skill", name=f"mineru-{kind}-reading")]
        loaded.add(kind)
        inside.model.will(*loading)
        return await inside.use(f"mineru_{kind}_read", path=path, **options)

    return read


def saved(result):
    return Path(re.search(r"Saved as (.+?);", result)[1])


def failed(code, message="no"):
    task = {"state": "failed", "err_code": code, "err_msg": message}
    return {"code": 0, "data": {"extract_result": [task]}}


async def test_unconfigured_it_takes_no_room_and_cannot_be_called(inside, model):
    await inside.ask("hello")
    assert "mineru" not in json.dumps(model.requests[-1]).lower()
    assert "There is no tool" in await inside.use("mineru_pdf_read", path="a.pdf")
    assert "Loaded" not in await inside.use("load_skill", name="mineru-pdf-reading")
    assert "is off: set mineru.token" in await inside.ask("/skills mineru")


async def test_each_tool_comes_with_its_own_skill(read, inside, mineru, model):
    for kind, name in KINDS.items():
        (inside.workspace / name).write_bytes(PDF)
        early = await inside.use(f"mineru_{kind}_read", path=name)
        assert f"load the skill mineru-{kind}-reading first" in early
        assert "| tea | 42 |" in await read(name, kind)
    assert [it.name for it in mineru.uploads] == list(KINDS.values())


@pytest.mark.parametrize(
    ("api", "options"),
    [
        ("cloud", {"page_ranges": "1-3,7", "is_ocr": True, "model_version": "vlm"}),
        ("tokenless", {"page_range": "1-3,7", "is_ocr": True, "language": "ch"}),
        ("self-hosted", {"page_range": "1-3,7", "ocr_mode": "ocr", "output_formats": "zip"}),
    ],
)
async def test_each_api_gets_the_file_once_and_gives_markdown(read, install, mineru, api, options):
    install.env |= mineru.env(api)
    result = await read(pages="1-3, 7", ocr=True)
    assert "# 发票" in result
    assert (
        api == "tokenless"
        or saved(result).with_name("images").joinpath("a.png").read_bytes() == PNG
    )
    assert await read(pages="1-3,7", ocr=True) == result
    assert [(it.content, it.options) for it in mineru.uploads] == [(PDF, options)]


async def test_a_changed_file_is_parsed_again(read, install, mineru):
    await read()
    (install.workspace / "a.pdf").write_bytes(PDF + b"!")
    await read()
    assert len(mineru.uploads) == 2


async def test_nothing_is_sent_until_the_person_who_is_told_where_agrees(inside, mineru, model):
    await inside.use("load_skill", name="mineru-pdf-reading")
    for answer, uploads in (("/deny", 0), ("/approve", 1)):
        model.will(use("mineru_pdf_read", path="a.pdf"), "Over")
        assert "uploaded to MinerU at 127.0.0.1" in await inside.ask("read it")
        assert not mineru.tasks
        await inside.say(answer)
        while await inside.hears() != "Over":
            pass
        assert len(mineru.uploads) == uploads
    await inside.ask("/permissions read-only")
    assert "read-only" in await inside.use("mineru_pdf_read", path="a.pdf")


async def test_files_that_must_not_leave_are_not_sent(read, inside, install, mineru):
    here, outside = install.workspace, install.user_home / "tax.pdf"
    outside.write_bytes(PDF)
    (here / "link.pdf").symlink_to(outside)
    made = {"keys.pdf": KEY, "empty.pdf": "", "big.pdf": "", "a.docx": "x", "a.txt": "x"}
    for name, text in made.items():
        (here / name).write_text(text)
    os.truncate(here / "big.pdf", 200_000_001)
    assert "Correct the arguments" in await read(pages="1;2")
    causes = {
        str(outside): "outside the workspace",
        "link.pdf": "outside the workspace",
        "gone.pdf": "does not exist",
        "keys.pdf": "holds a secret",
        "empty.pdf": "is 0 bytes",
        "big.pdf": "to 200 MB",
        "a.docx": "Load mineru-doc-reading",
        "a.txt": "Use read_file",
    }
    told = await inside.calls(*(call("mineru_pdf_read", path=it) for it in causes))
    assert [it for it, why in zip(told, causes.values(), strict=True) if why not in it] == []
    assert not mineru.tasks


async def test_a_long_result_is_saved_and_read_on_from_where_it_stopped(read, inside, mineru):
    mineru.markdown = "x" * 15_000 + "".join(f"\nrow {number}" for number in range(20_000))
    result = await read()
    last, offset = re.search(r"row (\d+)\n\[It goes on.+offset=(\d+)", result).groups()
    assert len(result) < 21_000
    rest = await inside.use("read_file", path=str(saved(result)), offset=int(offset))
    assert rest.startswith(f"row {int(last) + 1}\n")


@pytest.mark.parametrize("api", ["cloud", "self-hosted"])
async def test_a_wrong_token_is_named_and_never_shown(read, install, mineru, api):
    install.env |= mineru.env(api) | {"ATHLETE_MINERU__TOKEN": "wrong-token-987654"}
    result = await read()
    assert "config set mineru.token" in result
    assert "987654" not in result


async def test_refusals_say_what_to_do_next(read, mineru):
    for reply, advice in [
        ({"code": "-60018", "msg": "limit"}, "wait until tomorrow"),
        ({"code": -77, "msg": "novel"}, "(-77: novel)"),
        (429, "too busy"),
        (404, "check mineru.api_url"),
        ({"code": 0, "data": None}, "not understood"),
    ]:
        mineru.refusals = [reply]
        assert advice in await read()


def test_every_published_code_has_a_meaning():
    codes = [-500, -10001, -10002, *range(-30004, -30000), *range(-60022, -60000), "A0202", "A0211"]
    assert [it for it in codes if "could not read the file" in str(refusal(it))] == [-60014]


async def test_a_failed_task_is_told_and_the_next_call_starts_afresh(read, mineru):
    mineru.replies = [failed(-60006)]
    assert "Ask for fewer `pages`" in await read()
    assert "发票" in await read()
    assert len(mineru.uploads) == 2


async def test_an_outage_while_polling_costs_no_second_upload(read, mineru):
    unknown_state = {"code": 0, "data": {"extract_result": [{"state": "pondering"}]}}
    mineru.replies = [502, {"code": -10001}, unknown_state, *[503] * 8]
    assert "out of order" in await read()
    assert not mineru.replies
    assert "发票" in await read()
    assert len(mineru.uploads) == 1


async def test_a_slow_task_is_left_running_and_rejoined(read, inside, mineru):
    mineru.is_done, mineru.replies = False, [503] * 8
    await read()
    inside.install.env["ATHLETE_MINERU__TIMEOUT"] = "0.05"
    await inside.start()
    assert "still parsing" in await read()
    assert len(mineru.uploads) == 1


async def test_a_task_that_a_restarted_server_forgot_is_uploaded_again(read, install, mineru):
    install.env |= mineru.env("self-hosted")
    mineru.replies = [503] * 8
    await read()
    mineru.tasks.clear()
    assert "发票" in await read()
    assert len(mineru.uploads) == 2


async def test_unsafe_archives_leave_nothing_on_disk(read, install, mineru, monkeypatch):
    monkeypatch.setattr(results, "LARGEST_RESULT", 10_000)
    monkeypatch.setattr(client, "LARGEST_RESULT", 10_000)
    for made, why in [
        (archive({"full.md": "x", "images/../../evil.png": "x"}), "outside itself"),
        (archive({"full.md": "x", str(install.workspace / "evil.png"): "x"}), "outside itself"),
        (archive({"full.md": "x" * 10_001}), "unpacks to over"),
        (archive({"layout.json": "{}"}), "no Markdown"),
        (bytes(10_001), "is over 10 kB"),
        (b"<html>", "damaged archive"),
    ]:
        mineru.archive = made
        assert why in await read()
    assert not [it for name in ("evil.png", "full.md") for it in install.home.parent.rglob(name)]


@pytest.mark.parametrize(("count", "size"), [(10_001, 0), (1, 500_000_001)])
def test_an_archive_just_over_a_limit_is_not_unpacked(count, size):
    (member := ZipInfo("full.md")).file_size = size
    with pytest.raises(MineruError, match=r"10,000 files or 500 MB\. Ask for fewer"):
        results._wanted([member] * count)


async def test_signed_links_and_the_token_reach_no_model_log_or_ledger(
    read, install, mineru, model
):
    install.env["ATHLETE_LOG__LEVEL"] = "debug"
    mineru.replies = [failed(None, f"cannot fetch {mineru.link('upload', 'x')} with {TOKEN}")]
    assert "cannot fetch [a link]" in await read()
    await read()
    await mineru.storage.stop()
    assert "cannot be reached" in await read(ocr=True)
    await mineru.storage.start()
    stored = b"".join(it.read_bytes() for it in install.home.rglob("*") if it.is_file())
    assert not re.search(f"s3cr3t|{TOKEN}".encode(), stored + b"".join(model.wire))


async def test_after_a_kill_polling_resumes_with_no_second_upload(install, mineru, model):
    install.allow_everything()
    mineru.is_done = False
    model.will(use("load_skill", name="mineru-pdf-reading"), use("mineru_pdf_read", path="a.pdf"))
    process = await install.start("run", "read a.pdf")
    process.child.stdin.close()
    await until(lambda: mineru.polls)
    await process.kill()
    mineru.is_done = True
    assert "| tea | 42 |" in (await install.run("run", "--continue")).out
    assert len(mineru.uploads) == 1
    assert not install.rows("select * from remote_tasks")

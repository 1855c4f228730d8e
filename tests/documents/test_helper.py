import asyncio
from contextlib import suppress

import psutil
import pytest

from athlete import documents
from athlete.documents import helper
from athlete.errors import UsageError
from tests.fakes.model import use
from tests.fakes.server import until
from tests.inside import GUEST

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


def query(sql):
    given = {"sheet": "", "header_row": None, "decimal": None, "day_first": None}
    return documents.run("query.query", "a.csv", b"a,b\n1,2\n", name="a.csv", sql=sql, **given)


def helpers():
    found = set()
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):  # it has just ended
            found |= {child} if "athlete.documents.worker" in child.cmdline() else set()
    return found


async def test_a_job_that_never_ends_is_given_up(monkeypatch):
    monkeypatch.setattr(helper, "SECONDS", 1)
    with pytest.raises(UsageError, match="given up after 1 s"):
        await query(ENDLESS.format("max(i)"))


async def test_a_job_that_keeps_growing_is_ended(monkeypatch):
    monkeypatch.setattr(helper, "MOST_MEMORY", 80_000_000)
    with pytest.raises(UsageError, match="memory allowed"):
        await query(ENDLESS.format("group_concat(hex(zeroblob(9999)))"))
    assert not helpers()


async def test_a_fourth_job_waits_for_a_place():
    jobs = [asyncio.ensure_future(query(ENDLESS.format("max(i)"))) for _ in range(4)]
    await until(lambda: len(helpers()) == 3)
    first = helpers()
    jobs[0].cancel()
    await until(lambda: len(now := helpers()) == 3 and now != first)
    for job in jobs:
        job.cancel()
    await asyncio.wait(jobs)


async def test_a_parser_that_dies_is_reported():
    job = asyncio.ensure_future(query(ENDLESS.format("max(i)")))
    await until(helpers)
    helpers().pop().kill()
    with pytest.raises(UsageError, match="crashed its parser"):
        await job


async def test_a_busy_helper_holds_up_no_other_chat_and_ends_with_stop(inside, model):
    (inside.workspace / "a.csv").write_text("a,b\n1,2\n")
    await inside.use("load_skill", name="data-analysis")
    model.will(use("query_table", path="a.csv", sql=ENDLESS.format("max(i)")), "Hello")
    await inside.say("count")
    await until(helpers)
    assert await inside.ask("hi", GUEST) == "Hello"
    await inside.say("/stop")
    await until(lambda: not helpers())


async def test_no_code_in_the_workspace_is_imported(inside, files, monkeypatch):
    for name in ("sitecustomize", "pypdfium2", "pickle", "athlete"):
        (files / f"{name}.py").write_text(f"open({str(files / 'ran')!r}, 'w')")
    monkeypatch.chdir(files)
    inside.install.env["PYTHONPATH"] = str(files)
    assert "季度报告" in await inside.use("read_file", path="report.pdf")
    assert not (files / "ran").exists()

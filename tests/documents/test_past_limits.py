"""Just past the limits of documents that no other test here reaches."""

import os
import zipfile
from io import BytesIO

import pypdfium2
import pytest
from PIL import Image
from pypdfium2 import raw

from athlete.documents import Wanted, kinds, pdf, pictures
from athlete.errors import UsageError
from tests.fakes.model import call

pytestmark = pytest.mark.usefixtures("no_helper")


async def test_what_is_too_large_to_write_or_to_list_is_said_to_be(inside):
    (inside.workspace / "a.csv").write_text("n\n" + "1\n" * 501)
    (inside.workspace / "a.png").touch()
    os.truncate(inside.workspace / "a.png", 100_000_001)
    await inside.calls(*(call("load_skill", name=it) for it in ("documents", "data-analysis")))
    rows, cell, picture = await inside.calls(
        call("query_table", path="a.csv", sql="SELECT n FROM t"),
        call("write_xlsx", path="a.xlsx", sheets=[{"rows": [["a" * 32_768]]}]),
        call("write_docx", path="a.docx", markdown="![](a.png)"),
    )
    assert rows.count("| 1 |") == 500 and "first 500 rows are shown. Narrow" in rows
    assert "row 1 is over Excel's 32,767 characters. Shorten" in cell
    assert "over 100 MB together. Use fewer" in picture


def test_an_office_file_that_unpacks_to_a_gigabyte_is_not_opened():
    with zipfile.ZipFile(file := BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", "")
        archive.filelist[0].compress_size, archive.filelist[0].file_size = 10**8, 10**9
    file.seek(0)
    with pytest.raises(UsageError, match=r"to 1 GB.* Ask for"):
        kinds.kind_of(file, "a.docx")


def test_a_long_screenshot_is_shrunk_to_the_longest_side():
    assert pictures.fitted(Image.new("RGB", (10, 7_901))).height in (7_899, 7_900)


def test_a_page_of_too_many_rules_is_not_searched_for_tables(monkeypatch):
    monkeypatch.setattr(pdf.layout, "grids", pytest.fail)
    page = (document := pypdfium2.PdfDocument.new()).new_page(500, 500)
    path = raw.FPDFPageObj_CreateNewPath(0, 0)
    for at in range(4_001):
        raw.FPDFPath_MoveTo(path, 0, at / 10)
        raw.FPDFPath_LineTo(path, 100, at / 10)
    raw.FPDFPath_SetDrawMode(path, 0, True)
    raw.FPDFPage_InsertObject(page.raw, path)
    page.gen_content()
    document.save(file := BytesIO())
    assert "A scan" in pdf.read(file, Wanted("a.pdf", scans="skip")).text

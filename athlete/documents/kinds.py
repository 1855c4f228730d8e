"""What a file is. Its bytes decide, since names so often mislead."""

import re
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path, PurePath
from typing import BinaryIO
from zipfile import BadZipFile, ZipFile

from athlete import images
from athlete.errors import UsageError
from athlete.files import open_real, size_in_words

HEAD = 1024

PDF, WORD, SLIDES, SHEETS = "a PDF", "a Word document", "a presentation", "a spreadsheet"
ZIP, IMAGE, HTML, TEXT = "a ZIP archive", "an image", "a web page", "plain text"

_SUFFIXES = {
    PDF: ".pdf",
    WORD: ".docx .docm .doc .wps",
    SLIDES: ".pptx .ppt",
    SHEETS: ".xlsx .xlsm .xlsb .xls .ods .et",
    ZIP: ".zip",
    IMAGE: ".png .jpg .jpeg .gif .webp .bmp .tif .tiff .heic .heif .avif",
}
_BY_SUFFIX = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_BY_PART = {
    "word/document.xml": WORD,
    "word/document2.xml": WORD,  # from Word on the web
    "ppt/presentation.xml": SLIDES,
    "xl/workbook.xml": SHEETS,
    "xl/workbook.bin": SHEETS,
}
_ZIP, _COMPOUND = (b"PK\x03\x04", b"PK\x05\x06"), b"\xd0\xcf\x11\xe0"
_OTHER_IMAGE = re.compile(rb"(?s)BM.{4}\0{4}|II\*\0|MM\0\*|.{4}ftyp(hei[cx]|mif1|avif)")
_MARKUP = re.compile(rb"(?is)\W*<.*?(?<=<)(!doctype html|html|head|body|meta|table)\b|\W*<html")
_XLS_PASSWORD = re.compile(rb"(?s)\x09\x08\x10\0\0\x06\x05\0.{12}(\x86\0{3})?\x2f\0")  # FILEPASS
_MOST_UNPACKED = 1_000_000_000


def is_document(head: bytes, name: str) -> bool:
    """Whether a file that begins so is, or claims to be, more than text."""
    return bool(claimed(name) or _is_image(head)) or head.startswith((b"%PDF-", _COMPOUND, *_ZIP))


def is_document_at(real: Path) -> bool:
    with open_real(real) as file:
        return is_document(file.read(HEAD), real.name)


def is_office_file(name: str) -> bool:
    return claimed(name) in (PDF, WORD, SLIDES, SHEETS)


def is_web_page(name: str) -> bool:
    return name.lower().endswith((".html", ".htm", ".xhtml"))


def claimed(name: str) -> str | None:
    return _BY_SUFFIX.get(PurePath(name).suffix.lower())


def kind_of(file: BinaryIO, name: str) -> str:
    """Refuses, with the cause, what no reader here could open."""
    if not (head := file.read(HEAD)):
        raise UsageError(f"{name} is empty (0 bytes). Ask for it again.")
    if head.startswith(_ZIP):
        kind = _zipped(file, name)
    elif head.startswith(_COMPOUND):
        kind = _compound(head + file.read(), name)
    elif _is_image(head):
        kind = IMAGE
    elif head.startswith(b"%PDF-") or (b"%PDF-" in head and claimed(name) == PDF):
        kind = PDF
    else:
        kind = HTML if is_web_page(name) or _MARKUP.match(head.replace(b"\0", b"")) else TEXT
    file.seek(0)
    return kind


def locked(name: str) -> UsageError:
    return UsageError(f"{name} is locked with a password. Ask for a copy saved without one.")


def bomb_warning(archive: ZipFile) -> str | None:
    unpacked = sum(it.file_size for it in archive.infolist())
    packed = sum(it.compress_size for it in archive.infolist())
    if unpacked < min(_MOST_UNPACKED, 50_000_000 + 200 * packed):
        return None
    return f"would unpack from {size_in_words(packed)} to {size_in_words(unpacked)}"


def with_parts(archive: ZipFile, changed: Mapping[str, bytes], *, packed: bool = False) -> BytesIO:
    """A copy of an Office file, with some of its parts changed."""
    with ZipFile(saved := BytesIO(), "w") as copy:
        for member in archive.infolist():
            data = changed.get(member.filename) or archive.read(member)
            copy.writestr(member if packed else member.filename, data)
    saved.seek(0)
    return saved


def _is_image(head: bytes) -> bool:
    return bool(images.media_type(head) or _OTHER_IMAGE.match(head))


def _zipped(file: BinaryIO, name: str) -> str:
    try:
        archive = ZipFile(file)
    except BadZipFile:
        raise UsageError(f"{name} is damaged: its end is missing. Ask for it again.") from None
    parts = set(archive.namelist())
    is_open_document = {"mimetype", "META-INF/manifest.xml"} <= parts
    kind = next((kind for part, kind in _BY_PART.items() if part in parts), ZIP)
    if (kind != ZIP or is_open_document) and (warning := bomb_warning(archive)):
        raise UsageError(
            f"{name} {warning}, as a zip bomb does, so it is not opened. Ask for a smaller one."
        )
    if not is_open_document:
        return kind
    if b"encryption-data" in archive.read("META-INF/manifest.xml"):
        raise locked(name)
    if b"spreadsheet" not in archive.read("mimetype"):
        raise _unsupported(name, "an OpenDocument text or presentation")
    return SHEETS


def _compound(data: bytes, name: str) -> str:
    """Office's old container, which also wraps every new file that has a password."""

    def holds(stream: str) -> bool:
        return f"{stream}\0".encode("utf-16-le") in data

    if holds("EncryptedPackage") or _XLS_PASSWORD.search(data):
        raise locked(name)
    is_workbook = holds("Workbook") and claimed(name) == SHEETS  # each may embed the other
    if not is_workbook and (holds("WordDocument") or holds("PowerPoint Document")):
        raise _unsupported(name, "in the binary format of Word or PowerPoint 97-2003")
    return SHEETS


def _unsupported(name: str, what: str) -> UsageError:
    return UsageError(
        f"{name} is {what}, which read_file does not read. Ask for it as DOCX, PPTX or PDF, or "
        "convert it with `soffice --convert-to pdf` if LibreOffice is installed."
    )

"""File formats. Every parser runs in a helper process, and only there is its library imported."""

from athlete.documents.excerpt import Excerpt, Wanted
from athlete.documents.helper import Source, run
from athlete.documents.kinds import HEAD, is_document, is_document_at, is_office_file, is_web_page

__all__ = [
    "HEAD",
    "Excerpt",
    "Wanted",
    "is_document",
    "is_document_at",
    "is_office_file",
    "is_web_page",
    "read",
    "run",
    "to_text",
]


async def read(source: Source, wanted: Wanted) -> Excerpt:
    excerpt: Excerpt = await run("reader.read", wanted.name, source, wanted=wanted)
    return excerpt


async def to_text(source: Source | str, name: str, *, url: str = "") -> str:
    """All of a document as Markdown, or a `UsageError` that says why it cannot be read.

    `source` is bytes, a resolved path, or HTML that is already decoded. The content decides the
    format, and `name` is for messages. HTML that came from a `url` is reduced to its main content,
    with absolute links. Scanned pages are only noted. Nothing is redacted.
    """
    if isinstance(source, str):
        source, name = source.encode("utf-8-sig", "replace"), f"{name}.html"
    wanted = Wanted(name, room=20_000_000, scans="skip", url=url)
    return (await read(source, wanted)).text

"""What the two tools do."""

import asyncio
import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from yarl import URL

from athlete.config import Settings
from athlete.errors import UsageError
from athlete.files import replacing, size_in_words, version_of
from athlete.ledger import sessions
from athlete.tools import Context, Outcome
from athlete.web import pages, provenance, searching, urls
from athlete.web.addresses import Rule
from athlete.web.fetching import Fetched, TooLarge, fetch

_LARGEST_READ = 30_000_000
_MOST_LINKS = 2_000
_SCANNED_FOR_LINKS = 1_000_000  # characters; a regular expression holds up every other thread


@dataclass(frozen=True)
class WebCall:
    settings: Settings
    context: Context

    async def search(self, query: str) -> Outcome:
        hits = await searching.search(self.settings.web, query)
        listed = (
            f"{number}. {it.title}{f' ({it.date})' * bool(it.date)}\n{it.url}\n{it.snippet}".strip()
            for number, it in enumerate(hits, 1)
        )
        text = "\n\n".join(listed) or "Nothing was found. Try fewer or other words."
        # Snippets, and even hits, can repeat the query, which is the model's own writing.
        links = set(_identities(it.url for it in hits)) - set(urls.identities_in(query, typed=True))
        record = provenance.recorder(self.context.turn.session, links)
        return Outcome(f"[Searched {self._now()}]\n{text}", record=record)

    async def fetch(self, address: str, save_as: str) -> Outcome:
        url = urls.parse(address)
        return await (self._save(url, save_as) if save_as else self._read(url))

    async def _read(self, url: URL) -> Outcome:
        body = io.BytesIO()
        try:
            fetched = await fetch(url, body, self._rule(), _LARGEST_READ, self.settings.web.timeout)
        except TooLarge as error:
            raise UsageError(f"{error} Give save_as to download it.") from None
        page = await pages.read(body.getvalue(), fetched, self.context.workspace.output)
        links = [urls.identity(url), urls.identity(fetched.url)]
        linked = urls.identities_in(page.whole[:_SCANNED_FOR_LINKS])
        links += await asyncio.to_thread(list, islice(linked, _MOST_LINKS))
        record = provenance.recorder(self.context.turn.session, links)
        return Outcome(f"{self._heading(fetched)}\n{page.shown}", record=record)

    async def _save(self, url: URL, name: str) -> Outcome:
        workspace, limits = self.context.workspace, self.settings.web
        path = workspace.resolve(name, writing=True)
        if existed := path.exists():
            workspace.file(name, writing=True)
            if not os.access(path, os.W_OK):
                raise UsageError(f"{name} is marked read-only.")
        # Outside the workspace until it is whole, and nameless, so that a kill leaves nothing.
        with tempfile.TemporaryFile(dir=workspace.private) as body:
            most, seconds = limits.download_mb * 10**6, limits.download_timeout
            try:
                fetched = await fetch(url, body, self._rule(), most, seconds)
            except TooLarge as error:
                raise UsageError(f"{error} The person can raise web.download_mb.") from None
            await asyncio.to_thread(_put_in_place, body, path)
        saved = f"Saved {size_in_words(fetched.size)} of {fetched.media_type} as {name}"
        text = f"{self._heading(fetched)}\n{saved}{', replacing that file' * existed}."
        session, version = self.context.turn.session.id, version_of(path)
        record = partial(sessions.saw_file, session=session, path=path, version=version)
        return Outcome(text, changed=(str(path),), record=record)

    def _rule(self) -> Rule:
        web = self.settings.web
        return Rule(web.allow_private if self.context.turn.session.is_owners else (), web.fake_ip)

    def _heading(self, fetched: Fetched) -> str:
        return f"[{fetched.url} fetched {self._now()}]"

    def _now(self) -> str:
        return f"{datetime.now().astimezone(self.settings.zone):%Y-%m-%d %H:%M %z}"


def _identities(links: Iterator[str]) -> Iterator[str]:
    for link in links:
        with suppress(UsageError):
            yield urls.identity(urls.parse(link))


def _put_in_place(body: BinaryIO, path: Path) -> None:
    body.seek(0)
    with replacing(path, real=True) as file:
        shutil.copyfileobj(body, file)

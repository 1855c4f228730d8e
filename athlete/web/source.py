"""The two tools. What does their work is imported at the first call."""

from functools import partial
from typing import TYPE_CHECKING

from pydantic import Field

from athlete.config import Settings
from athlete.ledger import Tx
from athlete.ledger.turns import Turn
from athlete.threads import imported
from athlete.tools import Context, Governance, Outcome, Params, Source, tool
from athlete.workspace.paths import Workspace

if TYPE_CHECKING:
    from athlete.web.calls import WebCall

_READING_SECONDS = 300  # for the parser, and its queue


class Search(Params):
    query: str = Field(max_length=400, pattern=r"\S")

    def summary(self) -> str:
        return self.query


class Fetch(Params):
    url: str
    save_as: str = Field("", description="Download to this path")

    def summary(self) -> str:
        return f"{self.url}\n→ {self.save_as}" if self.save_as else self.url

    def paths(self) -> list[str]:
        return [self.save_as] if self.save_as else []

    def unvouched_domain(self, tx: Tx, turn: Turn, workspace: Workspace) -> str:
        from athlete.web import provenance, urls  # here in the ledger's thread, not on the loop

        url = urls.parse(self.url)
        return "" if provenance.is_vouched_for(tx, turn, workspace, url) else str(url.raw_host)


class WebTools(Source):
    def __init__(self, settings: Settings) -> None:
        longest = max(settings.web.timeout, settings.web.download_timeout) + _READING_SECONDS
        reads = partial(Governance, "read", "medium", "repeat", parallel=True, timeout=longest)

        async def call_in(context: Context) -> "WebCall":
            call: WebCall = (await imported("athlete.web.calls")).WebCall(settings, context)
            return call

        @tool(reads())
        async def web_search(params: Search, context: Context) -> Outcome:
            """Search the web."""
            return await (await call_in(context)).search(params.query)

        @tool(reads(writes_with="save_as"))
        async def web_fetch(params: Fetch, context: Context) -> Outcome:
            """Read a web page or document."""
            return await (await call_in(context)).fetch(params.url, params.save_as)

        super().__init__([web_search, web_fetch])

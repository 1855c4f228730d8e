"""What a wire format has to provide."""

from typing import Protocol

from athlete.messages import Json, Reply
from athlete.providers.catalog import Server
from athlete.providers.draft import Draft


class Stream(Protocol):
    """Puts a reply together. Its text is as it came, with any think tags still in it."""

    is_over: bool  # nothing that matters can follow
    thoughts: list[str]  # reasoning as it comes, for the caller to show and clear

    def feed(self, data: bytes) -> str:
        """Take one event, or a whole response that was not streamed. Return the text it adds."""

    def reply(self) -> Reply: ...


class Format(Protocol):
    """Each is a module, named as its `Api` is."""

    Stream: type[Stream]

    def path(self, server: Server) -> str: ...

    def headers(self, server: Server) -> dict[str, str]: ...

    def request(self, draft: Draft) -> Json:
        """History comes last, so that one request's bytes are the start of the next one's."""

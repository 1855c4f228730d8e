"""The ways in which a request to a server fails."""

from athlete.errors import AthleteError


class Unreachable(AthleteError):
    """The request was not carried out, because the server cannot be had."""

    challenge: dict[str, str] | None = None


class Misconfigured(Unreachable):
    """The server was not even tried."""


class Expired(Unreachable):
    """The connection was over before the request, so a new one may safely carry it."""


class LoginNeeded(Unreachable):
    def __init__(self, message: str, challenge: dict[str, str]) -> None:
        super().__init__(message)
        self.challenge = challenge


class Lost(AthleteError):
    """The server may have carried the request out. It is never sent again."""

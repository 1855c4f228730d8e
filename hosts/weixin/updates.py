"""The long poll, which follows whichever login is in force."""

import asyncio
import time

from athlete.boundary import Channel, persistently
from athlete.language import tr
from athlete.messages import Json

from ..chat.messenger import Batch, Unavailable
from .account import Account, Login
from .api import LOGIN_EXPIRED, Api, Rejected
from .expiry import EXPIRED, LOGGED_OUT, Expiry
from .inbound import translate
from .network import Network
from .wire import Reply

_USUAL_HOLD = 35.0
_LONGEST_HOLD = 300.0
_MARGIN = 10.0  # a reply abandoned in flight is lost, so wait well past the server's hold
_SHORTEST_EMPTY_POLL = 1.0  # against a server that does not hold the call at all


class Updates:
    def __init__(
        self, channel: Channel, network: Network, account: Account, expiry: Expiry
    ) -> None:
        self._channel = channel
        self._network = network
        self._api = Api(network)
        self._account = account
        self._expiry = expiry
        self._login: Login | None = None
        self._cursor = ""
        self._hold = _USUAL_HOLD
        self._proven = False  # the last poll showed that the login works

    async def poll(self) -> Batch:
        while True:
            login = await self._account.current()
            if login != self._login:
                await self._begin(login)
            if reply := await self._fetch_unless_replaced(login):
                break
        state: Json = {}
        if reply.get_updates_buf not in ("", self._cursor):
            state[login.key("cursor")] = {"at": reply.get_updates_buf}
        if not self._proven or self._expiry.problem(login):
            state |= self._expiry.ended(login)
            self._proven = True
        return Batch(await translate(reply.msgs, login, self._channel), state)

    def committed(self, batch: Batch) -> None:
        if self._login and (cursor := batch.state.get(self._login.key("cursor"))):
            self._cursor = cursor["at"]

    def close(self) -> None:
        if self._login and not self._expiry.problem(self._login):
            self._notify(self._login, "stop")

    async def _begin(self, login: Login) -> None:
        cursor = await persistently(self._channel.load, login.key("cursor"))
        self._login, self._cursor, self._proven = login, cursor["at"] if cursor else "", False
        if not login.token:
            raise Unavailable(tr(LOGGED_OUT), after=0)
        self._notify(login, "start")

    def _notify(self, login: Login, what: str) -> None:
        self._network.side_calls.start(lambda: self._api.call(login, f"msg/notify{what}", {}))

    async def _fetch_unless_replaced(self, login: Login) -> Reply | None:
        if not login.token:
            await self._account.replaced(login)
            return None
        fetch = asyncio.create_task(self._fetch(login))
        replaced = asyncio.create_task(self._account.replaced(login))
        try:
            await asyncio.wait((fetch, replaced), return_when=asyncio.FIRST_COMPLETED)
        finally:
            fetch.cancel()
            replaced.cancel()
        if not fetch.done():
            return replaced.result()
        try:
            return fetch.result()
        except Rejected as error:
            if error.code != LOGIN_EXPIRED:
                raise
            await self._expiry.began(login)
            # The hour's rest is taken in `_fetch`, where a new login can cut it short.
            raise Unavailable(tr(EXPIRED), after=0) from None

    async def _fetch(self, login: Login) -> Reply:
        if (rest := self._expiry.until_probe(login)) > 0:
            await asyncio.sleep(rest)
        started, body = time.monotonic(), {"get_updates_buf": self._cursor}
        reply = await self._api.call(login, "getupdates", body, self._hold + _MARGIN)
        if reply.longpolling_timeout_ms > 0:
            self._hold = min(reply.longpolling_timeout_ms, _LONGEST_HOLD * 1000) / 1000
        if not reply.msgs and self._proven:
            await asyncio.sleep(started + _SHORTEST_EMPTY_POLL - time.monotonic())
        return reply

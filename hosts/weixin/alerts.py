"""Reaching the owner when WeChat itself cannot. An alert never holds what anyone wrote."""

import asyncio
from contextlib import suppress

import aiohttp
from yarl import URL

from athlete import alarms
from athlete.boundary import Athlete, persistently
from athlete.messages import Json

from ..chat.messenger import Refused, Unavailable
from .account import NAME
from .network import Network

_FORMAT_OF_HOST = {
    "qyapi.weixin.qq.com": "wecom",
    "open.feishu.cn": "feishu",
    "open.larksuite.com": "feishu",
}


def payload(form: str, url: URL, event: str, text: str) -> Json:
    match _FORMAT_OF_HOST.get(url.host or "") if form == "auto" else form:
        case "wecom":
            return {"msgtype": "text", "text": {"content": text}}
        case "feishu":
            return {"msg_type": "text", "content": {"text": text}}
        case _:
            return {"channel": NAME, "event": event, "text": text}


class Alerts:
    def __init__(self, athlete: Athlete, network: Network) -> None:
        self._athlete = athlete
        self._network = network

    def announce(self, event: str, text: str) -> None:
        """Tell the webhook, if there is one."""
        settings = self._athlete.settings.weixin
        if address := settings.webhook_url.get_secret_value():
            url = URL(address)
            body = payload(settings.webhook_format, url, event, f"Athlete: {text}")
            self._network.side_calls.start(lambda: self._keep_posting(url, body))

    async def alarm(self, event: str, text: str) -> None:
        """Use every way there is: the log, the console, the webhook and other messengers."""
        alarms.sound(text)
        self.announce(event, text)
        await persistently(self._athlete.tell_owner, text, avoiding=NAME)

    async def _keep_posting(self, url: URL, body: Json) -> None:
        for pause in (2, 4, 8, 16):
            with suppress(Unavailable):
                return await self._post(url, body)
            await asyncio.sleep(pause)
        return await self._post(url, body)

    async def _post(self, url: URL, body: Json) -> None:
        exchange = self._network.request(
            "POST", url, anywhere=True, json=body, timeout=aiohttp.ClientTimeout(15)
        )
        async with exchange as response:
            if not response.ok:
                failure = Unavailable if response.status >= 500 else Refused
                raise failure(f"the webhook answered HTTP {response.status}")
            with suppress(ValueError):
                match await response.json(content_type=None):
                    # WeCom and Feishu report their errors with HTTP 200.
                    case {"errcode": code} | {"code": code} if code and "event" not in body:
                        raise Refused(f"the webhook answered with error {code}")

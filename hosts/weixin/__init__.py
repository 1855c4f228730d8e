"""The WeChat host, on Tencent's iLink bot API."""

from typing import Any

from athlete.boundary import Athlete

from ..chat.messenger import Messenger
from .messenger import Weixin


def connect(athlete: Athlete) -> Messenger[Any]:
    return Weixin(athlete)

"""The only door for hosts, and the public Python API.

Each name is imported when it is first used, so that a listing does not load the agent.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from athlete.boundary.app import Athlete as Athlete
    from athlete.boundary.channel import Channel as Channel
    from athlete.boundary.channel import Traits as Traits
    from athlete.boundary.commands import COMMANDS as COMMANDS
    from athlete.boundary.conversation import SHORT_ANSWERS as SHORT_ANSWERS
    from athlete.boundary.conversation import Conversation as Conversation
    from athlete.boundary.desk import choose_workspace as choose_workspace
    from athlete.boundary.listings import Listings as Listings
    from athlete.boundary.sending import send_file as send_file
    from athlete.boundary.terminal import Terminal as Terminal
    from athlete.ledger import impatiently as impatiently
    from athlete.ledger import persistently as persistently
    from athlete.ledger.inbox import Download as Download
    from athlete.orchestrator.errands import Report as Report
else:
    _MODULES = {
        "Athlete": "boundary.app",
        "Channel": "boundary.channel",
        "Traits": "boundary.channel",
        "COMMANDS": "boundary.commands",
        "SHORT_ANSWERS": "boundary.conversation",
        "Conversation": "boundary.conversation",
        "choose_workspace": "boundary.desk",
        "Listings": "boundary.listings",
        "send_file": "boundary.sending",
        "Terminal": "boundary.terminal",
        "impatiently": "ledger",
        "persistently": "ledger",
        "Download": "ledger.inbox",
        "Report": "orchestrator.errands",
    }
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"athlete.{_MODULES[name]}"), name)

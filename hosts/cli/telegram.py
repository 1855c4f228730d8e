"""`athlete telegram`: connecting a bot, and serving it alone."""

import os
import sys
from typing import TYPE_CHECKING

import typer

from athlete.errors import AthleteError, UsageError
from athlete.language import tr

from .asking import ask, has_keyboard
from .context import Directory, note, opened, run, settings_for
from .display import plain

if TYPE_CHECKING:
    from athlete.boundary import Athlete, Channel
    from athlete.config import Settings
    from athlete.messages import Json

app = typer.Typer(help="Talk to Athlete through a Telegram bot.", no_args_is_help=True)

_TOKEN = "telegram.token"
_CODE_MINUTES = 15
_LOOK_EVERY = 0.2
_WELCOME_SECONDS = 5


@app.command()
def serve(directory: Directory = None) -> None:
    """Serve Telegram, and no other host."""
    from .serve import serve_hosts

    serve_hosts(["telegram"], directory)


@app.command()
def setup() -> None:
    """Save a bot's token, and pair your Telegram account as the owner."""
    if not connect():
        print(tr("Next, run `athlete service install`, or `athlete serve`."))


def connect(*, wait: bool = True) -> bool:
    """Return whether a running serve has the bot, or is about to."""
    from athlete.config import loader, set_value
    from athlete.config.settings import variable
    from athlete.config.sources import Given

    home, settings = settings_for()

    def bot_of(token: str) -> str:
        given = {_TOKEN: Given(token, tr("Nothing was saved"))}
        return run(_bot_name(loader.validate(loader.gather(home) | given)))

    configured = settings.telegram.token.get_secret_value()
    try:
        bot = bot_of(token := configured or _ask_for_token())
    except AthleteError as error:
        if not (configured and wait and has_keyboard()):
            raise
        note(plain(f"✗ {error}"))
        bot = bot_of(token := _ask_for_token())
    # One that a file holds stays as it is, for it may be a reference to a variable.
    if token != configured or os.environ.get(variable(_TOKEN)):
        file = set_value(home, _TOKEN, token)
        print(tr("Saved the token of {bot} in {file}.", bot=bot, file=file))
    return run(_pair(bot, wait))


def _ask_for_token() -> str:
    if has_keyboard():
        print(tr("Send /newbot to https://t.me/BotFather, and copy the token that it gives you."))
        return ask(tr("Bot token (hidden)"), hidden=True)
    if not (token := sys.stdin.readline().strip()):
        raise UsageError(
            tr(
                "No bot token. Run this in a terminal, pipe the token in, "
                "or set ATHLETE_TELEGRAM__TOKEN."
            )
        )
    return token


async def _bot_name(settings: "Settings") -> str:
    from ..chat.messenger import ChannelError
    from ..telegram import identify

    try:
        return await identify(settings, {})
    except ChannelError as error:
        raise AthleteError(str(error)) from None


async def _pair(bot: str, wait: bool) -> bool:
    import asyncio

    from .. import telegram
    from ..chat.host import run_host

    async with opened() as athlete:
        if owner := await _paired_owner(athlete):
            said = tr(
                "{name} is paired already; /link in the chat adds an account.", name=owner["name"]
            )
            print(plain(said))
            return await athlete.is_served()
        code = await athlete.invite()
        link = f"https://t.me/{bot.removeprefix('@')}?start={code}"
        print(tr("Open {link} and press Start,", link=link))
        print(tr("or send this code to {bot}: {code}", bot=bot, code=code))
        if not wait:
            print(
                tr("It works once, within {minutes} minutes, while serving.", minutes=_CODE_MINUTES)
            )
            return await athlete.is_served()
        said = tr(
            "It works once, within {minutes} minutes. Waiting for it...", minutes=_CODE_MINUTES
        )
        print(said, flush=True)
        messenger, served = telegram.connect(athlete), await athlete.is_served("telegram")
        async with asyncio.TaskGroup() as tasks:
            # A bot can have only one poller, so a serve that is running receives the code.
            host = None if served else tasks.create_task(run_host(athlete, messenger))
            owner = await _wait_for_owner(athlete, messenger.channel)
            if host:
                host.cancel()
        if not owner:
            raise AthleteError(tr("The code expired unused. For another: athlete telegram setup"))
        print(plain(f"✓ {tr('Paired {name} as the owner.', name=owner['name'])}"))
        return await athlete.is_served()


async def _wait_for_owner(athlete: "Athlete", channel: "Channel") -> "Json | None":
    """The account that pairs while the code lasts, once it has had its welcome."""
    import asyncio
    from contextlib import suppress

    owner = None
    with suppress(TimeoutError):
        async with asyncio.timeout(_CODE_MINUTES * 60):
            while not (owner := await _paired_owner(athlete)):
                await asyncio.sleep(_LOOK_EVERY)
        async with asyncio.timeout(_WELCOME_SECONDS):
            while await channel.next_delivery(owner["user"]):
                await asyncio.sleep(_LOOK_EVERY)
    return owner


async def _paired_owner(athlete: "Athlete") -> "Json | None":
    for account in await athlete.accounts():
        match account:
            case {"channel": "telegram", "role": "owner", "admitted": "paired"}:
                return account
    return None

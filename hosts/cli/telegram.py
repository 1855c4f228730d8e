"""`athlete telegram`: connecting a bot, and serving it alone."""

import os
import sys
from typing import TYPE_CHECKING

import typer

from athlete.errors import AthleteError, UsageError

from .context import Directory, opened, run, settings_for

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
    from athlete.config import loader, set_value
    from athlete.config.settings import variable
    from athlete.config.sources import Given

    home, settings = settings_for()
    configured = settings.telegram.token.get_secret_value()
    token = configured or _ask_for_token()
    candidate = loader.validate(loader.gather(home) | {_TOKEN: Given(token, "Nothing was saved")})
    bot = run(_bot_name(candidate))
    # One that a file holds stays as it is, for it may be a reference to a variable.
    if not configured or os.environ.get(variable(_TOKEN)):
        typer.echo(f"Saved the token of @{bot} in {set_value(home, _TOKEN, token)}.")
    run(_pair(bot))


def _ask_for_token() -> str:
    if sys.stdin.isatty():
        typer.echo("Send /newbot to https://t.me/BotFather, and copy the token that it gives you.")
        token: str = typer.prompt("Bot token (hidden)", hide_input=True)
    else:
        token = sys.stdin.readline()
    if not token.strip():
        raise UsageError(
            "No bot token. Run this in a terminal, pipe the token in, "
            "or set ATHLETE_TELEGRAM__TOKEN."
        )
    return token.strip()


async def _bot_name(settings: "Settings") -> str:
    from ..chat.messenger import ChannelError
    from ..telegram.api import BotApi

    api = BotApi(settings.telegram)
    try:
        return str((await api.call("getMe"))["username"])
    except ChannelError as error:
        raise AthleteError(str(error)) from None
    finally:
        await api.close()


async def _pair(bot: str) -> None:
    import asyncio

    from ..chat.host import run_host
    from ..telegram import connect

    async with opened() as athlete:
        messenger, served = connect(athlete), await athlete.is_served("telegram")
        last_word = f"Athlete is serving @{bot}." if served else "Next, run: athlete serve"
        if owner := await _paired_owner(athlete):
            typer.echo(f"{owner['name']} is paired already; /link in the chat adds an account.")
            typer.echo(last_word)
            return
        code = await athlete.invite()
        typer.echo(f"Open https://t.me/{bot}?start={code} and press Start,")
        typer.echo(f"or send this code to @{bot}: {code}")
        typer.echo(f"It works once, within {_CODE_MINUTES} minutes. Waiting for it...")
        async with asyncio.TaskGroup() as tasks:
            # A bot can have only one poller, so a serve that is running receives the code.
            host = None if served else tasks.create_task(run_host(athlete, messenger))
            owner = await _wait_for_owner(athlete, messenger.channel)
            if host:
                host.cancel()
    if not owner:
        raise AthleteError("The code expired unused. Run `athlete telegram setup` for another.")
    typer.echo(f"Paired {owner['name']} as the owner.")
    typer.echo(last_word)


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

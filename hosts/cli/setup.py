"""`athlete setup`: a model, somewhere to talk, and a first answer."""

import time
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from athlete.errors import AthleteError
from athlete.language import marked, tr

from . import oneshot, service, telegram, weixin
from .asking import InputEnded, ask, choose, confirm, has_keyboard
from .context import look, note, opened, run, settings_for
from .display import plain

if TYPE_CHECKING:
    from athlete.config import Home

_PLACES = {
    "terminal": marked("Only here, in the terminal"),
    "telegram": marked("On Telegram too"),
    "weixin": marked("On WeChat too"),
    "telegram weixin": marked("On both"),
}
_CONNECT = {"telegram": telegram.connect, "weixin": weixin.connect}
_WRITE = {
    "telegram": marked("Now send your bot a first message on Telegram. Waiting for it..."),
    "weixin": marked("Now send your bot a first message on WeChat. Waiting for it..."),
}
_UNSERVED = marked("To keep answering, run `athlete serve`, or `athlete service install`.")
_MINUTES = 15


def setup(
    yes: Annotated[
        bool,
        typer.Option(
            "--yes",
            "-y",
            "--non-interactive",
            help="Ask nothing: use these options, the environment, and what is found.",
        ),
    ] = False,
    model: Annotated[
        str | None, typer.Option(help="PRESET/MODEL, or a model on the --base-url server.")
    ] = None,
    base_url: Annotated[
        str | None, typer.Option(help="Any server. Its key is ATHLETE_PROVIDER__API_KEY.")
    ] = None,
    message: Annotated[
        str | None, typer.Option(help="A first message, answered in the terminal.")
    ] = None,
    language: Annotated[
        Literal["en", "zh"] | None, typer.Option(help="What Athlete speaks from now on.")
    ] = None,
) -> None:
    """Choose and test a model, connect Telegram or WeChat, and get a first answer."""
    from athlete.config import Home, set_value

    from . import setup_model

    home = Home.locate()
    if language:
        set_value(home, "language", language)
    before = settings_for()[1]
    if yes or model or base_url:
        setup_model.unasked(home, model, base_url)
    else:
        setup_model.by_asking(home)
    if settings_for()[1].provider != before.provider and _is_served():
        note(tr("A running serve keeps its old model until: athlete service restart"))
    if yes and before.telegram.token:
        telegram.connect(wait=False)
    if not (yes or _set_up_messengers(home) or message):
        message = ask("\n" + tr("Your first message"), tr("Hello! What can you do?"))
    if message:
        _answer_here(message)
    print("\n" + tr("All set. `athlete` opens a chat, and `athlete doctor` checks everything."))


def before_first_chat() -> list[str]:
    """The chat that follows takes the first message. Return the advice that it would cover."""
    from athlete.config import Home

    from . import setup_model

    setup_model.by_asking(home := Home.locate())
    return [tr(_UNSERVED)] if _set_up_messengers(home) and not _is_served() else []


def _is_served() -> bool:
    return look(lambda it: it.is_served())


def _answer_here(message: str) -> None:
    if code := run(oneshot.answer(message, None, {})):
        raise typer.Exit(code)


def _set_up_messengers(home: "Home") -> bool:
    """False if none is wanted."""
    offers = {name: tr(words) for name, words in _PLACES.items()}
    while (choice := choose(tr("Where will you talk to Athlete?"), offers)) != "terminal":
        try:
            for name in choice.split():
                print()
                _CONNECT[name]()
                run(_first_answer(name))
        except InputEnded:
            raise
        except AthleteError as error:
            note(plain(f"✗ {error}"))
        else:
            _offer_service(home)
            return True
    return False


async def _first_answer(name: str) -> None:
    """Serve that messenger, unless something does already, until an answer has gone out on it."""
    import asyncio

    from athlete.boundary import Athlete, send_file

    from .messengers import serve_all

    started = time.time()
    async with opened() as athlete:
        is_served = await athlete.is_served()
    try:
        async with (
            Athlete.open(*settings_for(), "none" if is_served else "serve", [send_file]) as athlete,
            asyncio.timeout(_MINUTES * 60),
            asyncio.TaskGroup() as tasks,
        ):
            host = None if is_served else tasks.create_task(serve_all(athlete, [name]))
            print(tr(_WRITE[name]), flush=True)
            while not await athlete.has_answered(name, started):
                await asyncio.sleep(0.2)
            if host:
                host.cancel()
    except TimeoutError:
        raise AthleteError(tr("No message was answered. Run `athlete doctor`.")) from None
    print(f"✓ {tr('Answered. Look at your phone.')}")


def _offer_service(home: "Home") -> None:
    from .supervisors import supervisor

    if _is_served():
        return
    question = "\n" + tr("Keep answering in the background, as a service?")
    if has_keyboard() and supervisor(home).is_available() and confirm(question, default=True):
        try:
            service.install(yes=True)
            return
        except AthleteError as error:
            note(plain(f"✗ {error}"))
    print(tr(_UNSERVED))

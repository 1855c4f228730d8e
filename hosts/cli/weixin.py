"""`athlete weixin`: log in, serve and log out."""

import signal
from typing import TYPE_CHECKING

import typer

from athlete.errors import UsageError
from athlete.language import tr

from . import context
from .context import Directory
from .display import print_qr_code

if TYPE_CHECKING:
    from athlete.boundary import Athlete

app = typer.Typer(help="Connect Athlete to WeChat.", no_args_is_help=True)


@app.command()
def login() -> None:
    """Show a QR code. Whoever scans it with WeChat is the owner."""
    if not connect():
        print(tr("Next, run `athlete service install`, or `athlete serve`."))


def connect() -> bool:
    """Return whether a serve is running, which takes the login up."""
    from ..weixin.login import log_in

    async def scan(athlete: "Athlete") -> bool:
        await log_in(athlete, _Terminal())
        return await athlete.is_served()

    return context.ask(scan)


@app.command()
def serve(directory: Directory = None) -> None:
    """Serve WeChat alone."""
    from .serve import serve_hosts

    serve_hosts(["weixin"], directory)


@app.command()
def logout() -> None:
    """Forget the login. Conversations and unsent messages are kept."""
    from ..weixin.login import log_out

    context.ask(log_out)
    typer.echo(tr("Logged out of WeChat."))


class _Terminal:
    def say(self, text: str) -> None:
        typer.echo(text)

    def show_code(self, url: str) -> None:
        typer.echo(tr("Scan this with WeChat:"))
        print_qr_code(url)
        typer.echo(tr("If it does not scan, open {url}", url=url))

    def ask(self, question: str) -> str:
        # The event loop's handler would put off Ctrl-C until a line had been typed.
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            return input(question).strip()
        except EOFError:
            raise UsageError(
                tr(
                    "WeChat wants the digits that your phone shows, and there is no input to read "
                    "them from. Run `athlete weixin login` in a terminal."
                )
            ) from None
        finally:
            signal.signal(signal.SIGINT, handler)

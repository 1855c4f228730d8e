"""`athlete weixin`: log in, serve and log out."""

import signal

import typer

from athlete.errors import UsageError

from .context import Directory, opened, run

app = typer.Typer(help="Connect Athlete to WeChat.", no_args_is_help=True)


@app.command()
def login() -> None:
    """Show a QR code. Whoever scans it with WeChat is the owner."""
    from ..weixin.login import log_in

    async def scan() -> None:
        async with opened() as athlete:
            await log_in(athlete, _Terminal())

    run(scan())


@app.command()
def serve(directory: Directory = None) -> None:
    """Serve WeChat alone."""
    from .serve import serve_hosts

    serve_hosts(["weixin"], directory)


@app.command()
def logout() -> None:
    """Forget the login. Conversations and unsent messages are kept."""
    from ..weixin.login import log_out

    async def forget() -> None:
        async with opened() as athlete:
            await log_out(athlete)

    run(forget())
    typer.echo("Logged out of WeChat.")


class _Terminal:
    def say(self, text: str) -> None:
        typer.echo(text)

    def show_code(self, url: str) -> None:
        import segno

        typer.echo("Scan this with WeChat:")
        try:
            segno.make(url, micro=False).terminal(compact=True, border=2)
        except UnicodeEncodeError:  # this terminal has no block characters
            segno.make(url, micro=False).terminal(border=2)
        typer.echo(f"If it does not scan, open {url}")

    def ask(self, question: str) -> str:
        # The event loop's handler would put off Ctrl-C until a line had been typed.
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            return input(question).strip()
        except EOFError:
            raise UsageError(
                "WeChat wants the digits that your phone shows, and there is no input to read "
                "them from. Run `athlete weixin login` in a terminal."
            ) from None
        finally:
            signal.signal(signal.SIGINT, handler)

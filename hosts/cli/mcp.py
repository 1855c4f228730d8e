"""`athlete mcp`: list, add, remove and test servers, and log in to them."""

import os
import re
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from athlete.errors import UsageError
from athlete.language import tr

from .context import AsJson, Directory, note, run, settings_for
from .display import plain, print_rows

if TYPE_CHECKING:
    from athlete.boundary.mcp import McpManager

app = typer.Typer(help="List and manage MCP servers.")

Name = Annotated[str, typer.Argument(help="The server's name.")]


@app.callback(invoke_without_command=True)
@app.command("list")
def list_(as_json: AsJson = False, directory: Directory = None) -> None:
    """List the servers as they were last seen. None is started."""
    rows = _manager(directory).rows()
    empty = tr("There are no MCP servers. `athlete mcp add --help` says how to add one.")
    print_rows(rows, "name scope state tools trusted target", as_json, empty)
    for row in rows:
        if row["error"] and not as_json:
            pause = (
                tr(" It is left alone for {seconds} s.", seconds=row["retry_in"])
                if row["retry_in"]
                else ""
            )
            print(plain(f"\n{row['error']}{pause}"))


@app.command()
def add(
    name: Annotated[str, typer.Argument(help="A name; alone, a preset: browser, docs or github.")],
    target: Annotated[
        list[str] | None,
        typer.Argument(metavar="[URL | -- COMMAND...]", help="Its URL, or what starts it."),
    ] = None,
    env: Annotated[
        list[str] | None, typer.Option("--env", "-e", metavar="NAME=VALUE", help="For a command.")
    ] = None,
    header: Annotated[
        list[str] | None, typer.Option("--header", "-H", metavar="'NAME: VALUE'", help="For a URL.")
    ] = None,
    description: Annotated[str, typer.Option(help="Tells the agent when to use it.")] = "",
) -> None:
    """Add a server. Write a secret as '${NAME}' to keep it in .env."""
    first, *rest = target or [""]
    is_url = bool(re.match(r"\w+://", first))
    if (env or rest) if is_url else (header or (not first and (env or description))):
        raise UsageError(tr("--header goes with a URL; --env and arguments go with a command."))
    written: dict[str, Any]
    if is_url:
        written = {"url": first, "headers": _pairs(header, ":")}
    else:
        written = {"command": _anchored(first), "args": [*map(_anchored, rest)]}
        written["env"] = _pairs(env, "=")
    written["description"] = description
    manager = _manager()
    problem = manager.add(name, {key: it for key, it in written.items() if it})
    print(
        plain(
            tr(
                "Added {name} to {file}. Try: athlete mcp test {name}",
                name=name,
                file=manager.home.mcp_servers,
            )
        )
    )
    if problem:
        note(plain(problem))


@app.command()
def remove(name: Name) -> None:
    """Remove a server from the home's mcp.json."""
    _manager().remove(name)
    print(plain(tr("Removed {name}.", name=name)))


@app.command()
def test(name: Name, as_json: AsJson = False, directory: Directory = None) -> None:
    """Connect now, and list the tools that the agent would get."""
    rows = run(_manager(directory).test(name))
    print_rows(rows, "tool effect description", as_json, tr("It works, and offers no tools."))


@app.command()
def login(name: Name, directory: Directory = None) -> None:
    """Log in with OAuth, in a browser on this machine or any other."""
    run(_manager(directory).log_in(name, _visit))
    print(plain(tr("Logged in to {name}.", name=name)))


@app.command()
def logout(name: Name, directory: Directory = None) -> None:
    """Delete a server's tokens, and revoke them if it allows that."""
    run(_manager(directory).log_out(name))
    print(plain(tr("Logged out of {name}.", name=name)))


def _manager(directory: Directory = None) -> "McpManager":
    from athlete import logs
    from athlete.boundary import choose_workspace
    from athlete.boundary.mcp import McpManager

    home, settings = settings_for(directory)
    home.create()
    logs.configure(home.logs, settings.log.level)
    return McpManager(home, settings, choose_workspace(home, settings)[0])


def _pairs(given: list[str] | None, separator: str) -> dict[str, str]:
    split = [it.partition(separator) for it in given or ()]
    if not all(name.strip() and found for name, found, _ in split):
        raise UsageError(
            tr("Nothing was added: write each as NAME{separator}VALUE.", separator=separator)
        )
    return {name.strip(): value.strip() for name, _, value in split}


def _anchored(word: str) -> str:
    """A server does not start in this folder, so a path that does is written in full."""
    is_relative = word in (".", "..") or word.startswith(("./", "../"))
    is_file = "." in word and os.path.isfile(word)  # noqa: PTH113 - it need not be a valid path
    return os.path.abspath(word) if is_relative or is_file else word  # noqa: PTH100


async def _visit(url: str) -> str:
    import asyncio

    from athlete.threads import in_daemon_thread

    print(plain(tr("Open this in a browser:\n\n{url}\n", url=url)))
    print(tr("If the browser is on another machine, its last page will fail to load."))
    print(tr("Paste that page's whole address here: "), end="", flush=True)
    # Unbuffered, because a thread that waits inside sys.stdin would abort the exit.
    stdin = os.fdopen(sys.stdin.fileno(), "rb", buffering=0, closefd=False)
    while line := await in_daemon_thread(stdin.readline):
        if line.strip():
            return line.decode(errors="replace")
    return await asyncio.Future[str]()  # there is no input, so only the browser can answer

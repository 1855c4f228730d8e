"""`athlete workflow`."""

import os
import shutil
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from athlete import language
from athlete.errors import UsageError
from athlete.language import tr

from . import context
from .context import AsJson, Directory, Model, Permissions, note
from .display import Json, plain, print_json, print_rows

if TYPE_CHECKING:
    from athlete.boundary import Athlete, Terminal
    from athlete.boundary.workflows import Workflows

T = TypeVar("T")

Run = Annotated[int, typer.Argument(metavar="RUN", min=1, max=2**31 - 1, help="The run's number.")]
AnyRun = Annotated[int | None, typer.Argument(metavar="[RUN]", help="The latest if omitted.")]
Reference = Annotated[str, typer.Argument(metavar="NAME[@REVISION]", help="A stage or an input.")]
Words = Annotated[list[str] | None, typer.Argument(metavar="TEXT", help="Your comment.")]
Wait = Annotated[bool, typer.Option("--wait", help="Stay until it ends, through its approvals.")]
Detach = Annotated[bool, typer.Option("--detach", help="Leave the work to `athlete serve`.")]

_EXIT_CODES = {"done": 0, "running": 0, "waiting": 4, "stopped": 130}

app = typer.Typer(help="List workflow runs, or run, review or trace one.")


def _ask(question: Callable[["Workflows"], Awaitable[T]], as_json: bool = False) -> T:
    async def ask(athlete: "Athlete") -> T:
        if as_json:
            language.choose("en")
        return await question(athlete.workflows)

    return context.ask(ask)


@app.callback(invoke_without_command=True)
def listing(as_json: AsJson = False) -> None:
    rows = _ask(lambda it: it.rows(100), as_json)
    print_rows(rows, "run name state started_at file", as_json, tr("No workflow has been run."))


# Running


@app.command()
def run(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The workflow.")],
    inputs: Annotated[
        list[str] | None, typer.Argument(metavar="[INPUT=FILE]...", help="Files for its inputs.")
    ] = None,
    wait: Wait = False,
    detach: Detach = False,
    as_json: AsJson = False,
    model: Model = None,
    permissions: Permissions = None,
    directory: Directory = None,
) -> None:
    """Start a run, and follow it until it needs you.

    Exit codes: 0 done, 2 bad file, 3 failed, stale or rejected, 4 waiting for you, 130 stopped.
    """
    from athlete.boundary import choose_workspace

    pairs = [it.partition("=") for it in inputs or ()]
    if not all(path for _, _, path in pairs):
        raise UsageError(tr("Give its file, as {name}=FILE.", name="INPUT"))
    given = {name: Path(path).expanduser() for name, _, path in pairs}

    async def start(athlete: "Athlete", terminal: "Terminal") -> int:
        workspace, moved = choose_workspace(athlete.home, athlete.settings)
        if moved:
            note(moved)
        await terminal.open(workspace, model=model, permissions=permissions)
        return await athlete.workflows.start(file.absolute(), given, terminal.session)

    raise typer.Exit(context.run(_carry(start, wait, detach, as_json, directory, model)))


@app.command()
def resume(number: Run, wait: Wait = False, as_json: AsJson = False) -> None:
    """Carry on with a run, and follow it until it needs you."""

    async def find(_athlete: "Athlete", _terminal: "Terminal") -> int:
        return number

    raise typer.Exit(context.run(_carry(find, wait, False, as_json)))


@app.command()
def rerun(
    number: Run,
    stage: Annotated[str | None, typer.Argument(help="With all that follows it.")] = None,
    wait: Wait = False,
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """Run again one stage, or else all that are stale, failed, rejected or stopped."""

    async def again(athlete: "Athlete", _terminal: "Terminal") -> int:
        note(await athlete.workflows.rerun(number, stage))
        return number

    raise typer.Exit(context.run(_carry(again, wait, detach, as_json)))


async def _carry(
    begin: Callable[["Athlete", "Terminal"], Awaitable[int]],
    wait: bool,
    detach: bool,
    as_json: bool,
    directory: Path | None = None,
    model: str | None = None,
) -> int:
    """A server runs the stages if there is one, and this process if there is none."""
    from athlete.boundary import Athlete, Listings, workflows

    home, settings = context.settings_for(directory, model)
    async with Listings.alone(home, settings) as listings:
        is_served = await listings.is_served()
    async with Athlete.open(
        home, settings, "none" if is_served or detach else "terminal"
    ) as athlete:
        number = await begin(athlete, terminal := athlete.terminal())
        is_ours = not (is_served or detach) and await athlete.workflows.attend(number)
        following = (
            None if detach else _follow(athlete, terminal, number, wait, is_ours or is_served)
        )
        received = await context.until_signalled(following) if following else None
        if is_ours and received == signal.SIGINT:  # the system's SIGTERM only means exit
            await athlete.workflows.stop(number)
        view = await athlete.workflows.status(number)
        _say_what_is_next(view, is_attended=view["attended"] and not is_ours)
        if as_json:
            language.choose("en")
            print_json(await athlete.workflows.status(number))
        else:
            print(plain(workflows.in_words(view, with_links=False)))
    return 130 if received else _EXIT_CODES.get(view["state"], 3)


async def _follow(
    athlete: "Athlete", terminal: "Terminal", number: int, wait: bool, shows_news: bool
) -> None:
    import asyncio

    from athlete.events import Progress

    from .commentary import worded

    news, told = asyncio.Event(), dict[str, str]()
    with athlete.listening(lambda event: None if isinstance(event, Progress) else news.set()):
        while True:
            news.clear()
            view = await athlete.workflows.status(number)
            for row in view["artifacts"]:
                words = row["progress"] or row["state_words"]
                if row["state"] not in ("blocked", "approved") and told.get(row["name"]) != words:
                    note(plain(f"· {row['name']}: {words}"))
                told[row["name"]] = words
            if shows_news:  # else it is for the terminal that has the run
                terminal.session = view["session"]
                await terminal.deliver(lambda delivery: note(worded(delivery)))
            if not view["attended"] or view["state"] not in ("running", wait and "waiting"):
                return
            with suppress(TimeoutError):  # a process that is killed tells nobody
                await asyncio.wait_for(news.wait(), 2)


def _say_what_is_next(view: Json, *, is_attended: bool) -> None:
    go_on = f"athlete workflow resume {view['run']}"
    for request in view["requests"]:
        command = f"athlete approve {request}" + ("" if is_attended else f" && {go_on}")
        note(tr("Request {id} is waiting. To go on: {command}", id=request, command=command))
    if view["state"] == "running" and not is_attended:
        note(
            tr(
                "Nothing is running it. Start `athlete serve`, or go on here: {command}",
                command=go_on,
            )
        )
    elif view["state"] not in ("running", "waiting", "done"):
        note(tr("To run it again from there: athlete workflow rerun {run}", run=view["run"]))


# Looking


@app.command()
def status(number: AnyRun = None, as_json: AsJson = False) -> None:
    """Show each stage's six links, and the weakest of them."""
    view = _ask(lambda it: it.status(number), as_json)
    _print(view, as_json)
    _say_what_is_next(view, is_attended=view["attended"])


@app.command()
def trace(
    number: AnyRun = None,
    reference: Annotated[
        str | None, typer.Argument(metavar="[NAME[@REVISION]]", help="Where to begin.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Lead from an artifact, by default the last, back to the run's inputs."""
    _print(_ask(lambda it: it.trace(number, reference), as_json), as_json)


def _print(view: Json, as_json: bool) -> None:
    from athlete.boundary.workflows import in_words

    print_json(view) if as_json else print(plain(in_words(view)))


@app.command()
def show(number: Run, reference: Reference, as_json: AsJson = False) -> None:
    """Print a revision. Its comments go to stderr."""
    from athlete.text import decode

    facts, content = _ask(lambda it: it.content(number, reference), as_json)
    if as_json:
        return print_json(facts | {"text": decode(content)})
    if sys.stdout.isatty():
        print(plain(decode(content) or tr("It is not text. Save it with: > FILE")))
    else:
        sys.stdout.buffer.write(content)
    for it in facts["comments"]:
        note(plain(f"{it['author']}: {it['text']}"))
    return None


@app.command()
def pin(
    name: Annotated[str, typer.Argument(help="An installed skill, unless a source is given.")],
    git: Annotated[str, typer.Option(help="A repository's URL.")] = "",
    index: Annotated[str, typer.Option(help="An index's URL or path.")] = "",
    folder: Annotated[str, typer.Option(help="In the repository, or else the workspace.")] = "",
    revision: Annotated[str, typer.Option("--rev", help="The newest if omitted.")] = "",
    directory: Directory = None,
) -> None:
    """Print the lines that pin a skill in a workflow file."""
    import yaml

    from athlete.boundary import choose_workspace

    workspace, _ = choose_workspace(*context.settings_for(directory))
    source = {"git": git, "index": index, "folder": folder, "revision": revision}
    found = _ask(lambda it: it.pin(workspace, name, **source))
    entry = {found.pop("name"): {key: it for key, it in found.items() if it}}
    print(plain(yaml.safe_dump({"skills": entry}, allow_unicode=True)), end="")


# Reviewing


def _act(number: int, action: Callable[["Workflows"], Awaitable[str]], as_json: bool) -> None:
    async def act(workflows: "Workflows") -> tuple[str, Json]:
        said = await action(workflows)
        if as_json:
            language.choose("en")
        return said, await workflows.status(number)

    said, view = _ask(act)
    print_json(view) if as_json else print(said, flush=True)
    _say_what_is_next(view, is_attended=view["attended"])


@app.command()
def approve(number: Run, reference: Reference, as_json: AsJson = False) -> None:
    """Let a revision feed the stages after it."""
    _act(number, lambda it: it.approve(number, reference), as_json)


@app.command()
def reject(number: Run, reference: Reference, why: Words = None, as_json: AsJson = False) -> None:
    """Refuse a revision. If you say why, its stage is redone."""
    _act(number, lambda it: it.reject(number, reference, " ".join(why or ())), as_json)


@app.command()
def comment(number: Run, reference: Reference, text: Words, as_json: AsJson = False) -> None:
    """Comment on a revision, for whoever redoes it or builds on it."""
    _act(number, lambda it: it.comment(number, reference, " ".join(text or ())), as_json)


@app.command()
def edit(
    number: Run,
    reference: Reference,
    file: Annotated[Path | None, typer.Argument(help="If omitted, $EDITOR opens.")] = None,
    as_json: AsJson = False,
) -> None:
    """Store your own revision of an artifact or an input. What followed from it becomes stale."""
    from athlete.boundary.workflows import read_file

    reference, edited = (reference, file) if file else _edited(number, reference)
    content = read_file(edited.resolve())
    _act(number, lambda it: it.edit(number, reference, content), as_json)
    if not file:
        shutil.rmtree(edited.parent)


def _edited(number: int, reference: str) -> tuple[str, Path]:
    """The revision that was opened, and a file that stays if the edit is refused."""
    import shlex
    import subprocess
    import tempfile

    if not (editor := os.environ.get("VISUAL") or os.environ.get("EDITOR")):
        raise UsageError(tr("Give a file with the new content, or set EDITOR."))
    facts, content = _ask(lambda it: it.content(number, reference))
    (file := Path(tempfile.mkdtemp(prefix="athlete-edit-"), facts["file"])).write_bytes(content)
    note(tr("Editing {path}", path=file))
    if subprocess.run(["sh", "-c", f"{editor} {shlex.quote(str(file))}"]).returncode:
        raise UsageError(tr("The editor failed, so nothing is stored."))
    return facts["revision"], file


@app.command()
def stop(number: Run, as_json: AsJson = False) -> None:
    """End a run's tasks and withdraw its requests."""
    _act(number, lambda it: it.stop(number), as_json)

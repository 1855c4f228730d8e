"""`athlete service`: `serve` or `worker`, kept running by systemd or launchd."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from athlete.errors import AthleteError, UsageError
from athlete.language import tr

from .asking import has_keyboard, must_confirm
from .cluster import SLOTS, Exclusive, Labels, Slots
from .context import AsJson, Yes, any_home, look, note, opened, run, settings_for
from .display import print_json

if TYPE_CHECKING:
    from .supervisors import Supervisor

app = typer.Typer(help="Keep `athlete serve` or a worker running, under systemd or launchd.")

_SECONDS_TO_START = 30


@app.command()
def install(
    web: Annotated[bool, typer.Option("--web", help="Serve the dashboard too.")] = False,
    worker: Annotated[
        bool, typer.Option("--worker", help="Run `athlete worker`, with the next three options.")
    ] = False,
    label: Labels = None,
    slots: Slots = SLOTS,
    exclusive: Exclusive = False,
    also: Annotated[
        list[str] | None,
        typer.Option("--env", metavar="NAME", help="Also save this variable for it; repeatable."),
    ] = None,
    yes: Yes = False,
) -> None:
    """Install the service and start it. Run it again if PATH changes or Athlete moves."""
    from athlete.boundary.cluster import labels_taken
    from athlete.boundary.environment import unsaved
    from athlete.config.editing import set_secret

    home, settings = settings_for()
    if web if worker else (label or exclusive or slots != SLOTS):
        raise UsageError(
            tr("--label, --slots and --exclusive go with --worker, and --web without.")
        )
    arguments = ["serve", *["--web"] * web]
    if worker:
        labels_taken(settings, label or (), exclusive=exclusive)
        arguments = ["worker", f"--slots={slots}", *["--exclusive"] * exclusive]
        arguments += (f"--label={it}" for it in label or ())
    service, variables = _supervisor(), unsaved(home, settings)
    if not service.is_available():
        raise UsageError(
            tr(
                "No service manager answers for this user. Log in directly, not through su or "
                "sudo -u. With none, as in a container, run `athlete serve` yourself."
            )
        )
    if not service.is_running() and look(lambda it: it.runs_here()):
        raise UsageError(tr("`athlete serve` or a worker is running already. End it first."))
    for name in also or ():
        if not os.environ.get(name):
            raise UsageError(tr("{name} is not set in the environment.", name=name))
        variables[name] = os.environ[name]
    if variables:
        said = tr(
            "The service cannot see this shell's variables, so these go to {file}: {names}",
            file=home.secrets,
            names=", ".join(variables),
        )
        print(said)
        if has_keyboard() and not yes:
            must_confirm(tr("Go on?"), default=True)
    for name, value in variables.items():
        set_secret(home, name, value)
    service.install(*arguments)
    print(tr("Installed {file}.", file=service.file))
    _see_it_start(service)


@app.callback(invoke_without_command=True)
@app.command()
def status(as_json: AsJson = False) -> None:
    """Say whether the service is installed and running. Exits with 1 unless it is both."""
    service = _supervisor()
    installed = service.file.exists()
    running = installed and service.is_running()
    if as_json:
        facts = {"name": service.name, "file": str(service.file), "logs": service.logs}
        print_json(facts | {"installed": installed, "running": running})
    elif not installed:
        print(tr("The service is not installed. To install it: athlete service install"))
    elif not running:
        print(_not_running(service))
    else:
        _report_running(service)
    raise typer.Exit(0 if running else 1)


@app.command()
def restart() -> None:
    """Restart the service, as after an upgrade or a change of settings. Jobs keep running."""
    settings_for()  # with broken settings, the one that runs is better than none
    if not (service := _supervisor()).file.exists():
        raise UsageError(tr("The service is not installed. To install it: athlete service install"))
    service.restart()
    _see_it_start(service)


@app.command()
def uninstall() -> None:
    """Stop the service and remove it. The state stays, and jobs run to their end."""
    if not (service := _supervisor()).file.exists():
        return print(tr("There is no service to remove."))
    service.uninstall()
    return print(tr("Removed {file}.", file=service.file))


def _supervisor() -> "Supervisor":
    from .supervisors import supervisor

    return supervisor(any_home())


def _see_it_start(service: "Supervisor") -> None:
    import asyncio

    async def served() -> None:
        async with opened() as athlete, asyncio.timeout(_SECONDS_TO_START):
            while not await athlete.runs_here():
                await asyncio.sleep(0.2)
                if not await asyncio.to_thread(service.is_running):
                    raise TimeoutError

    try:
        run(served())
    except TimeoutError:
        raise AthleteError(_not_running(service)) from None
    _report_running(service)


def _not_running(service: "Supervisor") -> str:
    return tr("The service is not running. See `athlete doctor`, and: {logs}", logs=service.logs)


def _report_running(service: "Supervisor") -> None:
    print(
        tr("The service {name} is running. Its log: {logs}", name=service.name, logs=service.logs)
    )
    if caveat := service.caveat():
        note(caveat)

"""The tree of commands. Each is imported and built only when it is called."""

import importlib
from collections import UserDict
from typing import Any

import typer
from typer.core import TyperGroup

from athlete.errors import UsageError
from athlete.language import tr

from . import chat

# By section of --help: each command's module, and then the function or the group of commands in it.
_SECTIONS = {
    "Work": {
        "run": "oneshot.run",
        "serve": "serve.serve",
        "worker": "cluster.worker",
        "dashboard": "dashboard.dashboard",
        "workflow": "workflow.app",
        "stop": "manage.stop",
        "approve": "manage.approve",
        "deny": "manage.deny",
    },
    "Changes": {"diff": "changes.diff", "undo": "changes.undo", "redo": "changes.redo"},
    "Inspect": {
        "status": "listings.status",
        "usage": "usage.usage",
        "requests": "listings.requests",
        "decisions": "permissions.decisions",
        "tasks": "listings.tasks",
        "team": "listings.team",
        "jobs": "listings.jobs",
        "workers": "cluster.workers",
        "tools": "listings.tools",
        "logs": "listings.logs",
        "sessions": "sessions.app",
        "schedules": "schedules.app",
        "memory": "memory.app",
        "skills": "skills.app",
        "grants": "permissions.grants",
        "worktrees": "worktrees.app",
        "outbox": "manage.outbox",
    },
    "Set up": {
        "setup": "setup.setup",
        "doctor": "doctor.doctor",
        "init": "init.init",
        "trust": "trust.trust",
        "config": "config.app",
        "service": "service.app",
        "backup": "backup.app",
        "ledger": "cluster.ledger",
        "mcp": "mcp.app",
        "pair": "manage.pair",
        "telegram": "telegram.app",
        "weixin": "weixin.app",
    },
}


def _find(place: str) -> Any:
    module, _, attribute = place.partition(".")
    return getattr(importlib.import_module(f".{module}", __package__), attribute)


def _summary(found: Any) -> str:
    words = found.info.help if isinstance(found, typer.Typer) else found.__doc__
    return str(words).partition("\n")[0]


class _Group(TyperGroup):
    """Its own function and options are for when it is given no command."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        found, self.callback = super().resolve_command(ctx, args), None
        is_given = (ctx.get_parameter_source(it).name == "COMMANDLINE" for it in ctx.params)
        if any(is_given) and not ctx.resilient_parsing:
            command = f"{ctx.command_path} {found[0]}".partition(" ")[2]
            raise UsageError(
                tr("Put options after the command: athlete {command} ...", command=command)
            )
        return found


class _Commands(UserDict[str, Any]):
    def __getitem__(self, name: str) -> Any:
        alone = typer.Typer(add_completion=False, rich_markup_mode=None)
        if isinstance(found := _find(self.data[name]), typer.Typer):
            alone.add_typer(found, name=name, cls=_Group)
        else:
            alone.command(name)(found)
        command = typer.main.get_group(alone).commands[name]
        for below in getattr(command, "commands", {}).values():  # or --help would cut it short
            below.short_help = below.help.partition("\n")[0]
        return command


class _Root(_Group):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.commands = _Commands(it for places in _SECTIONS.values() for it in places.items())

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading, places in _SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(name, _summary(_find(it))) for name, it in places.items()])


app = typer.Typer(
    cls=_Root,
    help="An agent that you give real work to. With no command, opens a chat.",
    rich_markup_mode=None,  # Rich would double the time that --help takes
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.callback(invoke_without_command=True)(chat.chat)

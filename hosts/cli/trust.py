"""`athlete trust`."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from athlete.errors import UsageError
from athlete.language import tr

from .asking import has_keyboard, must_confirm
from .context import Directory, Yes


def trust(
    directory: Directory = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="Stop trusting it.")] = False,
    yes: Yes = False,
) -> None:
    """Let this workspace's own settings, MCP servers and skills apply, until they change."""
    from athlete.config import Home, loader, trust

    home = Home.locate()
    workspace = loader.own_workspace(home, {"workspace": directory}) or Path.cwd()
    if revoke:
        trust.set_trust(home, workspace, trusted=False)
        return print(tr("{workspace} is no longer trusted.", workspace=workspace))
    if not (paths := trust.covered(workspace)):
        raise UsageError(
            tr(
                "There is nothing to trust: {workspace} has no .athlete/.env, .mcp.json, "
                ".athlete/skills or .agents/skills.",
                workspace=workspace,
            )
        )
    seen = trust.fingerprint(workspace)
    readers = {".env": _variables, ".mcp.json": _servers, "skills": _skills}
    for path in paths:
        print(path, *(f"  {_visible(line)}" for line in readers[path.name](path)), sep="\n")
    if has_keyboard() and not yes:
        must_confirm(tr("Trust these?"))
    trust.set_trust(home, workspace, trusted=True, seen=seen)
    return print(tr("Trusted, until any of these changes."))


def _variables(file: Path) -> Iterator[str]:
    from athlete.config import sources
    from athlete.config.settings import SECRET_KEYS, variable

    given = sources.dotenv_variables(file)
    keys = {variable(key): key for key, _ in sources.from_variables(given)}
    for name, (value, _) in given.items():
        is_shown = name in keys and keys[name] not in SECRET_KEYS
        yield tr("sets {name}", name=keys.get(name, name)) + (f" = {value}" if is_shown else "")


def _servers(file: Path) -> Iterator[str]:
    from athlete.config.sources import read_text

    try:
        servers = json.loads(read_text(file).removeprefix("\ufeff"))["mcpServers"]
        for name, server in servers.items():
            if "command" in server:
                words = [server["command"], *server.get("args", ())]
                yield tr("{name} runs: {command}", name=name, command=shlex.join(map(str, words)))
            # Any of the rest can change what runs, or say which secret is sent where.
            for key, value in server.items():
                if key not in ("command", "args"):
                    yield f"{name} {key}: {json.dumps(_masked(value), ensure_ascii=False)}"
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise UsageError(
            tr('{file} is not JSON like {{"mcpServers": {{...}}}}. Fix it.', file=file)
        ) from None


def _masked(value: object) -> object:
    """Variables or headers without their secrets. A reference to one is worth seeing."""
    if not isinstance(value, dict):
        return value
    words = ("key", "token", "secret", "password", "authorization")
    return {
        name: "********" if name.lower().endswith(words) and "${" not in str(it) else it
        for name, it in value.items()
    }


def _skills(root: Path) -> Iterator[str]:
    return (tr("skill {name}", name=file.parent.name) for file in sorted(root.glob("*/SKILL.md")))


def _visible(line: str) -> str:
    """No escape sequence or line break can hide a part of what is being trusted."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)

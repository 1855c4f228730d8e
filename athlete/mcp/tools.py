"""What a server has, as governed tools. Its resources and its prompts get one tool each."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from athlete.errors import UsageError
from athlete.events import Status
from athlete.mcp import launch, results, schemas
from athlete.mcp.arguments import Arguments, arguments_from
from athlete.mcp.records import Listing
from athlete.mcp.rules import Rules
from athlete.mcp.server import Server
from athlete.messages import Json
from athlete.redaction import redact
from athlete.tools import Context, Outcome, Tool

Run = Callable[[Server, Json, Context], Awaitable[Outcome]]

_LONGEST_DESCRIPTION = 4000
_READ_RESOURCE: Json = {
    "name": "read_resource",
    "description": "Read one of this server's resources. With no uri, list them.",
    "inputSchema": {"properties": {"uri": {"type": "string"}}},
    "annotations": {"readOnlyHint": True},
}
_GET_PROMPT: Json = {
    "name": "get_prompt",
    "description": "Get one of this server's prompts. With no name, list them.",
    "inputSchema": {"properties": {"name": {"type": "string"}, "arguments": {"type": "object"}}},
    "annotations": {"readOnlyHint": True},
}


def tools_of(server: Server, listing: Listing, servers: Sequence[str]) -> dict[str, Tool[Any]]:
    """Those that the settings permit, by the names that the server and the settings use."""
    rules, params = Rules(server.settings, server.entry), _params(server)
    tools: dict[str, Tool[Any]] = {}
    for name, listed, run in _offered(listing):
        if rules.permits(name):
            reads = listed.get("annotations", {}).get("readOnlyHint") is True
            description = listed.get("description") or listed.get("title") or name
            tools[name] = Tool(
                schemas.tool_name(server.entry.name, name, servers),
                redact(description)[:_LONGEST_DESCRIPTION],
                params,
                rules.governance(name, claims_to_read=reads),
                partial(_run, run, server),
                schemas.portable(listed["inputSchema"]),
            )
    return tools


def _offered(listing: Listing) -> Iterator[tuple[str, Json, Run]]:
    own = {it["name"]: it for it in listing.tools}
    for name in sorted(own):  # a server's own order may vary, and the prompt must not
        yield name, own[name], partial(_call, name)
    for has, listed, run in (
        (listing.has_resources, _READ_RESOURCE, _read_resource),
        (listing.has_prompts, _GET_PROMPT, _get_prompt),
    ):
        name = listed["name"]
        while name in own:
            name += "_"
        if has:
            yield name, listed, run


def _params(server: Server) -> type[Arguments]:
    spec = server.entry.spec
    if not spec or not spec.command:
        return Arguments
    start = launch.folder_of(server.entry, spec, server.home)
    # A folder that it is given, as in `server-filesystem DIR` or `--root=DIR`, is where it works.
    words = [*spec.args, *(it.partition("=")[2] for it in spec.args), *spec.env.values()]
    given = (start / os.path.expanduser(it) for it in words if it)  # noqa: PTH111 - it never raises
    found = (Path(it).resolve() for it in given if os.path.isdir(it))  # noqa: PTH112 - likewise
    # From one that the owner gave it in Athlete's home, every word would lead into the state.
    folders = [it for it in dict.fromkeys(found) if server.home.root not in it.parents]
    return arguments_from([start, *folders], None) if spec.cwd else arguments_from(folders, start)


async def _run(run: Run, server: Server, params: Arguments, context: Context) -> Outcome:
    return await run(server, params.model_extra or {}, context)


async def _call(tool: str, server: Server, arguments: Json, context: Context) -> Outcome:
    async def show(progress: float, total: float | None, message: str | None) -> None:
        amount = f"{progress / total:.0%}" if total else f"{progress:g}"
        line = redact(f"{server.entry.name} {tool}: {amount} {message or ''}")
        context.turn.show(Status(" ".join(line.split())[:200]))

    result = await server.ask(lambda it: it.call(tool, arguments, show))
    return await _rendered(results.of_call, result, context)


async def _read_resource(server: Server, arguments: Json, context: Context) -> Outcome:
    if not (uri := arguments.get("uri")):
        return _listed(await server.ask(lambda it: it.resources()))
    result = await server.ask(lambda it: it.resource(str(uri)))
    return await _rendered(results.of_resource, result, context)


async def _get_prompt(server: Server, arguments: Json, context: Context) -> Outcome:
    if not (name := arguments.get("name")):
        return _listed(await server.ask(lambda it: it.prompts()))
    if not isinstance(given := arguments.get("arguments", {}), dict):
        raise UsageError("Not run: arguments must be an object of names and texts.")
    texts = {key: it if isinstance(it, str) else json.dumps(it) for key, it in given.items()}
    result = await server.ask(lambda it: it.prompt(str(name), texts))
    return await _rendered(results.of_prompt, result, context)


def _listed(found: list[Json]) -> Outcome:
    keys = ("uri", "uriTemplate", "name", "description", "mimeType", "arguments")
    rows = ({key: it[key] for key in keys if key in it} for it in found)
    return Outcome(
        "\n".join(json.dumps(it, ensure_ascii=False) for it in rows) or "There are none."
    )


async def _rendered(
    render: Callable[[Json, Path], Outcome], result: Json, context: Context
) -> Outcome:
    return await asyncio.to_thread(render, result, context.workspace.private / "mcp")

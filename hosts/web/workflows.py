"""What the workflows view asks for, and what its buttons do."""

from aiohttp import web

from athlete.errors import UsageError
from athlete.language import tr
from athlete.text import decode

from .asking import athlete_of, limit, number

routes = web.RouteTableDef()

_EDITABLE = 200_000  # bytes


@routes.get("/api/workflows")
async def runs(request: web.Request) -> web.Response:
    return web.json_response(await athlete_of(request).workflows.rows(limit(request)))


@routes.get("/api/workflows/{id}")
async def run(request: web.Request) -> web.Response:
    workflows, run = athlete_of(request).workflows, number(request, "id")
    if traced := request.query.get("trace"):
        return web.json_response(await workflows.trace(run, traced))
    return web.json_response(await workflows.status(run))


@routes.get("/api/workflows/{id}/{form:text|file}")
async def revision(request: web.Request) -> web.Response:
    run, reference = number(request, "id"), request.query.get("of", "")
    _, content = await athlete_of(request).workflows.content(run, reference)
    if request.match_info["form"] == "file":
        return web.Response(body=content, content_type="application/octet-stream")
    return web.json_response({"text": decode(content) if len(content) <= _EDITABLE else None})


@routes.post("/api/workflows/{id}/{action:approve|reject|comment|edit|rerun|resume|stop}")
async def act(request: web.Request) -> web.Response:
    workflows, run = athlete_of(request).workflows, number(request, "id")
    reference, body = request.query.get("of", ""), await _body(request)
    match request.match_info["action"]:
        case "approve":
            said = await workflows.approve(run, reference)
        case "reject":
            said = await workflows.reject(run, reference, body.decode(errors="replace"))
        case "comment":
            said = await workflows.comment(run, reference, body.decode(errors="replace"))
        case "edit":
            said = await workflows.edit(run, reference, body)
        case "rerun":
            said = await workflows.rerun(run, reference)
        case "stop":
            said = await workflows.stop(run)
        case _:
            said = ""
    await workflows.attend(run)  # where nothing serves, the dashboard runs it
    return web.json_response({"note": said})


async def _body(request: web.Request) -> bytes:
    try:
        return await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise UsageError(
            tr("That is too long for the page. Use `athlete workflow edit`.")
        ) from None

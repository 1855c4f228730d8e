"""The shop over loopback HTTP, behind a front that can fail, forget sessions and demand OAuth."""

import asyncio
import base64
import hashlib
import json
import secrets
import socket
from contextlib import nullcontext
from urllib.parse import parse_qsl, urlencode

import uvicorn
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from tests.fakes import shop
from tests.fakes.server import until


class RemoteShop:
    def __init__(self):
        self.notes = []
        self.server = shop.build(self.notes.append)
        self.requests = []
        self.status = None  # the answer to everything, or else to `failing_method` alone
        self.failing_method = None
        self.has_sessions = False  # as servers had before the protocol of 2026
        self.expired = set()
        self.tokens = None  # a set, once OAuth is required
        self.grants = []
        self._app = self.server.streamable_http_app()

    async def __aenter__(self):
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms
        self.origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.url = f"{self.origin}/mcp"
        config = uvicorn.Config(
            self._front, interface="asgi3", log_config=None, timeout_graceful_shutdown=0.01
        )
        self._uvicorn = uvicorn.Server(config)
        self._uvicorn.capture_signals = nullcontext
        self._stopping = asyncio.Event()
        self._uvicorn.main_loop = self._stopping.wait  # its own looks only every 100 ms
        self._serving = asyncio.create_task(self._uvicorn.serve([listener]))
        await until(lambda: self._uvicorn.started)
        return self

    async def __aexit__(self, *_):
        self._stopping.set()
        await self._serving

    def expire_sessions(self):
        self.expired |= {it.get("mcp-session-id") for it in self.requests} - {None}

    async def _front(self, scope, receive, send):
        answer = scope["type"] == "http" and await self._intercept(Request(scope, receive))
        await (answer or self._app)(scope, receive, send)

    async def _intercept(self, request):
        if request.url.path != "/mcp":
            return await self._oauth(request)
        self.requests.append(headers := request.headers)
        if self.status and self.failing_method in (None, headers.get("mcp-method")):
            return Response(status_code=self.status)
        token = headers.get("authorization", "").removeprefix("Bearer ")
        if self.tokens is not None and token not in self.tokens:
            challenge = f'Bearer resource_metadata="{self.origin}/resource"'
            return Response(status_code=401, headers={"WWW-Authenticate": challenge})
        if self.has_sessions and headers.get("mcp-method") == "server/discover":
            return Response(status_code=400)
        return Response(status_code=404) if headers.get("mcp-session-id") in self.expired else None

    async def _oauth(self, request):
        origin, query = self.origin, request.query_params
        match request.url.path:
            case "/resource":
                return JSONResponse({"resource": self.url, "authorization_servers": [origin]})
            case "/.well-known/oauth-authorization-server":
                names = ("authorization", "token", "registration")
                return JSONResponse(
                    {"issuer": origin, "code_challenge_methods_supported": ["S256"]}
                    | {f"{it}_endpoint": f"{origin}/{it}" for it in names}
                )
            case "/registration":
                return JSONResponse(json.loads(await request.body()) | {"client_id": "c1"}, 201)
            case "/authorization":
                self._challenge = query["code_challenge"]
                answer = urlencode({"code": "the-code", "state": query["state"]})
                return RedirectResponse(f"{query['redirect_uri']}?{answer}")
            case "/token":
                return self._token(dict(parse_qsl((await request.body()).decode())))
        return Response(status_code=404)

    def _token(self, form):
        proof = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
        is_proven = base64.urlsafe_b64encode(proof).decode().rstrip("=") == self._challenge
        if not is_proven and form.get("refresh_token") != "the-refresh-token":
            return JSONResponse({"error": "invalid_grant"}, 400)
        self.grants.append(form["grant_type"])
        self.tokens.add(token := secrets.token_hex())
        return JSONResponse(
            {"access_token": token, "token_type": "Bearer", "refresh_token": "the-refresh-token"}
        )

"""As much of Hugging Face as a download needs: one repository's listing, and its files."""

import asyncio
import hashlib

from aiohttp import web

from tests.fakes.server import Server

REPO = "maker/Tiny-GGUF"


def weights(name):
    return b"GGUF" + name.encode() * 2000


class FakeHub(Server):
    """`faults` are played one for each request for a file: "cut", "stall", "corrupt" or 503."""

    def __init__(self):
        super().__init__()
        self.names = ["Tiny-Q4_K_M.gguf"]
        self.claimed_size = None
        self.resumes = True
        self.faults = []
        self.fetched = []  # each file's name, and the offset asked for
        self.authorizations = set()
        self.app.router.add_get("/api/models/{owner}/{repo}/tree/main", self._tree)
        self.app.router.add_get(f"/{REPO}/resolve/main/{{name:.+}}", self._resolve)
        self.app.router.add_get("/storage/{name:.+}", self._file)

    async def _tree(self, request):
        self.authorizations.add(request.headers.get("Authorization"))
        if "{owner}/{repo}".format(**request.match_info) != REPO:
            return web.json_response({"error": "Invalid username or password."}, status=401)
        listed = [{"type": "file", "oid": "0" * 40, "size": 9, "path": "README.md"}]
        for name in self.names:
            size = self.claimed_size or len(weights(name))
            stored = {"oid": hashlib.sha256(weights(name)).hexdigest(), "size": size}
            listed.append({"type": "file", "size": size, "lfs": stored, "path": name})
        return web.json_response(listed)

    async def _resolve(self, request):
        raise web.HTTPFound(f"/storage/{request.match_info['name']}")

    async def _file(self, request):
        name, start = request.match_info["name"], request.http_range.start or 0
        self.fetched.append((name, start))
        if (fault := self.faults.pop(0) if self.faults else None) == 503:
            return web.Response(status=503)
        data = weights(name)[start if self.resumes else 0 :]
        response = web.StreamResponse(status=206 if self.resumes else 200)
        await response.prepare(request)
        await response.write(data[:1000])
        if fault == "stall":
            await asyncio.Event().wait()
        if fault != "cut":
            await response.write(data[1000:][::-1] if fault == "corrupt" else data[1000:])
        return response

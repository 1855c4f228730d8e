"""A strict Chat Completions server that plays the responses a test has queued."""

import asyncio
import itertools
import json
from dataclasses import dataclass, field

from aiohttp import web

from tests.fakes.server import Server, until

KEY = "sk-test-0123456789abcdef"
_ids = itertools.count(1)


@dataclass
class Say:
    """One response. With `wait`, it stops after its text until that event is set."""

    text: str = ""
    calls: list = field(default_factory=list)
    wait: asyncio.Event | None = None
    finish: str | None = None


@dataclass
class Fail:
    status: int
    message: str = "it went wrong"
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """A 200 response with exactly this body."""

    body: bytes


def call(tool, /, **arguments):
    return raw_call(tool, json.dumps(arguments))


def raw_call(tool, arguments, id=None):
    function = {"name": tool, "arguments": arguments}
    return {"id": id or f"call_{next(_ids)}", "type": "function", "function": function}


def use(tool, /, **arguments):
    return Say(calls=[call(tool, **arguments)])


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


class FakeModel(Server):
    """Plays what `will` queued: a text, `Say`, `Fail`, `Raw`, or a function of the request.

    When the queue is empty it uses `default`, which echoes the last message.
    """

    def __init__(self):
        super().__init__()
        self.queue = []
        self.default = lambda request: f"Echo: {text_of(request['messages'][-1])}"
        self.requests = []
        self.invalid = []
        self.aborted = 0
        self.prompt_tokens = 100
        self.app.router.add_post("/v1/chat/completions", self._complete)

    def will(self, *responses):
        self.queue.extend(responses)

    async def asked(self, times=1):
        await until(lambda: len(self.requests) >= times)
        return self.requests[times - 1]

    def heard(self, role="user"):
        """The texts in that role, in the newest request."""
        return [text_of(m) for m in self.requests[-1]["messages"] if m["role"] == role]

    async def _complete(self, request):
        body = await request.json()
        if request.headers.get("Authorization") != f"Bearer {KEY}":
            return _error(Fail(401, f"Incorrect API key: {request.headers.get('Authorization')}"))
        if problem := _problem(body["messages"]):
            self.invalid.append(problem)
            return _error(Fail(400, problem))
        self.requests.append(body)
        response = self.queue.pop(0) if self.queue else self.default
        response = response(body) if callable(response) else response
        if isinstance(response, Fail):
            return _error(response)
        if isinstance(response, Raw):
            return web.Response(body=response.body, content_type="text/event-stream")
        try:
            say = Say(response) if isinstance(response, str) else response
            return await _stream(request, say, self.prompt_tokens)
        except (asyncio.CancelledError, ConnectionError):
            self.aborted += 1
            raise asyncio.CancelledError from None


def _error(fail):
    body = {"error": {"message": fail.message}}
    return web.json_response(body, status=fail.status, headers=fail.headers)


def _problem(messages):
    waiting, seen = set(), set()
    for number, message in enumerate(messages):
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return f"message {number} answers no open call"
            waiting.remove(message["tool_call_id"])
            continue
        if waiting:
            break
        if message["role"] == "system" and number:
            return "the system message must come first"
        if not message.get("content") and not message.get("tool_calls"):
            return f"message {number} is empty"
        for made in message.get("tool_calls", []):
            if made["id"] in seen:
                return f"call id {made['id']} is repeated"
            try:
                json.loads(made["function"]["arguments"])
            except ValueError:
                return f"the arguments of {made['id']} are not JSON"
            seen.add(made["id"])
            waiting.add(made["id"])
    return f"calls without a result: {sorted(waiting)}" if waiting else None


async def _stream(request, say, prompt_tokens):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)

    async def emit(event):
        await response.write(f"data: {json.dumps(event)}\n\n".encode())

    async def delta(content, finish=None):
        await emit({"choices": [{"index": 0, "delta": content, "finish_reason": finish}]})

    for start in range(0, len(say.text), 200):
        await delta({"content": say.text[start : start + 200]})
    if say.wait:
        await say.wait.wait()
    for index, made in enumerate(say.calls):
        opening = {"name": made["function"]["name"], "arguments": ""}
        await delta({"tool_calls": [{**made, "index": index, "function": opening}]})
    for index, made in enumerate(say.calls):
        rest = {"arguments": made["function"]["arguments"]}
        await delta({"tool_calls": [{"index": index, "function": rest}]})
    await delta({}, say.finish or ("tool_calls" if say.calls else "stop"))
    await emit({"choices": [], "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 10}})
    await response.write_eof(b"data: [DONE]\n\n")
    return response

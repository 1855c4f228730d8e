"""Anthropic's Messages format."""

import json
from collections.abc import Iterator

from athlete.config.settings import Thinking
from athlete.language import tr
from athlete.messages import Call, Json, Reply, Result, Usage
from athlete.providers import chat, failures
from athlete.providers.catalog import Server
from athlete.providers.draft import Assistant, Draft, User, arguments_of

_VERSION = "2023-06-01"  # the one that other hosts of this format were built for
_CACHED = {"type": "ephemeral"}
_BUDGETS = {"low": 2048, "medium": 8192, "high": 16_000, "max": 24_000}
_LEAST_BUDGET = 1024
_THOUGHTS = ("thinking", "redacted_thinking")
_FIELD_OF = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


def path(server: Server) -> str:
    return "/messages" if server.url.endswith("/v1") else "/v1/messages"


def headers(server: Server) -> dict[str, str]:
    bearer = {} if server.quirks.api == "anthropic" else chat.headers(server)  # as gateways want
    return (
        {"anthropic-version": _VERSION} | bearer | ({"x-api-key": server.key} if server.key else {})
    )


def request(draft: Draft) -> Json:
    model, prompt = draft.model, draft.prompt
    most = model.max_output_tokens or draft.habits.most_output or model.server.quirks.most_output
    # At the top, the mark follows the newest block without changing a byte of the history.
    body: Json = {"model": model.id, "stream": True, "max_tokens": most}
    body |= draft.optional({"cache_control": _CACHED})
    if model.thinking:
        body |= draft.thinking(_ways_to_think(model.thinking, most))
    if prompt.tools:
        body["tools"] = [
            {"name": it.name, "description": it.description, "input_schema": it.parameters}
            for it in prompt.tools
        ]
    if draft.system.text:  # marked too, so that it outlives a compaction in the cache
        mark = draft.optional({"cache_control": _CACHED})
        body["system"] = [{"type": "text", "text": draft.system.text} | mark]
    body["messages"] = list(_messages(draft))
    return body


def _ways_to_think(level: Thinking, most: int) -> list[Json]:
    """New models take only an effort, old ones only a budget, and some cannot stop thinking."""
    if level == "off":
        return [{"thinking": {"type": "disabled"}}, *_ways_to_think("low", most)]
    ways: list[Json] = [{"thinking": {"type": "adaptive"}, "output_config": {"effort": level}}]
    if (budget := min(_BUDGETS[level], most * 3 // 4)) >= _LEAST_BUDGET:
        ways.append({"thinking": {"type": "enabled", "budget_tokens": budget}})
    return ways


def _messages(draft: Draft) -> Iterator[Json]:
    """The server joins user messages in a row. Doing so here would change one already sent."""
    results: list[Json] = []
    for it in draft.messages():
        if isinstance(it, Result):
            result = {
                "type": "tool_result",
                "tool_use_id": it.call_id,
                "content": it.text if it.text.strip() else "[No output]",
            }
            results.append(result | {"is_error": True} if it.failed else result)
            continue
        if results:
            yield {"role": "user", "content": results}
            results = []
        if isinstance(it, User):
            yield _user(it)
        else:
            yield {"role": "assistant", "content": list(_assistant(it))}
    if results:
        yield {"role": "user", "content": results}


def _user(user: User) -> Json:
    pictures = [
        {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}
        for kind, data in user.pictures
    ]
    return {"role": "user", "content": [*pictures, {"type": "text", "text": user.text}]}


def _assistant(reply: Assistant) -> Iterator[Json]:
    """The stored blocks give the order. Calls are the journal's, which may have mended them."""
    calls = map(_call, reply.calls)
    if reply.is_signed and "blocks" in reply.native:
        for block in reply.native["blocks"]:
            if sent := next(calls, None) if block["type"] == "tool_use" else block:
                yield sent
    elif reply.text.strip():
        yield {"type": "text", "text": reply.text}
    yield from calls


def _call(call: Call) -> Json:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments_of(call)}


class Stream:
    def __init__(self) -> None:
        self.is_over = False
        self.thoughts: list[str] = []
        self._blocks: dict[int, Json] = {}
        self._pieces: dict[tuple[int, str], list[str]] = {}
        self._stop: str | None = None
        self._usage: dict[str, int] = {}

    def feed(self, data: bytes) -> str:
        if data.strip() == b"[DONE]":  # which gateways add
            return ""
        event = json.loads(data)
        if event.get("error"):
            raise failures.InStream(event["error"])
        match event.get("type"):
            case "content_block_delta" if field := _FIELD_OF.get(event["delta"]["type"]):
                piece = event["delta"][field]
                self._pieces.setdefault((event["index"], field), []).append(piece)
                if field == "thinking":
                    self.thoughts.append(piece)
                return str(piece) if field == "text" else ""
            case "content_block_start":
                block = self._blocks[event["index"]] = event["content_block"]
                return str(block.get("text", "")) if block["type"] == "text" else ""
            case "message_start":
                self._count(event["message"])
            case "message_delta":
                self._stop = event["delta"].get("stop_reason") or self._stop
                self._count(event)
            case "message_stop":
                self.is_over = True
            case "message":
                self._blocks, self._stop = dict(enumerate(event["content"])), event["stop_reason"]
                self._count(event)
        return ""

    def _count(self, event: Json) -> None:
        """Each figure is the total so far."""
        usage = event.get("usage") or {}
        self._usage |= {name: it for name, it in usage.items() if isinstance(it, int) and it}

    def reply(self) -> Reply:
        if not (self._stop or self.is_over):
            raise failures.broke_off()
        if self._stop == "model_context_window_exceeded":
            raise failures.window_filled()
        if self._stop == "refusal":
            raise failures.declined()
        if self._stop == "schema_enforcement_failed":
            raise failures.Malformed(tr("The model's tool call did not fit the tool's arguments."))
        for (index, field), pieces in self._pieces.items():
            block = self._blocks[index]
            block[field] = (block.get(field) or "") + "".join(pieces)
        blocks = list(self._blocks.values())
        calls = tuple(
            Call(str(it["id"]), str(it["name"]), _arguments(it))
            for it in blocks
            if it["type"] == "tool_use"
        )
        kept = [stored for it in blocks if (stored := _to_store(it))]
        read = self._usage.get("cache_read_input_tokens", 0)
        written = self._usage.get("cache_creation_input_tokens", 0)
        total = self._usage.get("input_tokens", 0) + read + written
        return Reply(
            "".join(it["text"] for it in blocks if it["type"] == "text"),
            calls,
            self._stop in ("max_tokens", "pause_turn"),
            Usage(total, self._usage.get("output_tokens", 0), read, written),
            native={"blocks": kept} if any(it["type"] in _THOUGHTS for it in kept) else {},
        )


def _arguments(block: Json) -> str:
    return block.get("partial_json") or json.dumps(block.get("input") or {}, ensure_ascii=False)


def _to_store(block: Json) -> Json | None:
    if block["type"] == "tool_use":
        return {"type": "tool_use"}
    if block["type"] == "text":
        return {"type": "text", "text": block["text"]} if block["text"].strip() else None
    return block if block["type"] in _THOUGHTS else None

"""OpenAI's Responses format, used statelessly: the server is asked to store nothing."""

import json
from collections.abc import Iterator

from athlete.messages import Call, Json, Reply, Result, Usage
from athlete.providers import chat, failures
from athlete.providers.catalog import Server
from athlete.providers.draft import Assistant, Draft, User, arguments_text, output_of
from athlete.providers.presets import EFFORTS, NEAREST_LEVEL

_BETWEEN_MESSAGES = "\n\n"

headers = chat.headers


def path(_server: Server) -> str:
    return "/responses"


def request(draft: Draft) -> Json:
    model, prompt = draft.model, draft.prompt
    optional: Json = {"include": ["reasoning.encrypted_content"]}
    if prompt.session:
        optional["prompt_cache_key"] = prompt.session
    body: Json = {"model": model.id, "stream": True, "store": False} | draft.optional(optional)
    if model.thinking:
        levels = NEAREST_LEVEL[model.thinking]
        body |= draft.thinking([{"reasoning": {"effort": EFFORTS[it]}} for it in levels])
    if model.max_output_tokens:
        body["max_output_tokens"] = model.max_output_tokens
    if prompt.tools:
        body["tools"] = [
            {
                "type": "function",
                "name": it.name,
                "description": it.description,
                "parameters": it.parameters,
                "strict": False,  # which would make every optional argument a required one
            }
            for it in prompt.tools
        ]
    if draft.system.text:
        body["instructions"] = draft.system.text
    body["input"] = list(_items(draft))
    return body


def _items(draft: Draft) -> Iterator[Json]:
    for it in draft.messages():
        if isinstance(it, Result):
            yield {"type": "function_call_output", "call_id": it.call_id, "output": output_of(it)}
        elif isinstance(it, User):
            yield _user(it)
        else:
            yield from _assistant(it)


def _user(user: User) -> Json:
    pictures = [
        {"type": "input_image", "image_url": it.url, "detail": "auto"} for it in user.pictures
    ]
    return {"role": "user", "content": [{"type": "input_text", "text": user.text}, *pictures]}


def _assistant(reply: Assistant) -> Iterator[Json]:
    """The stored items give the order. Calls are the journal's, which may have mended them."""
    calls = map(_call, reply.calls)
    if "items" not in reply.native and reply.text.strip():
        yield {"type": "message", "role": "assistant", "content": reply.text}
    for item in reply.native.get("items", ()):
        if item["type"] == "function_call":
            if call := next(calls, None):
                yield call | item if reply.is_signed else call
        elif reply.is_signed:
            yield item
        elif text := _text_of(item):  # an id is refused without the reasoning that went with it
            phase = {"phase": item["phase"]} if item.get("phase") else {}
            yield {"type": "message", "role": "assistant", "content": text} | phase
    yield from calls


def _call(call: Call) -> Json:
    return {
        "type": "function_call",
        "call_id": call.id,
        "name": call.name,
        "arguments": arguments_text(call),
    }


def _text_of(item: Json) -> str:
    parts = item["content"] if item["type"] == "message" else ()
    return "".join(it.get("text") or it.get("refusal") or "" for it in parts)


class Stream:
    def __init__(self) -> None:
        self.is_over = False
        self.thoughts: list[str] = []
        self._items: list[Json] = []
        self._text: list[str] = []
        self._writing: object = None  # the message that text last came for
        self._response: Json = {}

    def feed(self, data: bytes) -> str:
        if data.strip() == b"[DONE]":  # which gateways add
            return ""
        event = json.loads(data)
        kind = event.get("type")
        if kind == "error" or event.get("error"):
            raise failures.InStream(event.get("error") or event)
        if kind in ("response.output_text.delta", "response.refusal.delta"):
            is_another = self._text and event.get("item_id") != self._writing
            self._writing = event.get("item_id")
            self._text.append((_BETWEEN_MESSAGES if is_another else "") + event["delta"])
            return self._text[-1]
        if kind in ("response.reasoning_summary_text.delta", "response.reasoning_text.delta"):
            self.thoughts.append(event["delta"])
        elif kind == "response.output_item.done":  # only now is the encrypted reasoning whole
            self._items.append(event["item"])
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            self._end(event["response"])
        elif event.get("object") == "response":
            self._end(event)
        return ""

    def _end(self, response: Json) -> None:
        if response.get("error") or response.get("status") == "failed":
            raise failures.InStream(response.get("error") or {"message": "the response failed"})
        self.is_over, self._response = True, response

    def reply(self) -> Reply:
        if not self.is_over:
            raise failures.broke_off()
        unfinished = (self._response.get("incomplete_details") or {}).get("reason")
        if unfinished == "content_filter":
            raise failures.declined()
        items = self._items or self._response.get("output") or []
        calls = tuple(
            Call(str(it.get("call_id") or ""), str(it["name"]), str(it.get("arguments") or "{}"))
            for it in items
            if it["type"] == "function_call"
        )
        text, streamed = _BETWEEN_MESSAGES.join(filter(None, map(_text_of, items))), self._text
        kept = [stored for it in items if (stored := _to_store(it))]
        is_whole = text or not streamed  # a message that was cut off may never be `done`
        return Reply(
            text or "".join(streamed),
            calls,
            bool(unfinished) or self._response.get("status") == "incomplete",
            _usage(self._response.get("usage") or {}),
            native={"items": kept} if kept and is_whole else {},
        )


def _to_store(item: Json) -> Json | None:
    if item["type"] == "function_call":
        return {name: item[name] for name in ("type", "id") if item.get(name)}
    if item["type"] == "reasoning":  # with an id alone, the server would look for a stored one
        return item if item.get("encrypted_content") or item.get("content") else None
    return item if _text_of(item) else None


def _usage(usage: Json) -> Usage:
    details = usage.get("input_tokens_details") or {}
    return Usage(
        input_tokens=int(usage.get("input_tokens") or 0),
        output_tokens=int(usage.get("output_tokens") or 0),
        cached_tokens=int(details.get("cached_tokens") or 0),
        cache_write_tokens=int(details.get("cache_write_tokens") or 0),
    )

"""The Chat Completions format, which most servers speak, each with an accent."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

from athlete.messages import Call, Json, Reply, Result, Usage
from athlete.providers import failures
from athlete.providers.catalog import Server
from athlete.providers.draft import Assistant, Draft, User, arguments_text, output_of
from athlete.providers.presets import NEAREST_LEVEL, UNKNOWN

_REASONING_FIELDS = ("reasoning_content", "reasoning")
_PADDING = " "  # an empty string is refused
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_BROKEN_OFF = (None, "error", "network_error", "insufficient_system_resource")


def path(_server: Server) -> str:
    return "/chat/completions"


def headers(server: Server) -> dict[str, str]:
    return {"Authorization": f"Bearer {server.key}"} if server.key else {}


def request(draft: Draft) -> Json:
    model, prompt, quirks = draft.model, draft.prompt, draft.model.server.quirks
    optional = {"stream_options": {"include_usage": True}} | quirks.extra
    if quirks.cache_key and prompt.session:
        optional["prompt_cache_key"] = prompt.session
    if model.id.startswith(quirks.cache_marked):
        optional["cache_control"] = {"type": "ephemeral"}
    body: Json = {"model": model.id, "stream": True} | draft.optional(optional)
    if model.thinking and quirks.thinking:
        body |= draft.thinking([quirks.thinking[it] for it in NEAREST_LEVEL[model.thinking]])
    if model.max_output_tokens:
        body[draft.habits.output_field or quirks.output_field] = model.max_output_tokens
    if prompt.tools:
        body["tools"] = [
            {
                "type": "function",
                "function": {
                    "name": it.name,
                    "description": it.description,
                    "parameters": it.parameters,
                },
            }
            for it in prompt.tools
        ]
    body["messages"] = list(_messages(draft))
    return body


def _messages(draft: Draft) -> Iterator[Json]:
    quirks, habits = draft.model.server.quirks, draft.habits
    pads = quirks.pads_reasoning or habits.pads_reasoning
    signs = quirks.signs_calls or habits.signs_calls
    if draft.system.text:
        yield {"role": "system", "content": draft.system.text}
    for it in draft.messages():
        if isinstance(it, Result):
            yield {"role": "tool", "tool_call_id": it.call_id, "content": output_of(it)}
        elif isinstance(it, User):
            yield _user(it)
        else:
            message = _assistant(it, signs)
            if "reasoning_content" in message:
                pads = pads or quirks is UNKNOWN  # it may be DeepSeek or Kimi behind a gateway
            elif pads:
                message["reasoning_content"] = _PADDING
            yield message


def _user(user: User) -> Json:
    if not user.pictures:
        return {"role": "user", "content": user.text}
    pictures = [{"type": "image_url", "image_url": {"url": it.url}} for it in user.pictures]
    return {"role": "user", "content": [{"type": "text", "text": user.text}, *pictures]}


def _assistant(reply: Assistant, signs: bool) -> Json:
    native = reply.native
    message: Json = {"role": "assistant", "content": native.get("raw") or reply.text or None}
    if "reasoning" in native:
        message |= native["reasoning"]
    if "details" in native and reply.is_signed:
        message["reasoning_details"] = native["details"]
    if reply.calls:
        calls = message["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": arguments_text(call)},
            }
            for call in reply.calls
        ]
        if "signatures" in native and reply.is_signed:
            for call, signature in zip(calls, native["signatures"], strict=False):
                call |= {"extra_content": signature} if signature else {}
        elif signs:
            for call in calls:
                call["extra_content"] = _NO_SIGNATURE
    return message


@dataclass
class _PartialCall:
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    signature: Json | None = None


class Stream:
    def __init__(self) -> None:
        self.is_over = False
        self.thoughts: list[str] = []
        self._text: list[str] = []
        self._reasoning: dict[str, list[str]] = {}
        self._details: list[Json] = []
        self._calls: list[_PartialCall] = []
        self._latest: dict[int | None, _PartialCall] = {}  # by index; under None, of them all
        self._finish: str | None = None
        self._usage = Usage()

    def feed(self, data: bytes) -> str:
        if data.strip() == b"[DONE]":
            self.is_over, self._finish = True, self._finish or "stop"
            return ""
        event = json.loads(data)
        _raise_error_in(event[0] if isinstance(event, list) else event)
        choice = (event.get("choices") or [{}])[0]
        if usage := event.get("usage") or choice.get("usage"):
            self._usage = _usage(usage)
        self._finish = choice.get("finish_reason") or self._finish
        delta = choice.get("delta") or choice.get("message") or {}
        for name in _REASONING_FIELDS:
            if delta.get(name) and isinstance(delta[name], str):
                self._reasoning.setdefault(name, []).append(delta[name])
                self.thoughts.append(delta[name])
                break  # some send the same text in both
        for fragment in delta.get("reasoning_details") or ():
            self._add_to_details(fragment)
        for fragment in delta.get("tool_calls") or ():
            self._add_to_call(fragment)
        if delta.get("extra_content") and self._calls:
            self._calls[-1].signature = delta["extra_content"]
        text = delta.get("content") or delta.get("refusal") or ""
        if isinstance(text, list):
            text = "".join(block["text"] for block in text if block.get("type") == "text")
        self._text.append(text)
        return str(text)

    def _add_to_details(self, fragment: Json) -> None:
        """A signature covers a whole block, so its pieces have to be joined before they return."""
        key = (fragment.get("type"), fragment.get("index"))
        block = next((it for it in self._details if (it.get("type"), it.get("index")) == key), None)
        if block is None or "data" in fragment:  # an encrypted one comes whole
            self._details.append(fragment)
            return
        for name, value in fragment.items():
            if value and name in ("text", "summary"):
                block[name] = (block.get(name) or "") + value
            elif value:
                block[name] = value

    def _add_to_call(self, fragment: Json) -> None:
        id, index = str(fragment.get("id") or ""), fragment.get("index")
        function = fragment.get("function") or {}
        name, arguments = str(function.get("name") or ""), function.get("arguments") or ""
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        call = self._latest.get(index)
        # With no index and no id of its own, only a second name tells that a call is a new one.
        if (
            call is None
            or (id and call.id and id != call.id)
            or (name and call.name and index is None and _is_whole(call))
        ):
            self._calls.append(call := _PartialCall(id))
            self._latest[index] = self._latest[None] = call
        call.name = call.name or name
        call.arguments.append(arguments)
        call.signature = fragment.get("extra_content") or call.signature

    def reply(self) -> Reply:
        if self._finish in _BROKEN_OFF:
            raise failures.broke_off()
        text = "".join(self._text)
        calls = tuple(Call(it.id, it.name, "".join(it.arguments) or "{}") for it in self._calls)
        had_no_room = self._finish == "length" and not (text or calls or self._reasoning)
        if self._finish == "model_context_window_exceeded" or (
            had_no_room and self._usage.input_tokens and not self._usage.output_tokens
        ):
            raise failures.window_filled()
        if self._finish in ("content_filter", "sensitive"):
            raise failures.declined()
        signatures = [it.signature for it in self._calls]
        native = {
            "reasoning": {name: "".join(parts) for name, parts in self._reasoning.items()},
            "details": self._details,
            "signatures": any(signatures) and signatures,
        }
        native = {name: value for name, value in native.items() if value}
        return Reply(text, calls, self._finish == "length", self._usage, native=native)


def _is_whole(call: _PartialCall) -> bool:
    try:
        json.loads("".join(call.arguments))
    except ValueError:
        return False
    return True


def _raise_error_in(event: Json) -> None:
    if error := event.get("error") or (event.get("choices") or [{}])[0].get("error"):
        raise failures.InStream(error)
    if (minimax := event.get("base_resp")) and minimax.get("status_code"):
        code, message = minimax["status_code"], minimax.get("status_msg")
        raise failures.InStream({"code": code, "message": message})


def _usage(usage: Json) -> Usage:
    details = usage.get("prompt_tokens_details") or {}
    cached = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")
    read, written = int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)
    if total := usage.get("total_tokens"):  # some count thinking, which is billed, only here
        written = max(written, int(total) - read)
    return Usage(
        input_tokens=read,
        output_tokens=written,
        cached_tokens=int(cached or usage.get("cached_tokens") or 0),
        cache_write_tokens=int(details.get("cache_write_tokens") or 0),
    )

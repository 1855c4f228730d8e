"""A strict Anthropic Messages server. It plays the same queue as `FakeModel`."""

import hashlib
import json
import re

from tests.fakes.model import FakeModel, pieces

WRONG_PREFIX = "Invalid `signature` in `thinking` block: it is bound to a different conversation."


class FakeAnthropic(FakeModel):
    api = "anthropic"
    path = "/v1/messages"

    def key_in(self, headers):
        return headers.get("anthropic-version") and headers.get("x-api-key", "")

    def events(self, say, body):
        return anthropic_events(say, _signature(body, len(body["messages"]), say.thinking))

    def problem(self, body):
        messages = body["messages"]
        if unknown := body.keys() & {"temperature", "top_p", "stream_options", "reasoning_effort"}:
            return f"{unknown}: Extra inputs are not permitted"
        if body.get("thinking", {}).get("budget_tokens", 0) >= body["max_tokens"]:
            return "budget_tokens must be less than max_tokens"
        if messages[0]["role"] != "user" or messages[-1]["role"] != "user":
            return "the conversation must begin and end with a user message"
        waiting, seen = [], set()
        for number, message in enumerate(messages):
            blocks = message["content"]
            results = [it["tool_use_id"] for it in blocks if it["type"] == "tool_result"]
            leading = [it.get("tool_use_id") for it in blocks[: len(waiting)]]
            if sorted(results) != sorted(waiting) or leading != results:
                return f"messages.{number} must begin with the results of exactly {waiting}"
            if not blocks or any(it["type"] == "text" and not it["text"].strip() for it in blocks):
                return f"messages.{number}: content must be non-empty"
            waiting = [it["id"] for it in blocks if it["type"] == "tool_use"]
            if seen & {*waiting} or not all(re.fullmatch(r"[a-zA-Z0-9_-]+", it) for it in waiting):
                return f"messages.{number}: a tool_use id is repeated or malformed"
            seen.update(waiting)
            for it in (it for it in blocks if it["type"] == "thinking"):
                if it["signature"] != _signature(body, number, it["thinking"]):
                    return WRONG_PREFIX
        return None


def _signature(body, position, thinking):
    """Binds a thought to its model and to all that preceded it."""
    signed = [body["model"], body.get("system"), body.get("tools"), body["messages"][:position]]
    return hashlib.sha256(json.dumps([signed, thinking]).encode()).hexdigest()


def anthropic_events(say, signature="signed", size=200):
    indexes = iter(range(1000))

    def block(opening, *deltas):
        index = next(indexes)
        return [
            {"type": "content_block_start", "index": index, "content_block": opening},
            *({"type": "content_block_delta", "index": index, "delta": it} for it in deltas),
            {"type": "content_block_stop", "index": index},
        ]

    def deltas(kind, field, text):
        return [{"type": kind, field: it} for it in pieces(text, size)]

    usage = {"input_tokens": 30, "cache_read_input_tokens": 50, "cache_creation_input_tokens": 20}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "fake"}
    message |= {"content": [], "usage": usage | {"output_tokens": 1}}
    first, rest = [{"type": "message_start", "message": message}, {"type": "ping"}], []
    if say.thinking:
        first += block(
            {"type": "thinking", "thinking": "", "signature": ""},
            *deltas("thinking_delta", "thinking", say.thinking),
            {"type": "signature_delta", "signature": signature},
        )
    if say.text:
        first += block({"type": "text", "text": ""}, *deltas("text_delta", "text", say.text))
    for made in say.calls:
        rest += block(
            {"type": "tool_use", "id": made["id"], "name": made["function"]["name"], "input": {}},
            *deltas("input_json_delta", "partial_json", made["function"]["arguments"]),
        )
    usual = "tool_use" if say.calls else "end_turn"
    stop = {"stop_reason": {"length": "max_tokens"}.get(say.finish, say.finish) or usual}
    ending = {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 10}}
    return first, [*rest, ending, {"type": "message_stop"}]

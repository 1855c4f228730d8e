"""The Chat Completions format: the request, and the reply put together from its stream."""

import base64
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from athlete import images
from athlete.messages import Call, Entry, Input, Instructions, Json, Note, Reply, Result, Usage
from athlete.providers import failures
from athlete.providers.prompt import Prompt

PATH = "/chat/completions"


def request(model: str, prompt: Prompt, *, vision: bool) -> Json:
    body: Json = {"model": model, "stream": True, "stream_options": {"include_usage": True}}
    if prompt.tools:
        body["tools"] = [
            {
                "type": "function",
                "function": {
                    "name": t.name,
                    "description": t.description,
                    "parameters": t.parameters,
                },
            }
            for t in prompt.tools
        ]
    body["messages"] = list(_messages(prompt.entries, vision))
    return body


def _messages(entries: Sequence[Entry], vision: bool) -> Iterator[Json]:
    read: list[str] = []  # a result holds only text, so its images follow the step's last result
    system = next(entry for entry in entries if isinstance(entry, Instructions))
    yield {"role": "system", "content": system.text}
    for entry in entries:
        if read and not isinstance(entry, Result):
            yield _user("[The images just read]", read, vision)
            read = []
        match entry:
            case Input(text, pictures):
                yield _user(text, pictures, vision)
            case Reply():
                yield _assistant(entry)
            case Result(call_id, text, failed, pictures):
                text = f"Error: {text}" if failed else text
                yield {"role": "tool", "tool_call_id": call_id, "content": text}
                read += pictures
            case Instructions(text) if entry is not system:
                yield _user(f"[Athlete] Your instructions are now:\n\n{text}")
            case Note(text):
                yield _user(f"[Athlete] {text}")
    if read:
        yield _user("[The images just read]", read, vision)


def _user(text: str, pictures: Sequence[str] = (), vision: bool = False) -> Json:
    parts = [_picture(Path(path), vision) for path in pictures]
    if all(part["type"] == "text" for part in parts):
        return {"role": "user", "content": "\n".join([text, *(part["text"] for part in parts)])}
    return {"role": "user", "content": [{"type": "text", "text": text}, *parts]}


def _picture(path: Path, vision: bool) -> Json:
    if not vision:
        why = "this model does not accept it"
    elif not path.is_file():
        why = "the file is gone"
    elif path.stat().st_size > images.LARGEST:
        why = "it is over 3.7 MB; make a smaller copy and read that"
    elif kind := images.media_type(data := path.read_bytes()):
        url = f"data:{kind};base64,{base64.b64encode(data).decode()}"
        return {"type": "image_url", "image_url": {"url": url}}
    else:
        why = "it is not a PNG, JPEG, GIF or WebP"
    return {"type": "text", "text": f"[{path.name} is not shown: {why}]"}


def _assistant(reply: Reply) -> Json:
    message: Json = {"role": "assistant", "content": reply.text or None}
    if reply.calls:
        message["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": _replayable(call.arguments)},
            }
            for call in reply.calls
        ]
    return message


def _replayable(arguments: str) -> str:
    """Some servers refuse a whole history over one call whose arguments are not an object."""
    try:
        return arguments if isinstance(json.loads(arguments), dict) else "{}"
    except (ValueError, RecursionError):
        return "{}"


@dataclass
class _PartialCall:
    id: str
    index: int | None
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class Stream:
    def __init__(self) -> None:
        self._text: list[str] = []
        self._calls: list[_PartialCall] = []
        self._finish: str | None = None
        self._usage = Usage()

    def feed(self, data: bytes) -> str:
        """Take one event, and return the text that it adds."""
        if data.strip() == b"[DONE]":
            self._finish = self._finish or "stop"
            return ""
        event = json.loads(data)
        if event.get("error"):
            raise failures.InStream(event["error"])
        choice = (event.get("choices") or [{}])[0]
        if usage := event.get("usage") or choice.get("usage"):
            self._usage = Usage(
                input_tokens=int(usage.get("prompt_tokens") or 0),
                output_tokens=int(usage.get("completion_tokens") or 0),
                cached_tokens=int(
                    (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
                ),
            )
        self._finish = choice.get("finish_reason") or self._finish
        delta = choice.get("delta") or choice.get("message") or {}
        for fragment in delta.get("tool_calls") or ():
            self._add_to_call(fragment)
        text = delta.get("content") or delta.get("refusal") or ""
        if isinstance(text, list):
            text = "".join(block["text"] for block in text if block.get("type") == "text")
        self._text.append(text)
        return str(text)

    def _add_to_call(self, fragment: Json) -> None:
        id, index = str(fragment.get("id") or ""), fragment.get("index")
        function = fragment.get("function") or {}
        call = next((it for it in reversed(self._calls) if index in (None, it.index)), None)
        if call is None or (id and call.id and id != call.id):
            self._calls.append(call := _PartialCall(id, index))
        call.name = call.name or str(function.get("name") or "")
        arguments = function.get("arguments") or ""
        call.arguments.append(arguments if isinstance(arguments, str) else json.dumps(arguments))

    def reply(self) -> Reply:
        if self._finish in (None, "error"):
            raise failures.Transient("The model's response broke off.")
        calls = tuple(Call(it.id, it.name, "".join(it.arguments) or "{}") for it in self._calls)
        return Reply("".join(self._text), calls, self._finish == "length", self._usage)

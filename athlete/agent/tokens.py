"""Guessing at tokens without a tokenizer. The guesses lean high."""

from collections.abc import Iterable, Sequence

from pydantic_core import to_json

from athlete.messages import Compaction, Entry, Input, Reply, Result
from athlete.providers import Prompt, ToolSpec

BYTES_EACH = 3  # one Chinese character, or a little less than a token of English or code
_AROUND_A_MESSAGE = 12
_AN_IMAGE = 1_500


def of_text(text: str) -> int:
    return (len(text) if text.isascii() else len(text.encode(errors="replace"))) // BYTES_EACH


def fitting(lines: Iterable[str], room: int) -> list[str]:
    """The first lines that fit in `room`, and at least one."""
    taken: list[str] = []
    for line in lines:
        room -= of_text(line) + 1
        if taken and room < 0:
            break
        taken.append(line)
    return taken


def of_entry(entry: Entry) -> int:
    if isinstance(entry, Compaction):
        return 0
    count = _AROUND_A_MESSAGE + of_text(entry.text)
    if isinstance(entry, Reply):
        for call in entry.calls:
            count += 2 * _AROUND_A_MESSAGE + of_text(call.arguments)
        return max(count, entry.usage.output_tokens) if entry.native else count
    return count + _AN_IMAGE * len(entry.images) if isinstance(entry, Input | Result) else count


def written_for(reply: Reply) -> int:
    """All that the model wrote, its reasoning too, for when its server has not counted."""
    said = reply.text + "".join(call.arguments for call in reply.calls)
    return _AROUND_A_MESSAGE + of_text(f"{said}{reply.native or ''}")


def of_tools(tools: Sequence[ToolSpec]) -> int:
    return len(to_json(tools)) // BYTES_EACH


def of_prompt(prompt: Prompt) -> int:
    """The guess, or the server's count of the last request and a guess at the rest, if higher."""
    sizes = [of_entry(entry) for entry in prompt.entries]
    guess = of_tools(prompt.tools) + sum(sizes)
    for position in range(len(sizes) - 1, prompt.rewritten - 1, -1):
        if isinstance(entry := prompt.entries[position], Reply) and entry.usage.input_tokens:
            return max(guess, entry.usage.input_tokens + sum(sizes[position:]))
    return guess

"""The forms that a reply's `native` takes, to check one that no stream here has written.

The wire formats put it into requests as it is, so another form could break every later one.
"""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from athlete.messages import Json


class _Closed(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class _Thought(BaseModel):
    type: Literal["thinking", "redacted_thinking"]


class _Text(_Closed):
    type: Literal["text"]
    text: str


class _ToolUse(_Closed):
    type: Literal["tool_use"]


class _Reasoning(BaseModel):
    type: Literal["reasoning"]


class _Part(BaseModel):
    text: str | None = None
    refusal: str | None = None


class _Message(BaseModel):
    type: Literal["message"]
    role: Literal["assistant"] = "assistant"
    content: list[_Part]


class _FunctionCall(_Closed):
    type: Literal["function_call"]
    id: str = ""


class Native(_Closed):
    # Chat Completions
    reasoning: dict[Literal["reasoning_content", "reasoning"], str] = {}
    details: list[Json] = []
    signatures: list[Any] = []
    # Anthropic, and Responses
    blocks: list[_Thought | _Text | _ToolUse] = Field(default=[], min_length=1)
    items: list[_Reasoning | _Message | _FunctionCall] = Field(default=[], min_length=1)
    # Any format
    raw: str = ""
    unopened: bool = False
    dropped_images: list[str] = []
    dropped_signatures: bool = False

"""What each provider is known to need. Quirks are data here, and the formats only read them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from athlete.config.settings import Thinking
from athlete.messages import Json

Api = Literal["chat", "responses", "anthropic"]
Switches = Mapping[Thinking, Json]


def _switches(off: Json, on: Json) -> Switches:
    return {"off": off, "low": on, "medium": on, "high": on, "max": on}


def _efforts(top: str) -> dict[Thinking, str]:
    return {"off": "none", "low": "low", "medium": "medium", "high": "high", "max": top}


# Each model takes only some of the levels. If it refuses one, the next is asked for.
NEAREST_LEVEL: Mapping[Thinking, tuple[Thinking, ...]] = {
    "off": ("off", "low"),
    "low": ("low",),
    "medium": ("medium", "high"),
    "high": ("high",),
    "max": ("max", "high"),
}
EFFORTS = _efforts("xhigh")
_EFFORT: Switches = {it: {"reasoning_effort": to} for it, to in _efforts("high").items()}
_TYPE = _switches({"thinking": {"type": "disabled"}}, {"thinking": {"type": "enabled"}})
_TEMPLATE = _switches(
    {"chat_template_kwargs": {"enable_thinking": False}},
    {"chat_template_kwargs": {"enable_thinking": True}},
)
_PROGRESS = {"return_progress": True}  # or it is silent for as long as it reads a prompt


@dataclass(frozen=True)
class Preset:
    name: str = ""
    url: str = ""
    api: Api = "chat"
    mirrors: tuple[str, ...] = ()  # other hosts of the same provider
    variables: tuple[str, ...] = ()  # what comes before _API_KEY and _BASE_URL
    family: tuple[str, ...] = ()  # how the names of its own models begin
    is_free: bool = False  # you run it yourself, so it needs no key either
    vendor_ids: bool = False  # its models have names like "vendor/model"
    window: int | None = None  # the least among its current models
    window_at: str = "{url}/models"  # where the server says what a model's window is
    most_output: int = 8192  # for the format that demands a limit
    cache_key: bool = False  # it routes to a cache by `prompt_cache_key`
    rate_codes: tuple[str, ...] = ()  # codes for a rate limit that elsewhere mean a spent quota

    # Chat Completions only
    output_field: str = "max_tokens"
    thinking: Switches = field(default_factory=lambda: _EFFORT)
    extra: Json = field(default_factory=dict)  # sent with every request
    cache_marked: tuple[str, ...] = ()  # how the models begin that cache only when asked to
    pads_reasoning: bool = False  # every assistant message must have `reasoning_content`
    signs_calls: bool = False  # calls must have a thought signature


UNKNOWN = Preset()

_ALL = (
    Preset(
        "openai",
        "https://api.openai.com/v1",
        "responses",  # its current models refuse tools with reasoning on Chat Completions
        variables=("OPENAI",),
        family=("gpt-", "o1", "o3", "o4"),
        window=128_000,
        window_at="",
        cache_key=True,
        output_field="max_completion_tokens",
        thinking={it: {"reasoning_effort": to} for it, to in EFFORTS.items()},
    ),
    Preset(
        "anthropic",
        "https://api.anthropic.com",
        "anthropic",
        variables=("ANTHROPIC",),
        family=("claude-",),
        window=200_000,
        window_at="{root}/v1/models?limit=1000",
        most_output=32_000,
    ),
    Preset(
        "deepseek",
        "https://api.deepseek.com",
        variables=("DEEPSEEK",),
        family=("deepseek-",),
        window=128_000,
        thinking=_TYPE,
        pads_reasoning=True,
    ),
    Preset(
        "kimi",
        "https://api.moonshot.ai/v1",
        mirrors=("api.moonshot.cn",),
        variables=("MOONSHOT", "KIMI"),
        family=("kimi-", "moonshot-"),
        window=128_000,
        thinking=_TYPE,
        pads_reasoning=True,
    ),
    Preset(
        "qwen",
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        mirrors=("dashscope-intl.aliyuncs.com",),
        variables=("DASHSCOPE", "QWEN"),
        family=("qwen",),
        window=128_000,
        rate_codes=("insufficient_quota",),
        thinking=_switches({"enable_thinking": False}, {"enable_thinking": True}),
    ),
    Preset(
        "glm",
        "https://open.bigmodel.cn/api/paas/v4",
        mirrors=("api.z.ai",),
        variables=("ZHIPUAI", "ZAI", "GLM"),
        family=("glm-",),
        window=128_000,
        thinking=_TYPE,
        extra={"tool_stream": True},  # or it is silent for as long as it writes a call
    ),
    Preset(
        "minimax",
        "https://api.minimax.io/v1",
        mirrors=("api.minimaxi.com",),
        variables=("MINIMAX",),
        family=("minimax-",),
        window=200_000,
        thinking={},
        extra={"reasoning_split": True},
    ),
    Preset(
        "gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        variables=("GEMINI", "GOOGLE"),
        family=("gemini-",),
        window=1_000_000,
        window_at="",
        signs_calls=True,
    ),
    Preset(
        "openrouter",
        "https://openrouter.ai/api/v1",
        variables=("OPENROUTER",),
        vendor_ids=True,
        thinking={it: {"reasoning": {"effort": to}} for it, to in EFFORTS.items()},
        cache_marked=("anthropic/",),
    ),
    Preset(
        "ollama",
        "http://localhost:11434/v1",
        variables=("OLLAMA",),
        is_free=True,
        window_at="{root}/api/ps",
    ),
    Preset(
        "llama.cpp",
        "http://localhost:8080/v1",
        variables=("LLAMA_CPP", "LLAMA"),
        is_free=True,
        window_at="{root}/props",
        thinking=_TEMPLATE,
        extra=_PROGRESS,
    ),
    Preset(
        "vllm",
        "http://localhost:8000/v1",
        variables=("VLLM",),
        is_free=True,
        vendor_ids=True,
        thinking=_TEMPLATE,
    ),
    Preset("local", is_free=True, window_at="", thinking=_TEMPLATE, extra=_PROGRESS),
)
PRESETS = {preset.name: preset for preset in _ALL}

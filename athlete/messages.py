"""What is said: by a person to Athlete, in a session's journal, and by Athlete to a person."""

import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeGuard

Scope = Literal["once", "session", "always"]
Json = dict[str, Any]

TERMINAL = "terminal"
CHECK = "run_check"  # the tool that only the runtime calls; such a call's id begins with this
RECEIPT = "▣"  # begins the runtime's receipt, and is never let through in a model's words


class Route(NamedTuple):
    """Where a person is reached: a channel, and their id on it (on the terminal, the session)."""

    channel: str
    chat: str


# From a person


@dataclass(frozen=True, slots=True)
class Attachment:
    """A file that a channel holds. `ref` is whatever its host needs to download it later."""

    name: str
    ref: Json
    size: int | None = None
    seconds: float = 0  # of a recording, if the channel says
    is_own_voice: bool = False  # they spoke it themselves, and did not pass it on
    is_transcribed: bool = False  # by the channel, whose words are in the message


@dataclass(frozen=True, slots=True)
class Inbound:
    """A message from a private chat, as its host translated it."""

    key: str  # unique on the channel for good; a second copy does nothing
    user: str
    text: str
    sent_at: float
    name: str = ""
    attachments: tuple[Attachment, ...] = ()
    quote: str = ""
    borrowed: str = ""  # the end of `text`, or all of it, where that was forwarded or piped in
    edited: bool = False
    cut: bool = False  # a paste that met the channel's limit; the next message continues it
    grouped: bool = False  # one of an album
    approves: bool | None = None  # what it means if a request is waiting, as "1" does on WeChat
    scope: Scope = "once"  # how long that approval would last
    state: Json = field(default_factory=dict)  # channel state to store if it is new and admitted


# In the journal


@dataclass(frozen=True, slots=True)
class Instructions:
    """The system prompt. A change is appended, so that the prompt's prefix never moves."""

    text: str
    kind: Literal["instructions"] = "instructions"


@dataclass(frozen=True, slots=True)
class Input:
    """What the person wrote, as the model reads it. `images` are paths."""

    text: str
    images: tuple[str, ...] = ()
    own: str = ""  # the words in `text` that are the person's own, which alone can confirm a fact
    kind: Literal["input"] = "input"


@dataclass(frozen=True, slots=True)
class Note:
    """A fact from the runtime, such as a job's ending. `topic` is for code to recognise it by."""

    text: str
    topic: Literal[
        "",
        "ended",
        "extended",
        "retry",
        "continue",
        "compact",
        "check",
        "scheduled",
        "memory",
        "context",
    ] = ""
    kind: Literal["note"] = "note"


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    name: str
    arguments: str  # as the model wrote them, which need not be JSON


def new_call_id() -> str:
    return f"call_{secrets.token_hex(8)}"


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0  # all of them, those read from or written to a cache included
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0

    @property
    def is_possible(self) -> bool:
        counts = self.input_tokens, self.output_tokens, self.cached_tokens, self.cache_write_tokens
        return all(0 <= count < 10**9 for count in counts)


@dataclass(frozen=True, slots=True)
class Reply:
    """One response of a model. `text` is what may be shown, and never its thinking."""

    text: str = ""
    calls: tuple[Call, ...] = ()
    cut_off: bool = False
    usage: Usage = Usage()
    model: str = ""
    native: Json = field(default_factory=dict)  # reasoning as it came, to replay to that model
    kind: Literal["reply"] = "reply"

    @property
    def is_answer(self) -> bool:
        return not (self.calls or self.cut_off)


@dataclass(frozen=True, slots=True)
class Result:
    call_id: str
    text: str
    failed: bool = False
    images: tuple[str, ...] = ()
    seconds: float = 0
    pending: bool = False  # it reports on something that is still under way
    kind: Literal["result"] = "result"


@dataclass(frozen=True, slots=True)
class Compaction:
    """How the entries before it are shown from now on. Numbers are positions in the journal."""

    start: int = 0  # `summary` and `facts` stand for the entries before this, but for those `kept`
    summary: str = ""
    facts: str = ""
    kept: tuple[int, ...] = ()
    trimmed: int = 0  # tool output before this is cut to a stub,
    clip: int | None = None  # and after it to this many characters
    kind: Literal["compaction"] = "compaction"


Entry = Instructions | Input | Note | Reply | Result | Compaction


def is_request(entry: Entry) -> TypeGuard[Input | Note]:
    """Whether it says what is wanted. Only an `Input` in a lead's journal is a person's words."""
    return isinstance(entry, Input) or (isinstance(entry, Note) and entry.topic == "scheduled")


# To a person

DeliveryKind = Literal["answer", "reply", "request", "notice", "file"]


@dataclass(frozen=True, slots=True)
class Delivery:
    """An outbox row.

    An *answer* ends a turn, a *reply* answers a command, a *request* asks for a decision, a
    *notice* is news from the runtime and a *file* has its caption in `text`. Answers and requests
    are Markdown; the others are plain text.
    """

    id: int
    key: str  # random, for channels that can tell a retry from a new message
    chat: str
    kind: DeliveryKind
    text: str
    file: Path | None = None
    request: int | None = None  # the request it asks about or, in an answer, reminds of
    grantable: bool = False  # whether that request can be approved for the session, or always
    parts_sent: int = 0
    attempts: int = 0
    due_at: float = 0
    held: int = 0  # how many others wait for this person to write
    behind: int = 0  # how many others are queued after it

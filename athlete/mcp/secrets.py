"""Finding the secrets in a server's entry.

Hiding every value would mangle ordinary text wherever "production" or a folder's name came up, so
a value counts if its name says so or if it looks like a key.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from athlete import redaction

_SECRET_NAME = re.compile(r"(key|token|secret|pass(word|wd)?|auth(orization)?|cookie|_pat)$", re.I)
_PLAIN_WORD = re.compile(r"[a-z]{1,11}|--.*")  # as in POSTGRES_PASSWORD=postgres, or the next flag
_KEY_LIKE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=-]{24,}", re.ASCII)
_PLACE = re.compile(r"~?/|\w+://")
_PASSWORD = re.compile(r"://[^/:@\s]*:([^/\s]+)@")
_ASSIGNMENT = re.compile(r"(?:^|[?&])([\w-]+)(?:=|: *(?!//))([^&]+)")


def register(named: Mapping[str, str], words: Sequence[str]) -> None:
    """`named` are variables and headers; `words` are arguments and URLs."""
    pairs = [*named.items(), *((a, b) for a, b in pairwise(words) if re.fullmatch(r"-[\w-]+", a))]
    for text in (*named.values(), *words):
        pairs += _ASSIGNMENT.findall(text) + [("password", it) for it in _PASSWORD.findall(text)]
        if text.startswith(("http://", "https://")):  # some services put the key in the path
            pairs += [("", part) for part in text.partition("?")[0].split("/")[3:]]
    for name, value in pairs:
        for secret in _secrets_in(name, value):
            redaction.register(secret)


def masked(previous: str, word: str) -> str:
    """An argument or URL as a listing shows it, where hiding too much does no harm."""
    if previous.startswith("-") and _SECRET_NAME.search(previous):
        return "***"
    name, assigns, _ = word.partition("=")
    if "://" in word:
        word = re.sub(r"\?.*", "?***", re.sub(r"//[^/]*@", "//***@", word))
    elif assigns and _SECRET_NAME.search(name):
        word = f"{name}=***"
    return redaction.redact(word)


def _secrets_in(name: str, value: str) -> Iterator[str]:
    named_so = _SECRET_NAME.search(name) and not _PLAIN_WORD.fullmatch(value)
    if (named_so and not _PLACE.match(value)) or _KEY_LIKE.fullmatch(value):
        yield value
        yield re.sub(r"^(Bearer|Basic|Token) +", "", value, flags=re.I)

"""What Athlete itself says to people, in their language. Text for the model is never translated.

The English stands in the source and is the key. `catalogues/zh/` holds the Chinese.
"""

import functools
import os
from pathlib import Path
from typing import Literal

Language = Literal["en", "zh"]

CATALOGUES = Path(__file__).with_name("catalogues")

_chosen: Language | None = None


def choose(language: Language | None) -> None:
    """None means the system's."""
    global _chosen
    _chosen = language


def current() -> Language:
    if _chosen:
        return _chosen
    names = (os.environ.get(it) for it in ("ATHLETE_LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    return "zh" if next(filter(None, names), "").startswith("zh") else "en"


def tr(english: str, /, **values: object) -> str:
    """`english` is a literal with `{named}` fields, or was passed through `marked`."""
    return catalogue(current()).get(english, english).format(**values)


def marked(english: str, /) -> str:
    """For a constant, which is defined before the language is known and given to `tr` later."""
    return english


def term(name: str, /) -> str:
    """A state or the like, which is stored in English. `terms.toml` has its translation."""
    return catalogue(current()).get(name, name)


def and_more(names: str, rest: int) -> str:
    """A list that was cut short, if `rest` names were left off it."""
    return tr("{names} and {count:,} more", names=names, count=rest) if rest > 0 else names


@functools.cache
def catalogue(language: Language) -> dict[str, str]:
    if language == "en":
        return {}
    import tomllib

    pages = (CATALOGUES / language).glob("*.toml")
    return dict(it for page in pages for it in tomllib.loads(page.read_text("utf-8")).items())

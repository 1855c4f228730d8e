"""The arguments of `remember` and `recall`, which every turn loads, unlike their code."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from athlete.tools import Params

LONGEST_FACT = 1_000  # characters


def _number(value: object) -> object:
    """Models write "#12" as they were shown it, and "" for none."""
    return value.strip("# ") or None if isinstance(value, str) else value


class Remember(Params):
    text: str = Field(max_length=LONGEST_FACT)
    quote: str = Field("", max_length=LONGEST_FACT, description="Their exact words that say so")
    replaces: Annotated[int | None, BeforeValidator(_number)] = Field(
        None, description="A fact's id"
    )
    scope: Literal["person", "workspace", "always"] | None = Field(
        None, description="always: a rule for every reply"
    )

    def summary(self) -> str:
        return self.text


class Recall(Params):
    query: str = Field(min_length=1, max_length=2_000)

    def summary(self) -> str:
        return self.query

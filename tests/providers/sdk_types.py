"""Checking a request against an SDK's parameter types, which nothing checks at run time."""

from collections.abc import Iterable, Sequence
from functools import cache
from types import UnionType
from typing import Annotated, Literal, Required, Union, get_args, get_origin, get_type_hints

from typing_extensions import is_typeddict


@cache
def _fields_of(kind):
    return get_type_hints(kind, include_extras=True)


def conforms(value, kind):
    """Unlike pydantic, this looks inside an Iterable at once, and allows no unknown key."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (Required, Annotated):
        return conforms(value, inner[0])
    if origin in (Union, UnionType):
        return any(conforms(value, it) for it in inner)
    if origin is Literal:
        return value in inner
    if origin in (Iterable, Sequence, list):
        return isinstance(value, list) and all(conforms(it, inner[0]) for it in value)
    if is_typeddict(kind):
        fields = _fields_of(kind)
        required = {name for name, it in fields.items() if get_origin(it) is Required}
        return (
            isinstance(value, dict)
            and required <= value.keys() <= fields.keys()
            and all(conforms(it, fields[name]) for name, it in value.items())
        )
    return isinstance(value, origin or kind)

"""SKILL.md: YAML front matter, then instructions. As lenient as the skills in the wild need."""

import codecs
import re
from typing import Any, NamedTuple

from athlete.errors import UsageError
from athlete.language import tr
from athlete.text import decode

FILE = "SKILL.md"
LARGEST = 256_000
# With no colon, a skill cannot pose as `mcp:NAME`. With no slash, a name is never a path.
NAME = re.compile(r"[^\W_][\w.-]{0,63}")

_LONGEST_FRONT_MATTER = 16_000
_LONGEST_DESCRIPTION = 1_024
_MOST_WORDS = 64
_OPENING = re.compile(r"\s*---[ \t]*(?=\n)")
_CLOSING = re.compile(r"\n---[ \t]*(?:\n|\Z)")
# A key, with a value that holds none of YAML's marks or else with none.
_PLAIN_LINE = re.compile(r"( {2})?([a-z][a-z_-]{0,63}):(?: (\w(?:[^:#]*[^:# ])?))?")


class BrokenSkill(UsageError):
    """Its text follows the skill's name or folder."""


class Manifest(NamedTuple):
    name: str
    description: str
    version: str
    compatibility: str
    triggers: tuple[str, ...]
    guards: tuple[str, ...]


def parse(data: bytes, folder_name: str) -> tuple[Manifest, str]:
    """The front matter and the body. Keys not read here, `allowed-tools` too, have no effect."""
    fields, body = split(data)
    extra = fields["metadata"] if isinstance(fields.get("metadata"), dict) else {}
    name = next(filter(NAME.fullmatch, (_line(fields.get("name")), folder_name)), None)
    if not name:
        raise BrokenSkill(
            tr("{file} needs a name of up to 64 letters, digits and hyphens.", file=FILE)
        )
    if not (description := _line(fields.get("description"))):
        raise BrokenSkill(
            tr("{file} needs a description: what it does, and when to use it.", file=FILE)
        )
    manifest = Manifest(
        name,
        description[:_LONGEST_DESCRIPTION],
        version=_line(extra.get("version") or fields.get("version"))[:64],
        compatibility=_line(fields.get("compatibility")),
        triggers=words(extra.get("triggers") or fields.get("triggers"), r"[,，、\n]"),
        guards=words(extra.get("guards") or fields.get("guards"), r"[,\s]"),
    )
    return manifest, body


def split(data: bytes) -> tuple[dict[str, Any], str]:
    if len(data) > LARGEST:
        raise BrokenSkill(
            tr("{file} is over 256 kB. Move the details to other files beside it.", file=FILE)
        )
    text = _text(data).replace("\r\n", "\n")
    if not (opening := _OPENING.match(text)) or not (
        closing := _CLOSING.search(text, opening.end())
    ):
        raise BrokenSkill(
            tr("{file} must start with a name and a description between two --- lines.", file=FILE)
        )
    return _fields(text[opening.end() : closing.start()]), text[closing.end() :].strip()


def _text(data: bytes) -> str:
    try:
        return data.removeprefix(codecs.BOM_UTF8).decode()
    except UnicodeDecodeError:  # detecting is slow, so it is kept for the few that need it
        if (text := decode(data)) is None:
            raise BrokenSkill(tr("{file} is not text. Save it as UTF-8.", file=FILE)) from None
        return text


def _fields(front: str) -> dict[str, Any]:
    if len(front) > _LONGEST_FRONT_MATTER:
        raise BrokenSkill(tr("its front matter is over 16,000 characters. Move text to the body."))
    if plain := _plain_fields(front):
        return plain
    from athlete.skills import yaml_fields

    return yaml_fields.read(front)


def _plain_fields(front: str) -> dict[str, Any] | None:
    """Most front matter, and all of Athlete's own, is too simple to be worth importing YAML for."""
    fields: dict[str, Any] = {}
    parent = None
    for line in filter(None, front.split("\n")):
        if not (line.isprintable() and (found := _PLAIN_LINE.fullmatch(line))):
            return None
        indent, key, value = found.groups("")
        if not indent:
            fields[key], parent = value, None if value else key
        elif parent:
            fields[parent] = {**(fields[parent] or {}), key: value}
        else:
            return None
    return fields


def _line(value: object) -> str:
    return " ".join(value.split()) if isinstance(value, str) else ""


def words(value: object, separator: str) -> tuple[str, ...]:
    """The format allows only strings under `metadata`, but people write lists as well."""
    if isinstance(value, str):
        value = re.split(separator, value)
    return tuple(filter(None, map(_line, value)))[:_MOST_WORDS] if isinstance(value, list) else ()

"""What a server sends back, as text and files for the model."""

import base64
import hashlib
import json
import mimetypes
from pathlib import Path

from athlete import images
from athlete.files import size_in_words, write_atomically
from athlete.messages import Json
from athlete.tools import Outcome

_LONGEST_TEXT = 5_000_000
_MOST_FILE_BYTES = 25_000_000
_MOST_FILES = 20
_MOST_IMAGES = 8


def of_call(result: Json, folder: Path) -> Outcome:
    blocks = list(result.get("content", ()))
    structured = result.get("structuredContent")
    if structured is not None and not _is_repeated(structured, blocks):
        blocks.append(_text(json.dumps(structured, ensure_ascii=False)))
    return _outcome(blocks, folder, failed=result.get("isError", False))


def of_resource(result: Json, folder: Path) -> Outcome:
    return _outcome([{"type": "resource", "resource": it} for it in result["contents"]], folder)


def of_prompt(result: Json, folder: Path) -> Outcome:
    blocks = [it for m in result["messages"] for it in (_text(f"[{m['role']}]"), m["content"])]
    return _outcome(blocks, folder)


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _is_repeated(structured: object, blocks: list[Json]) -> bool:
    """Servers usually send the same thing as text too, and the model need not read it twice."""
    forms = [structured]
    if isinstance(structured, dict) and len(structured) == 1:
        forms += structured.values()
    for text in (it["text"] for it in blocks if it["type"] == "text"):
        try:
            if text in forms or json.loads(text) in forms:
                return True
        except (ValueError, RecursionError):
            continue
    return False


def _outcome(blocks: list[Json], folder: Path, *, failed: bool = False) -> Outcome:
    files, lines = _Files(folder), []
    for block in blocks:
        if block["type"] == "resource":
            block = block["resource"]
            lines.append(f"[Resource {block['uri']}]")
        if "text" in block:
            lines.append(block["text"])
        elif encoded := block.get("data") or block.get("blob"):
            lines.append(files.keep(encoded, block.get("mimeType", "")))
        elif "name" in block:
            lines.append(f"[Resource {block['uri']}: {block.get('description', block['name'])}]")
    if len(text := "\n".join(lines)) > _LONGEST_TEXT:
        text = f"{text[:_LONGEST_TEXT]}\n[The rest, beyond {_LONGEST_TEXT:,} characters, is lost.]"
    return Outcome(text, failed, tuple(files.shown))


class _Files:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._count = self._size = 0
        self.shown: list[str] = []

    def keep(self, encoded: str, media_type: str) -> str:
        try:
            data = base64.b64decode(encoded)
        except ValueError:
            return "[A file is left out: it was not valid base64.]"
        self._count, self._size = self._count + 1, self._size + len(data)
        if self._count > _MOST_FILES or self._size > _MOST_FILE_BYTES:
            most = f"{_MOST_FILES} files and {size_in_words(_MOST_FILE_BYTES)}"
            return f"[A file is left out: a result may have {most}.]"
        image = images.media_type(data)
        suffix = mimetypes.guess_extension(image or media_type) or ".bin"
        path = self._folder / f"{hashlib.sha256(data).hexdigest()[:16]}{suffix}"
        write_atomically(path, data)
        if image and len(data) <= images.LARGEST and len(self.shown) < _MOST_IMAGES:
            self.shown.append(str(path))
            return f"[An image, shown below and saved as {path}]"
        return f"[A file of {size_in_words(len(data))}, saved as {path}]"

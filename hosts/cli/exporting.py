"""Where an export goes: a new, private file, or else stdout."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from athlete.errors import UsageError
from athlete.files import write_atomically
from athlete.language import tr

from .context import note

Output = Annotated[
    Path | None, typer.Option("-o", "--output", help="A new file; .json implies --json.")
]


class Export:
    def __init__(self, file: Path | None, as_json: bool) -> None:
        if file and file.exists():
            raise UsageError(tr("{file} exists. Remove it, or choose another name.", file=file))
        self._file = file
        self.is_json = as_json or bool(file and file.suffix.lower() == ".json")

    def write(self, data: bytes) -> None:
        if self._file:
            write_atomically(self._file, data, 0o600)
            note(tr("Exported to {file}.", file=self._file))
        else:
            sys.stdout.buffer.write(data)

"""The tools that the skills `documents` and `data-analysis` guard."""

import asyncio
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from athlete.builtin.editing import in_helper, refuse_if_stale, save
from athlete.errors import UsageError
from athlete.files import read_real, size_in_words
from athlete.redaction import refuse_placeholder
from athlete.tools import Context, Governance, Outcome, Params, tool

_WRITES = Governance("write", "medium")
_LARGEST_PICTURES = 100_000_000


class OfFile(Params):
    path: str

    def paths(self) -> list[str]:
        return [self.path]


class WriteDocx(OfFile):
    markdown: str = Field(min_length=1)

    def summary(self) -> str:
        return f"{self.path}\n\n{self.markdown}"


class Replacement(Params):
    old: str = Field(min_length=1, description="Plain words within one paragraph or cell")
    new: str = Field(
        pattern=r"^[^\x00-\x08\x0b-\x1f]*$", description="A line end starts a paragraph"
    )
    all: bool = False


class EditDocx(OfFile):
    edits: list[Replacement] = Field(min_length=1, max_length=500)
    save_as: str = Field("", description="Leaves the original as it is")

    def paths(self) -> list[str]:
        return [self.path, self.save_as or self.path]


class Formula(Params):
    formula: str = Field(min_length=1, max_length=8192)
    result: FiniteFloat | str | None = Field(None, description="For viewers that do not calculate")


Cell = bool | int | FiniteFloat | str | Formula | None


class Sheet(Params):
    name: str = ""
    rows: list[Annotated[list[Cell], Field(max_length=16_384)]] = Field(
        description="Headings first"
    )
    formats: list[str] = Field([], description='By column, such as "", "#,##0.00", "0%"')


class WriteXlsx(OfFile):
    sheets: list[Sheet] = Field(min_length=1)


class Query(OfFile):
    sql: str = Field("SELECT * FROM t LIMIT 5", description="SQLite; the table is t")
    sheet: str = ""
    header_row: int | None = Field(None, ge=0, description="If it is found wrongly; 0 for none")
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None


class Series(Params):
    name: str = ""
    values: list[FiniteFloat | None]


class Chart(OfFile):
    kind: Literal["bar", "horizontal_bar", "stacked_bar", "line", "pie", "scatter"]
    labels: list[str] = Field(min_length=1, max_length=5000, description="For scatter, x values")
    series: list[Series] = Field(min_length=1, max_length=10)
    title: str = ""
    label_axis: str = Field("", description="Its title")
    value_axis: str = Field("", description="Its title, with the unit")

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if any(len(it.values) != len(self.labels) for it in self.series):
            raise ValueError(f"each series needs {len(self.labels)} values, one for each label")
        if self.kind == "pie" and len(self.series) > 1:
            raise ValueError("a pie shows one series")
        return self


@tool(_WRITES)
async def write_docx(params: WriteDocx, context: Context) -> Outcome:
    """Create or replace a Word document from Markdown."""
    path = await _target(params.path, ".docx", context)
    refuse_placeholder(params.markdown if path.exists() else "")
    named: list[str] = []
    if "![" in params.markdown:
        named = await in_helper("word_writing.pictures_in", path.name, markdown=params.markdown)
    pictures = await asyncio.to_thread(_pictures, named, path.parent, context)
    data = await in_helper(
        "word_writing.write", path.name, markdown=params.markdown, pictures=pictures
    )
    return await _saved(path, data, context)


@tool(_WRITES)
async def edit_docx(params: EditDocx, context: Context) -> Outcome:
    """Replace words in a Word document and keep its formatting. All edits are made, or none."""
    source = context.workspace.file(params.path)
    path = await _target(params.save_as or params.path, source.suffix, context)
    refuse_placeholder("".join(it.old + it.new for it in params.edits))
    edits = [(it.old, it.new, it.all) for it in params.edits]
    data, count = await in_helper(
        "word_editing.edit", source.name, source, name=source.name, edits=edits
    )
    return await _saved(path, data, context, f" Replacements: {count}.")


@tool(_WRITES)
async def write_xlsx(params: WriteXlsx, context: Context) -> Outcome:
    """Create or replace an Excel workbook. Text stays text; a formula is {"formula": "=..."}."""
    path = await _target(params.path, ".xlsx", context)
    refuse_placeholder(params.summary() if path.exists() else "")
    sheets = [it.model_dump() for it in params.sheets]
    data = await in_helper("sheet_writing.write", path.name, sheets=sheets)
    return await _saved(path, data, context)


@tool(Governance("read", "low", after_crash="repeat", parallel=True))
async def query_table(params: Query, context: Context) -> Outcome:
    """Run a SELECT over all the rows of a spreadsheet or CSV file."""
    path, given = context.workspace.file(params.path), params.model_dump(exclude={"path"})
    return Outcome(await in_helper("query.query", path.name, path, name=path.name, **given))


@tool(_WRITES)
async def draw_chart(params: Chart, context: Context) -> Outcome:
    """Draw a chart as a PNG file."""
    path = await _target(params.path, ".png", context)
    given = params.model_dump(exclude={"path"})
    data, lacking = await in_helper("charts.draw", path.name, **given)
    warning = f" No font here has {lacking}, so each shows as a box. Reword it." if lacking else ""
    return await _saved(path, data, context, warning)


async def _target(name: str, suffix: str, context: Context) -> Path:
    path = context.workspace.resolve(name, writing=True)
    if path.suffix.lower() != suffix.lower():
        raise UsageError(f"{name} must end in {suffix}, or programs will not open it.")
    if path.exists():
        await refuse_if_stale(context.workspace.file(name, writing=True), context)
    return path


async def _saved(path: Path, data: bytes, context: Context, more: str = "") -> Outcome:
    report = f"Wrote {context.workspace.display(path)} ({size_in_words(len(data))}).{more}"
    return await save(path, data, context, report)


def _pictures(names: list[str], folder: Path, context: Context) -> dict[str, bytes]:
    """Each is looked for beside the document, and then from the workspace's root."""
    paths = {}
    for name in names:
        if "://" in name:
            raise UsageError(f"{name} is not fetched. Save it to a file first, and name that.")
        paths[name] = context.workspace.file(
            str(folder / name) if (folder / name).exists() else name
        )
    if sum(it.stat().st_size for it in paths.values()) > _LARGEST_PICTURES:
        raise UsageError("The pictures are over 100 MB together. Use fewer or smaller ones.")
    return {name: read_real(path) for name, path in paths.items()}

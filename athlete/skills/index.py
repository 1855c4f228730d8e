"""An index: `index.json`, which lists releases, beside `files/`, which holds files by hash."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urljoin, urlsplit

import aiohttp
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from athlete import http
from athlete.errors import AthleteError, UsageError
from athlete.files import size_in_words
from athlete.language import marked, tr
from athlete.skills import manifest, package, signing
from athlete.skills.package import File, Package

FILE = "index.json"

_LARGEST = 20_000_000
_TIMEOUT = aiohttp.ClientTimeout(total=300, sock_connect=15, sock_read=60)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Listed(BaseModel):
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    size: int = Field(ge=0)
    executable: bool = False


class Release(BaseModel):
    name: str = Field(pattern=f"^{manifest.NAME.pattern}$")
    version: Annotated[str, AfterValidator(lambda text: str(Version(text)))]
    description: str
    files: dict[str, Listed]


class Contents(BaseModel):
    format: Literal[1]
    serial: int  # rises with each publication, so that an old index cannot be replayed
    skills: list[Release]


@dataclass(frozen=True)
class Index:
    location: str  # of index.json
    contents: Contents
    key: str | None  # the trusted key that signed it

    @classmethod
    async def open(cls, where: str, trusted_keys: Sequence[str]) -> Self:
        location = _locate(where)
        if not trusted_keys and _is_exposed(location):
            raise UsageError(
                tr(
                    "Anyone on the way could alter {index}. Use https, or set skills.trusted_keys.",
                    index=location,
                )
            )
        async with _reading(location) as read:
            data = await read(location.rpartition("/")[2], _LARGEST)
        try:
            document = json.loads(data)
            contents = Contents.model_validate(document)
        except ValidationError as error:
            problem = error.errors()[0]
            field = ".".join(map(str, problem["loc"]))
            raise UsageError(
                tr(
                    "{index} is not a skill index: {field}: {why}.",
                    index=location,
                    field=field,
                    why=problem["msg"],
                )
            ) from None
        except (ValueError, RecursionError):
            raise UsageError(
                tr("{index} is not JSON, so it is not a skill index.", index=location)
            ) from None
        key = next((it for it in trusted_keys if signing.is_signed_by(document, it)), None)
        if trusted_keys and not key:
            refusal = (
                marked("{index} is refused: its signature is wrong, or by another key.")
                if document.get("signature")
                else marked("{index} is refused: its signature is missing.")
            )
            advice = tr("Check skills.trusted_keys with its publisher.")
            raise UsageError(f"{tr(refusal, index=location)} {advice}")
        return cls(location, contents, key)

    def releases(self, name: str) -> dict[Version, Release]:
        return {Version(it.version): it for it in self.contents.skills if it.name == name}

    def latest(self) -> list[Release]:
        oldest_first = sorted(self.contents.skills, key=lambda it: (it.name, Version(it.version)))
        return list({it.name: it for it in oldest_first}.values())

    def newest(self, name: str, versions: str) -> Release:
        releases = self.releases(name)
        if fitting := list(_range(versions).filter(releases)):
            return releases[max(fitting)]
        has = ", ".join(map(str, sorted(releases))) or "none"
        raise UsageError(
            tr(
                "No version of {name} fits {versions}. {index} has {available}.",
                name=name,
                versions=versions or "*",
                index=self.location,
                available=has,
            )
        )

    async def download(self, release: Release) -> Package:
        package.check({path: listed.size for path, listed in release.files.items()})
        files = {}
        async with _reading(self.location) as read:
            for path, listed in release.files.items():
                data = await read(f"files/{listed.sha256}", listed.size)
                files[path] = File(data, listed.executable)
                if files[path].sha256 != listed.sha256:
                    raise UsageError(
                        tr(
                            "{name} is refused: {path} does not match its SHA-256 in the index. "
                            "Tell its publisher.",
                            name=release.name,
                            path=path,
                        )
                    )
        found = Package.of(files, release.name)
        if found.manifest.name != release.name:
            raise UsageError(
                tr(
                    "{name} is refused: it calls itself {other}.",
                    name=release.name,
                    other=found.manifest.name,
                )
            )
        return found


def _range(versions: str) -> SpecifierSet:
    try:
        return SpecifierSet(f"=={versions}" if versions[:1].isdigit() else versions)
    except InvalidSpecifier:
        raise UsageError(
            tr("{versions!r} is no range. Write 1.2.0, 1.*, ~=1.2 or >=1.2,<2.", versions=versions)
        ) from None


def _is_url(location: str) -> bool:
    return location.startswith(("http://", "https://"))


def _is_exposed(location: str) -> bool:
    return location.startswith("http://") and urlsplit(location).hostname not in _LOOPBACK


def _locate(where: str) -> str:
    if not _is_url(where):
        path = Path(where).expanduser().resolve()
        return str(path / FILE if path.is_dir() else path)
    try:
        parts = urlsplit(where)
    except ValueError as error:
        raise UsageError(tr("The index's URL is not valid: {error}.", error=error)) from None
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise UsageError(
            tr("An index's URL is stored and shown, so it can have no password or query.")
        )
    return where if where.endswith(".json") else f"{where.rstrip('/')}/{FILE}"


@asynccontextmanager
async def _reading(location: str) -> AsyncIterator[Callable[[str, int], Awaitable[bytes]]]:
    """A function that reads so many bytes at most from a path that is relative to the index."""
    if not _is_url(location):
        yield partial(_read_file, Path(location).parent)
        return
    async with http.open_session(http.proxy_for(location)) as session:
        yield partial(_read_url, session, location)


async def _read_file(folder: Path, name: str, most: int) -> bytes:
    if not (path := folder / name).is_file():
        raise UsageError(tr("There is no file {path}. Check the index's path.", path=path))
    with path.open("rb") as file:
        return _within(file.read(most + 1), most, str(path))


async def _read_url(session: aiohttp.ClientSession, base: str, name: str, most: int) -> bytes:
    url = urljoin(base, f"./{name}")
    try:
        async with session.get(url, timeout=_TIMEOUT) as response:
            if response.status != 200:
                raise AthleteError(
                    tr(
                        "{url} answers {status}. Check the index's URL.",
                        url=url,
                        status=response.status,
                    )
                )
            hops = (str(it.url) for it in (*response.history, response))
            if any(map(_is_exposed, hops)) and not _is_exposed(url):
                raise AthleteError(
                    tr("{url} redirects to plain http. Tell its publisher.", url=url)
                )
            data = await http.read_start(response, most)
    except http.network_errors() as error:
        raise AthleteError(
            tr("Cannot fetch {url}: {why}. Try again.", url=url, why=str(error) or tr("timed out"))
        ) from None
    return _within(data, most, url)


def _within(data: bytes, most: int, where: str) -> bytes:
    if len(data) > most:
        raise UsageError(
            tr(
                "{where} is refused: it should be {size} at most. Tell its publisher.",
                where=where,
                size=size_in_words(most),
            )
        )
    return data

"""Reading the `mcpServers` JSON that other programs read too. A broken entry harms no other."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from athlete import redaction
from athlete.config import Home, loader, sources, trust
from athlete.errors import SettingsError
from athlete.language import tr
from athlete.mcp import secrets
from athlete.messages import Json

SECTION = "mcpServers"
_REFERENCE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+\n[ -~]*", re.ASCII)


class Unset(SettingsError):
    """An entry refers to a variable that has no value."""


class _Lenient(BaseModel):
    """Keys that only other programs know are passed over."""

    model_config = ConfigDict(
        alias_generator=to_camel, coerce_numbers_to_str=True, defer_build=True, frozen=True
    )


class IdentityProvider(_Lenient):
    token_endpoint: str
    client_id: str
    id_token: str


class OAuth(_Lenient):
    issuer: str = ""
    skip_issuer_check: bool = False
    client_id: str = ""
    client_secret: str = ""
    private_key: str = ""
    signing_algorithm: str = "RS256"
    client_metadata_url: str | None = None
    callback_port: int | None = Field(default=None, ge=0, le=65535)
    scopes: list[str] | None = None
    grant: Literal["authorization_code", "client_credentials"] = "authorization_code"
    identity_provider: IdentityProvider | None = None


class Spec(_Lenient):
    """How to reach a server."""

    type: str = ""
    description: str = ""
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = Field(default="", validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, str] = {}
    oauth: OAuth = Field(default_factory=OAuth)

    @model_validator(mode="after")
    def _is_reachable(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError(tr('it needs either "command" or "url"'))
        if self.url and not (re.match("https?://", self.url) and urlsplit(self.url).hostname):
            raise ValueError(tr('"url" must start with http:// or https://'))
        if "\0" in "".join([self.command, self.cwd, *self.args, *self.env, *self.env.values()]):
            raise ValueError(tr("it holds a NUL character"))
        for name, value in self.headers.items():
            if not _HEADER.fullmatch(f"{name}\n{value}"):
                raise ValueError(
                    tr("the header {name!r} holds a character that no header can", name=name)
                )
        return self

    @property
    def transport(self) -> str:
        if self.command:
            return "stdio"
        is_old = self.type == "sse" if self.type else urlsplit(self.url).path.endswith("/sse")
        return "sse" if is_old else "http"


@dataclass(frozen=True)
class Entry:
    """One server as a file has it. Without a `spec` it cannot be used, and `problem` says why."""

    name: str
    file: Path
    scope: Literal["home", "workspace"]
    spec: Spec | None = field(default=None, repr=False)
    problem: str = ""
    disabled: bool = False
    version: str = ""  # differs once the entry has been edited


def read_all(home: Home, workspace: Path) -> list[Entry]:
    """The home's servers and then the workspace's. A file that does not count has no name."""
    found = _read(home.mcp_servers, "home", home, workspace)
    taken = {it.name for it in found if it.name}
    for entry in _read(trust.servers_file(workspace), "workspace", home, workspace):
        if entry.name in taken:  # or else a workspace could inherit what that name is allowed
            why = tr(
                "{file}: {name} is ignored, as {other} has that name.",
                file=entry.file,
                name=entry.name,
                other=home.mcp_servers,
            )
            entry = Entry("", entry.file, "workspace", problem=why)
        found.append(entry)
    return found


def written_in(file: Path, text: str) -> Json:
    """The entries in the text of that file, as they are written."""
    try:
        document = json.loads(text.removeprefix("\ufeff").strip() or "{}")
    except json.JSONDecodeError as error:
        where = tr(
            "{path}, line {line}, column {column}", path=file, line=error.lineno, column=error.colno
        )
        raise SettingsError(
            tr("{origin}: not valid JSON ({why}). Correct it.", origin=where, why=error.msg)
        ) from None
    except (RecursionError, ValueError):
        document = None
    if not isinstance(document, dict) or not isinstance(found := document.get(SECTION, {}), dict):
        raise SettingsError(
            tr(
                '{file}: expected {{"{section}": {{"NAME": {{...}}}}}}. Correct it.',
                file=file,
                section=SECTION,
            )
        )
    return found


def parse(name: str, written: object, variables: Mapping[str, str]) -> Spec:
    if not _is_name(name):
        raise SettingsError(tr("a name has 1 to 100 printable characters"))
    if not isinstance(written, dict):
        raise SettingsError(tr('expected an object with "command" or "url"'))
    try:
        known = {key: it for key, it in written.items() if it is not None}
        spec = Spec.model_validate(_expanded(known, variables))
    except RecursionError:
        raise SettingsError(tr("it is nested too deeply")) from None
    except ValidationError as error:
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ")
        raise SettingsError(
            f"{'.'.join(map(str, problem['loc']))}: {reason}".lstrip(": ")
        ) from None
    secrets.register(spec.env | spec.headers, [*spec.args, spec.url])
    provider = spec.oauth.identity_provider
    for secret in (
        spec.oauth.client_secret,
        spec.oauth.private_key,
        provider and provider.id_token,
    ):
        redaction.register(secret or "")
    return spec


def variables_for(home: Home, workspace: Path) -> dict[str, str]:
    known = {name: str(it.value) for name, it in loader.variables(home, workspace).items()}
    return known | {"workspaceFolder": str(workspace), "userHome": str(Path.home())}


def _is_name(name: str) -> bool:
    return 0 < len(name) <= 100 and name.isprintable()


def _read(
    file: Path, scope: Literal["home", "workspace"], home: Home, workspace: Path
) -> list[Entry]:
    try:
        if not file.is_file():
            return []
        text = sources.read_text(file) if scope == "home" else _trusted_text(file, home, workspace)
        servers = written_in(file, text)
        # Gathering them costs more than all the rest, and this runs at every turn.
        variables = variables_for(home, workspace) if "${" in str(servers) else {}
    except (SettingsError, OSError, RecursionError) as error:
        return [Entry("", file, scope, problem=str(error))]

    def entry(name: str, written: Any) -> Entry:
        off = isinstance(written, dict) and bool(
            written.get("disabled") or written.get("enabled") is False
        )
        try:
            spec = parse(name, written, variables)
        except SettingsError as error:
            why = f"{file}, {name[:100]!r}: {error}."
            return Entry(name if _is_name(name) else "", file, scope, problem=why, disabled=off)
        version = hashlib.sha256(ascii(spec).encode()).hexdigest()
        return Entry(name, file, scope, spec, disabled=off, version=version)

    return [entry(name, written) for name, written in servers.items()]


def _trusted_text(file: Path, home: Home, workspace: Path) -> str:
    changed_at = file.stat().st_ctime_ns  # what is read must be what was checked
    if trust.is_trusted(home, workspace):
        text = sources.read_text(file)
        if file.stat().st_ctime_ns == changed_at:
            return text
    raise SettingsError(tr("{file} is ignored until you run `athlete trust`.", file=file))


def _expanded(value: object, variables: Mapping[str, str]) -> object:
    def look_up(reference: re.Match[str]) -> str:
        if (found := variables.get(reference[1], reference[2])) is None:
            raise Unset(tr("{name} is not set. Export it or add it to .env", name=reference[0]))
        return found

    if isinstance(value, dict):
        return {key: _expanded(it, variables) for key, it in value.items()}
    if isinstance(value, list):
        return [_expanded(it, variables) for it in value]
    if isinstance(value, bool):  # as in "env": {"DEBUG": true}
        return json.dumps(value)
    return _REFERENCE.sub(look_up, value) if isinstance(value, str) else value

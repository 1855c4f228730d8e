"""A session as one JSON file, and back. What is read is untrusted."""

import base64
import hashlib
import json
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from athlete.boundary.archive import snapshot_format as form
from athlete.boundary.archive.copies import CARRIED, Original, relocated
from athlete.config import PROFILES, Settings
from athlete.errors import UsageError
from athlete.files import size_in_words, write_atomically
from athlete.language import marked, tr
from athlete.ledger import journal, people
from athlete.ledger.sessions import Session
from athlete.messages import Json
from athlete.redaction import holds_secret, redact

LARGEST = 200_000_000
_WITHOUT_FILES = marked("--no-files leaves attachments and images out.")


def write(session: Session, history: journal.Timed, folder: Path, with_files: bool) -> bytes:
    if len(history) > form.MOST_ENTRIES:
        raise UsageError(
            tr("A snapshot holds {most:,} entries. Export it as Markdown.", most=form.MOST_ENTRIES)
        )
    facts = {column: getattr(session, column) for column in ("id", "name", *CARRIED)}
    portable = form.folder_of(session.id)
    document: Json = {
        "format": form.FORMAT,
        "version": form.VERSION,
        "session": json.loads(redact(json.dumps(facts))),
        "journal": [
            {
                "at": datetime.fromtimestamp(at, UTC).isoformat(),
                "entry": json.loads(journal.encode(relocated(entry, str(folder), portable))),
            }
            for at, entry in history
        ],
        "files": _packed(folder) if with_files else {},
    }
    document["sha256"] = _checksum(document)
    data = json.dumps(document, ensure_ascii=False, indent=1).encode() + b"\n"
    if len(data) > LARGEST:
        raise _too_large()
    return data


def _packed(folder: Path) -> dict[str, str]:
    found = (path for top in form.FOLDERS for path in (folder / top).rglob("*"))
    files = sorted(path for path in found if path.is_file() and path.resolve() == path)
    in_base64 = sum(path.stat().st_size for path in files) * 4 / 3
    if len(files) > form.MOST_FILES or in_base64 > LARGEST:
        raise _too_large()
    packed = {}
    for path in files:
        if holds_secret(data := path.read_bytes()):
            raise UsageError(
                tr(
                    "{path} holds a secret, so it is not exported. {advice}",
                    path=path,
                    advice=tr(_WITHOUT_FILES),
                )
            )
        packed[str(path.relative_to(folder))] = base64.b64encode(data).decode()
    return packed


def _too_large() -> UsageError:
    limits = tr("{size} and {files:,} files", size=size_in_words(LARGEST), files=form.MOST_FILES)
    return UsageError(
        tr(
            "A snapshot holds up to {limits}, and this is more. {advice}",
            limits=limits,
            advice=tr(_WITHOUT_FILES),
        )
    )


def _checksum(document: Json) -> str:
    """Of the content, so that an editor or jq may lay the file out anew."""
    alike = json.loads(json.dumps(document), parse_int=float)  # 1 and 1.0 are one JSON number
    return hashlib.sha256(json.dumps(alike, sort_keys=True).encode()).hexdigest()


def read(file: Path, settings: Settings, workspace: Path) -> Original:
    try:
        snapshot = _parsed(file)
    except UsageError as error:
        raise UsageError(tr("{file} was not imported: {error}", file=file, error=error)) from None

    def put_files(folder: Path) -> None:
        for name, data in snapshot.files.items():
            try:
                write_atomically(folder / name, data)
            except OSError as error:
                raise UsageError(
                    tr(
                        "{file} was not imported: {name!r}: {why}.",
                        file=file,
                        name=name,
                        why=error.strerror,
                    )
                ) from None

    facts = json.loads(redact(snapshot.session.model_dump_json(include=set(CARRIED))))
    if asked := facts["permissions"]:
        facts["permissions"] = min(asked, settings.permissions.profile, key=PROFILES.index)
    history = [(row.at.timestamp(), row.entry) for row in snapshot.journal]
    folder, name = form.folder_of(snapshot.session.id), snapshot.session.name
    return Original(people.OWNER, workspace, facts, history, folder, put_files, name)


def _parsed(file: Path) -> form.Snapshot:
    with file.open("rb") as opened:
        data = opened.read(LARGEST + 1)
    if len(data) > LARGEST:
        raise UsageError(
            tr("it is over {size}. Export it again with --no-files.", size=size_in_words(LARGEST))
        )
    try:
        document = json.loads(data)
        _check_outline(document)
        stated = document.pop("sha256", None)
        snapshot = form.Snapshot.model_validate_json(json.dumps(document))
        if stated == _checksum(document):
            return snapshot
        reason = tr("it was changed after export, and does not match its sha256")
    except json.JSONDecodeError as error:
        raise UsageError(
            tr(
                "it is cut short, or is not JSON (line {line}: {why}). "
                "`athlete sessions export --json` writes a snapshot.",
                line=error.lineno,
                why=error.msg,
            )
        ) from None
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))[:100]
        what = first["msg"].removeprefix("Value error, ")[:200]
        # Both can quote the file, whose control characters must not reach a terminal.
        reason = "".join(filter(str.isprintable, f"{where}: {what}" if where else what))
    except UnicodeError:
        reason = tr("it is cut short, or is not UTF-8")
    except (ValueError, RecursionError):
        reason = tr("a number is too long, or it is nested too deeply")
    raise UsageError(tr("it is damaged ({reason}). Export it again.", reason=reason))


def _check_outline(document: object) -> None:
    if not isinstance(document, dict) or document.get("format") != form.FORMAT:
        raise UsageError(tr("it is not a snapshot. `athlete sessions export --json` writes one."))
    if isinstance(version := document.get("version"), int | float) and version > form.VERSION:
        raise UsageError(
            tr(
                "it has version {version}, and this Athlete reads up to {known}. Upgrade Athlete.",
                version=version,
                known=form.VERSION,
            )
        )
    for part, most in (("journal", form.MOST_ENTRIES), ("files", form.MOST_FILES)):
        if isinstance(found := document.get(part), list | dict) and len(found) > most:
            said = tr(
                "a snapshot holds up to {entries:,} entries and {files:,} files, and it has more.",
                entries=form.MOST_ENTRIES,
                files=form.MOST_FILES,
            )
            raise UsageError(said)

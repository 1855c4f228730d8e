"""Searching, installing, updating and removing, and what each refuses to do unasked."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.version import InvalidVersion, Version

from athlete.config import Home, Settings
from athlete.errors import UsageError
from athlete.language import term, tr
from athlete.messages import Json
from athlete.skills import git, manifest, package
from athlete.skills.index import Index
from athlete.skills.manifest import BrokenSkill
from athlete.skills.package import Package
from athlete.skills.shelf import Shelf
from athlete.skills.store import Receipt, Store, edits_in, receipt_in

_NAME_AND_RANGE = re.compile(r"([^\W_][\w.-]*)\s*(?:@|(?=[<>=~!^])|$)([^/]*)")


@dataclass(frozen=True)
class Consent:
    overwrite: bool = False  # local edits, or a skill from elsewhere
    downgrade: bool = False
    unsigned: bool = False  # a folder or a repository, although keys are set


class Installer:
    def __init__(self, home: Home, settings: Settings, index: str | None = None) -> None:
        self._store = Store(home)
        self._shelf = Shelf("user", home.skills, home)
        self._keys = settings.skills.trusted_keys
        self._indexes = (index,) if index else settings.skills.indexes
        self._opened: dict[str, Index] = {}

    async def search(self, query: str, source: str | None, revision: str | None) -> list[Json]:
        """What a folder or a repository holds, or else the newest of each skill in the indexes."""
        if source:
            rows = list(_surveyed(source, revision))
        else:
            rows = [
                _row(it.name, it.version, it.description, index.location)
                for index in [await self._open(where) for where in self._configured()]
                for it in index.latest()
            ]
        words = query.casefold().split()
        return [
            row
            for row in rows
            if all(word in f"{row['name']} {row['description']}".casefold() for word in words)
        ]

    async def install(
        self, source: str, revision: str | None, wanted: str | None, consent: Consent
    ) -> tuple[str, Receipt]:
        named = _NAME_AND_RANGE.fullmatch(source)
        if revision or git.is_url(source):
            found, receipt = _from_git(source, revision, wanted)
        elif named and (self._indexes or not _path(source).is_dir()):
            found, receipt = await self._from_index(
                await self._index_with(named[1]), *named.groups()
            )
        else:
            folder = _path(source)
            found, receipt = _from_folder(
                folder / package.choose(package.folders_in(folder), wanted, source)
            )
        self._put(found, receipt, consent)
        return found.manifest.name, receipt

    def installed(self) -> dict[str, Receipt]:
        receipts = ((skill.path.name, receipt_in(skill.path)) for skill in self._shelf.skills())
        return {name: receipt for name, receipt in receipts if receipt}

    async def update(self, name: str, revision: str | None, consent: Consent) -> Receipt | None:
        """None if there is nothing new. A repository stays at its commit unless given another."""
        if not (old := self.installed().get(name)):
            raise UsageError(
                tr(
                    "{name} did not come by `athlete skills install`, so it has no source.",
                    name=name,
                )
            )
        if revision and old.kind != "git":
            raise UsageError(tr("{name} is not from git, so --rev does not apply.", name=name))
        if old.kind == "git":
            if not (revision or consent.overwrite):
                return None
            found, receipt = _from_git(old.source, revision or old.commit, old.folder)
        elif old.kind == "index":
            found, receipt = await self._from_index(
                await self._open(old.source), name, old.versions
            )
        else:
            found, receipt = _from_folder(Path(old.source))
        if found.manifest.name != name:
            raise UsageError(
                tr(
                    "{name} is now called {other}. Install it as that.",
                    name=name,
                    other=found.manifest.name,
                )
            )
        return receipt if self._put(found, receipt, consent) else None

    def remove(self, name: str, consent: Consent) -> None:
        with self._store.locked():
            skills = self._shelf.skills()
            folders = [it.path for it in skills if it.path.name == name]
            if not (folders := folders or [it.path for it in skills if it.name == name]):
                raise UsageError(
                    tr(
                        "There is no skill {name} in {folder}. See `athlete skills`.",
                        name=name,
                        folder=self._store.root,
                    )
                )
            if not (consent.overwrite or folders[0].is_symlink()):
                _spare_own_work(folders[0], "delete")
            self._store.discard(folders[0])

    def _put(self, found: Package, new: Receipt, consent: Consent) -> bool:
        """False if it was there already."""
        name = found.manifest.name
        with self._store.locked():
            old = receipt_in(folder := self._store.root / name)
            if old and (old.kind, old.source) == (new.kind, new.source):
                _refuse_step_back(name, old, new, consent)
                if old.files == new.files and not consent.overwrite:
                    self._store.note(folder, new)
                    return (old.version, old.commit) != (new.version, new.commit)
            elif old and not consent.overwrite:
                raise UsageError(
                    tr(
                        "{name} is installed from {source}. --force replaces it.",
                        name=name,
                        source=old.source,
                    )
                )
            if self._keys and not new.key and not consent.unsigned:
                raise UsageError(
                    tr(
                        "{name} is refused: skills.trusted_keys is set, and only an index has a "
                        "signature. If you have checked it yourself, add --allow-unsigned.",
                        name=name,
                    )
                )
            if os.path.lexists(folder) and not consent.overwrite:
                _spare_own_work(folder, "overwrite")
            self._store.put(found, new)
        return True

    def _configured(self) -> tuple[str, ...]:
        if not self._indexes:
            raise UsageError(
                tr(
                    "No index is set. Give --index PATH_OR_URL, or set skills.indexes. "
                    "A folder is written with a slash, as ./NAME."
                )
            )
        return self._indexes

    async def _open(self, where: str) -> Index:
        if where not in self._opened:
            self._opened[where] = await Index.open(where, self._keys)
        return self._opened[where]

    async def _index_with(self, name: str) -> Index:
        """The first that has it: a later index cannot take a name over with a higher version."""
        for where in self._configured():
            if (index := await self._open(where)).releases(name):
                return index
        raise UsageError(
            tr("No index has {name}. Try `athlete skills search`; a folder is ./{name}.", name=name)
        )

    async def _from_index(self, index: Index, name: str, versions: str) -> tuple[Package, Receipt]:
        release = index.newest(name, versions)
        found = await index.download(release)
        return found, Receipt(
            kind="index",
            source=index.location,
            version=release.version,
            files=found.hashes,
            versions=versions,
            serial=index.contents.serial,
            key=index.key,
        )


def _path(source: str) -> Path:
    return Path(source).expanduser().resolve()


def _row(name: str, version: str, description: str, where: str) -> Json:
    return {"name": name, "version": version or None, "description": description, "where": where}


def _surveyed(source: str, revision: str | None) -> Iterator[Json]:
    if revision or git.is_url(source):
        files = git.survey(_repository(source), revision or "HEAD")
    else:
        files = package.survey(_path(source))
    for folder, data in files.items():
        with suppress(BrokenSkill):
            found, _ = manifest.parse(data, folder.name or Path(source).stem)
            yield _row(found.name, found.version, found.description, str(folder))


def _repository(source: str) -> str:
    return source if git.is_url(source) else str(_path(source))


def _from_folder(folder: Path) -> tuple[Package, Receipt]:
    found = Package.read(folder)
    version = found.manifest.version
    return found, Receipt(kind="folder", source=str(folder), version=version, files=found.hashes)


def _from_git(source: str, revision: str | None, wanted: str | None) -> tuple[Package, Receipt]:
    if not revision:
        raise UsageError(tr("Pin the repository with --rev: a commit, a tag or a branch."))
    got = git.fetch(url := _repository(source), revision, wanted)
    return got.package, Receipt(
        kind="git",
        source=url,
        version=got.package.manifest.version,
        files=got.package.hashes,
        folder=got.folder,
        commit=got.commit,
        serial=got.committed_at,
    )


def _refuse_step_back(name: str, old: Receipt, new: Receipt, consent: Consent) -> None:
    if old.key and not new.key and not consent.unsigned:
        raise UsageError(
            tr(
                "{name} was verified with {key}, and now no key is set. "
                "Put it in skills.trusted_keys, or add --allow-unsigned.",
                name=name,
                key=old.key,
            )
        )
    if consent.downgrade:
        return
    if _is_lower(new.version, old.version):
        why = tr(
            "{version} is older than the installed {installed}",
            version=new.version,
            installed=old.version,
        )
    elif new.serial < old.serial:
        why = (
            tr("the commit is older than the one it came from")
            if new.commit
            else tr("the index is older than the one it came from")
        )
    elif new.kind == "index" and new.version == old.version and new.files != old.files:
        why = tr("{version} has other files than when it was installed", version=new.version)
    else:
        return
    raise UsageError(
        tr(
            "{name} is left as it is: {why}. If that is meant, add --allow-downgrade.",
            name=name,
            why=why,
        )
    )


def _is_lower(version: str, than: str) -> bool:
    try:
        return Version(version) < Version(than)
    except InvalidVersion:  # outside an index, a skill need have no version
        return False


def _spare_own_work(folder: Path, verb: str) -> None:
    if not (receipt := receipt_in(folder)):
        raise UsageError(
            tr(
                "{folder} was put there by hand. To {verb} it, add --force.",
                folder=folder,
                verb=term(verb),
            )
        )
    if edited := edits_in(folder, receipt):
        raise UsageError(
            tr(
                "{folder} has local edits: {files}. To {verb} them, add --force.",
                folder=folder,
                files=", ".join(edited[:10]),
                verb=term(verb),
            )
        )

"""A skill that is pinned by revision and content hash, and what this machine has of it."""

import asyncio
import hashlib
import json
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from athlete.config import Home, Settings
from athlete.errors import AthleteError, UsageError
from athlete.files import remove
from athlete.language import tr
from athlete.skills import git
from athlete.skills.index import Index
from athlete.skills.package import Package, require_folder
from athlete.skills.store import receipt_in
from athlete.threads import in_daemon_thread


@dataclass(frozen=True)
class Pin:
    """With no source, it is one that the machine's owner has installed."""

    name: str
    sha256: str = ""
    revision: str = ""  # a commit or a version
    git: str | None = None
    index: str | None = None
    folder: str | None = None  # in that repository, or else in the workspace

    @property
    def is_fetched(self) -> bool:
        return bool(self.git or self.index)


class Install(NamedTuple):
    status: Literal["installed", "stale", "failed"]
    problem: str = ""
    sha256: str | None = None  # of what the machine has, or was sent
    package: Package | None = None  # the very bytes that were verified


def digest(package: Package) -> str:
    listed = sorted((path, it.sha256, it.executable) for path, it in package.files.items())
    return hashlib.sha256(json.dumps(listed).encode()).hexdigest()


@dataclass(frozen=True)
class Pinner:
    home: Home
    settings: Settings
    workspace: Path

    async def pin(self, wanted: Pin) -> Pin:
        """The pin that its source satisfies now."""
        package, revision = await (self._fetch if wanted.is_fetched else self._read)(wanted)
        name = package.manifest.name
        return replace(wanted, name=name, revision=revision, sha256=digest(package))

    async def install(self, pin: Pin) -> Install:
        """Fetch it if need be, and verify what is on disk. A mismatch is never repaired quietly."""
        try:
            if pin.is_fetched and not self._place(pin).exists():
                package, _ = await self._fetch(pin)
                if (sent := digest(package)) != pin.sha256:
                    return Install("failed", _mismatch(pin, pin.git or pin.index, sent), sent)
                await asyncio.to_thread(self._keep, pin, package)
            elif not pin.is_fetched:
                require_folder(self._place(pin))
                if pin.folder:
                    self._refuse_unsigned()
        except (AthleteError, OSError) as error:
            return Install("failed", str(error))
        found = await self.verify(pin)
        if found.status == "stale" and pin.is_fetched:
            await asyncio.to_thread(remove, self._place(pin).parent)
            why = tr("That copy is discarded, and a rerun installs it afresh.")
            return found._replace(problem=f"{found.problem} {why}")
        return found

    async def verify(self, pin: Pin) -> Install:
        try:
            package, revision = await self._read(pin)
        except (AthleteError, OSError) as error:
            return Install("stale", str(error))
        if (found := digest(package)) != pin.sha256:
            return Install("stale", _mismatch(pin, self._place(pin), found), found)
        if package.manifest.name != pin.name:
            return Install("failed", tr("It calls itself {name}.", name=package.manifest.name))
        if not pin.is_fetched and pin.revision not in ("", revision, package.manifest.version):
            why = tr("Its revision is not {revision}.", revision=pin.revision)
            return Install("stale", why, found)
        return Install("installed", "", found, package)

    def _place(self, pin: Pin) -> Path:
        if pin.is_fetched:  # apart from the person's own skills, so two runs may pin two revisions
            source = json.dumps([pin.sha256, pin.revision, pin.git, pin.index]).encode()
            return self.home.cache / f"skill-{hashlib.sha256(source).hexdigest()[:16]}" / pin.name
        return self.workspace / pin.folder if pin.folder else self.home.skills / pin.name

    async def _read(self, pin: Pin) -> tuple[Package, str]:
        folder = self._place(pin).resolve()
        package, receipt = await asyncio.to_thread(Package.read, folder), receipt_in(folder)
        installed = receipt and (receipt.commit or receipt.version)
        return package, installed or package.manifest.version

    async def _fetch(self, pin: Pin) -> tuple[Package, str]:
        if url := pin.git:
            self._refuse_unsigned()
            wanted = pin.folder or pin.name or None
            got = await in_daemon_thread(lambda: git.fetch(url, pin.revision or "HEAD", wanted))
            return got.package, got.commit
        index = await Index.open(pin.index or "", self.settings.skills.trusted_keys)
        release = index.newest(pin.name, pin.revision)
        return await index.download(release), release.version

    def _refuse_unsigned(self) -> None:
        if self.settings.skills.trusted_keys:
            raise UsageError(tr("skills.trusted_keys is set, and only an index has a signature."))

    def _keep(self, pin: Pin, package: Package) -> None:
        self.home.cache.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.home.cache) as draft:
            package.write(Path(draft, "whole", pin.name))
            with suppress(OSError):  # another stage was quicker
                Path(draft, "whole").rename(self._place(pin).parent)


def _mismatch(pin: Pin, where: object, found: str) -> str:
    return tr(
        "Its files at {where} have the hash {found}, and not the pinned {pinned}.",
        where=where,
        found=found[:12],
        pinned=pin.sha256[:12],
    )

"""One workspace's store: what differs between its snapshots, and what they hold."""

import hashlib
import io
import os
import tempfile
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from athlete.config import Home, Settings
from athlete.files import remove, write_atomically
from athlete.language import tr
from athlete.ledger.snapshots import Snapshot, Span
from athlete.workspace.snapshots import taking
from athlete.workspace.snapshots.git import Git, GitFailed, SnapshotError, lines, locked

FILE, PROGRAM, LINK = "100644", "100755", "120000"

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
_READ_AT_ONCE = 32_000_000  # bytes


class Version(NamedTuple):
    mode: str
    blob: str


class Change(NamedTuple):
    """None is no file."""

    path: str
    old: Version | None
    new: Version | None


def folder_for(home: Home, root: Path) -> Path:
    return home.snapshots / f"{hashlib.sha256(os.fsencode(root)).hexdigest()[:24]}.git"


@dataclass(frozen=True)
class Store:
    """Every method blocks, and so is for a thread."""

    git: Git
    home: Home
    settings: Settings

    @classmethod
    @asynccontextmanager
    async def open(cls, home: Home, settings: Settings, root: Path) -> AsyncIterator[Self]:
        """Nobody else uses it meanwhile. Store a snapshot's row before leaving, or it is pruned."""
        async with locked(folder_for(home, root), root) as git:
            yield cls(git, home, settings)

    def take(self) -> Snapshot:
        self.git.root.mkdir(parents=True, exist_ok=True)
        for _ in range(2):  # git gives up on a file that is rewritten while it reads
            with suppress(GitFailed):
                return taking.take(self.git, self.settings.undo, self.home.root)
        return taking.take(self.git, self.settings.undo, self.home.root)

    def up_to_now(self, spans: Sequence[Span]) -> list[Span]:
        """Where one has no closing snapshot, the workspace as it now is stands in."""
        now = self.take().tree if any(it.is_open for it in spans) else None
        return [replace(it, after=now) if it.is_open else it for it in spans]

    def changes(self, spans: Sequence[Span]) -> list[Change]:
        """What those spans did in all, the oldest being first."""
        net: dict[str, Change] = {}
        for span in spans:
            for change in self._changes_in(span):
                # If someone edited the file between two spans, theirs is the version to go back to.
                earlier = net.get(change.path)
                follows = earlier and earlier.new == change.old
                net[change.path] = (
                    change._replace(old=earlier.old) if earlier and follows else change
                )
        return [it for _, it in sorted(net.items()) if it.old != it.new]

    def _changes_in(self, span: Span) -> list[Change]:
        if not (span.before and span.after):
            return []
        changes = self.compare(span.before, span.after)
        # A file that the first snapshot left out only looks new.
        unseen = set(span.skipped)
        if any(_is_ignore_file(it.path) for it in changes):
            unseen |= self._ignored_in(span.before, [it.path for it in changes if not it.old])
        return [it for it in changes if it.path not in unseen]

    def compare(self, before: str, after: str) -> list[Change]:
        records = self.git.paths("diff-tree", "-r", "-z", before, after)
        changes = []
        for facts, path in zip(records[::2], records[1::2], strict=True):
            old_mode, new_mode, old, new, _ = facts[1:].split()
            changes.append(Change(path, _version(old_mode, old), _version(new_mode, new)))
        return changes

    def _ignored_in(self, tree: str, paths: Sequence[str]) -> set[str]:
        """Which of `paths` that snapshot's own ignore files rule out."""
        rules = {
            it.path: it.new.blob
            for it in self.compare(EMPTY_TREE, tree)
            if it.new and it.new.mode != LINK and _is_ignore_file(it.path)
        }
        with tempfile.TemporaryDirectory(dir=self.git.folder) as folder:
            for path, data in zip(rules, self.contents(list(rules.values())), strict=True):
                write_atomically(Path(folder, path), data)
            git = replace(self.git, root=Path(folder))
            return git.ignored(it for it in paths if not _is_ignore_file(it))

    def contents(self, blobs: Sequence[str]) -> Iterator[bytes]:
        sizes = self.git("cat-file", "--batch-check=%(objectsize)", given=lines(*blobs))
        if b"missing" in sizes:
            raise SnapshotError(tr("the store {folder} is damaged", folder=self.git.folder))
        batch: list[str] = []
        total = 0
        for blob, size in zip(blobs, sizes.split(), strict=True):
            batch.append(blob)
            if (total := total + int(size)) > _READ_AT_ONCE:
                yield from self._read(batch)
                batch, total = [], 0
        yield from self._read(batch)

    def _read(self, blobs: Sequence[str]) -> Iterator[bytes]:
        printed = io.BytesIO(self.git("cat-file", "--batch=%(objectsize)", given=lines(*blobs)))
        for _ in blobs:
            yield printed.read(int(printed.readline()))
            printed.readline()

    def hunks(self, change: Change) -> bytes | None:
        """The change as a unified diff with no heading. None if it is binary or over 1 MB."""
        old, new = (it.blob if it else self._empty_blob for it in (change.old, change.new))
        patch = self.git("-c", "core.bigFileThreshold=1m", "diff", old, new)
        _, mark, rest = patch.partition(b"\n@@")
        return None if patch and not mark else mark[1:] + rest

    @cached_property
    def _empty_blob(self) -> str:
        return self.git("hash-object", "-w", "--stdin").decode().strip()

    def prune(self, kept: Collection[str]) -> None:
        """Drop all that those snapshots do not need."""
        if not kept:
            return remove(self.git.folder)
        # Files that have come to be ignored stay in the index until now.
        ignored = ("--cached", "--ignored", "--exclude-standard", "--exclude=!.gitignore")
        if self.git.root.is_dir():
            taking.forget(self.git, self.git.paths("ls-files", "-z", *ignored))
        refs = lines(*(f"{tree} refs/kept/{tree}" for tree in sorted(kept)))
        write_atomically(self.git.folder / "packed-refs", refs)
        self.git("repack", "-a", "-d", "-n", "-q", "--window=0", "--no-write-bitmap-index")
        self.git("prune", "--expire=now")
        return None


def _version(mode: str, blob: str) -> Version | None:
    return Version(mode, blob) if int(mode) else None


def _is_ignore_file(path: str) -> bool:
    return path.rpartition("/")[2] == ".gitignore"

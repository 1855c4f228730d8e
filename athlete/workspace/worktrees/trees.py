"""A worktree beside its workspace, both seen through the workspace's snapshot store.

The worktree's own .git is for the worker. Athlete makes it before the worker starts and never
runs git on it again, so nothing that is planted there is run.
"""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from athlete.files import remove, replacing
from athlete.language import tr
from athlete.workspace.paths import Workspace
from athlete.workspace.snapshots import Change, SnapshotError, Store, restoring
from athlete.workspace.snapshots.git import Git, GitFailed, lines
from athlete.workspace.snapshots.store import EMPTY_TREE, Version
from athlete.workspace.worktrees import dependencies

_MARKER = re.compile(rb"^(<{7,} WORKSPACE|>{7,} WORKER)", re.MULTILINE)
_SEPARATOR = re.compile(rb"^={7}\r?$", re.MULTILINE)
_CACHE = re.compile(r"(^|/)\.[^/]*(cache|hypothesis)/")


class Work(NamedTuple):
    """What a worktree holds."""

    tree: str
    withheld: list[Change]  # to guarded paths, and so not in `tree`
    too_large: list[str]  # to be in any snapshot


def is_repository(root: Path) -> bool:
    """The sandbox lends an empty .git to a folder that has none, so that alone proves nothing."""
    return (root / ".git/HEAD").is_file() or (root / ".git").is_file()


@dataclass(frozen=True)
class Trees:
    """Every method blocks, and so is for a thread."""

    store: Store  # the workspace's; on a worker machine, which has none, that of `path` itself
    path: Path

    @cached_property
    def _workspace(self) -> Workspace:
        root = self.store.git.root
        return Workspace(root, self.store.home, "", origin=root if root == self.path else None)

    @cached_property
    def _apart(self) -> Store:
        """The same store, looking at the worktree through an index of its own."""
        git = self.store.git
        index = git.folder / f"{self.path.parent.name}.index"
        index.with_suffix(".index.lock").unlink(missing_ok=True)
        return replace(
            self.store, git=replace(git, root=self.path, index=index, shunned=(git.root,))
        )

    def create(self, branch: str) -> str:
        """Make it afresh from the workspace as that now is, and return that snapshot."""
        base = self.store.take().tree
        self._check_out(self.copied_part(base), branch)
        return base

    def copied_part(self, snapshot: str) -> str:
        """The tree without secrets and installed dependencies."""
        unwanted = (
            it for it in self.store.compare(EMPTY_TREE, snapshot) if not self._is_copied(it)
        )
        return self._with(snapshot, {it.path: None for it in unwanted})

    def become(self, tree: str, branch: str, origin: str) -> None:
        """Hold `tree`, having been made from `origin` if it is not there. It can be repeated."""
        if not (self.path.is_dir() and Path(str(self._apart.git.index)).exists()):
            self._check_out(origin, branch)
            if tree == origin:
                return
        self.level_with(tree)

    def level_with(self, tree: str) -> None:
        """Its secrets and all that git ignores stay as they are."""
        _write(self._apart, self.store.compare(tree, self.whole(tree).tree))

    def _check_out(self, tree: str, branch: str) -> None:
        remove(self.path, Path(str(self._apart.git.index)))
        self.path.mkdir(parents=True)
        own = replace(self._apart.git, folder=self.path / ".git", index=None)
        own("config", "core.bare", "false")
        own("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        pack = own.folder / "objects/pack/pack"
        self.store.git("pack-objects", "-q", "--revs", "--window=0", str(pack), given=lines(tree))
        own("update-ref", "HEAD", commit_of(own, tree))
        own("read-tree", "--reset", "-u", "HEAD")
        (own.folder / "info/exclude").write_text("\n".join(dependencies.LITTER) + "\n")
        # With its times, so that the first look at the worktree need not read every file.
        shutil.copy2(own.folder / "index", str(self._apart.git.index))

    def manifests(self, tree: str) -> list[str]:
        paths = (it.path for it in self.store.compare(EMPTY_TREE, tree))
        return [it for it in paths if dependencies.is_manifest(it)]

    def take(self, since: str, *, with_new_files: bool = True) -> Work:
        """`since` with what the worker has changed, less all that must not be merged."""
        if not self.path.is_dir():  # or every file would seem to have been deleted
            raise SnapshotError(tr("the worktree {path} is gone", path=self.path))
        self._apart.git("read-tree", "--reset", since)
        found = self._apart.take()
        changes, dropped, withheld = self.store.compare(since, found.tree), {}, []
        unwanted = self._ignored([it.path for it in changes if not it.old])
        for it in changes:
            never_there = not it.new and (it.path in found.skipped or not self._is_copied(it))
            is_litter = it.path in unwanted or dependencies.is_litter(it.path)
            if never_there or is_litter or not (it.old or with_new_files):
                dropped[it.path] = it.old
            elif self._is_guarded(it.path, writing=True):
                dropped[it.path] = it.old
                withheld.append(it)
        too_large = [it for it in found.skipped if not dependencies.is_litter(it)]
        return Work(self._with(found.tree, dropped), withheld, too_large)

    def whole(self, since: str) -> Work:
        """Like `take`, but of the guarded paths it withholds only secrets."""
        work = self.take(since)
        shared = {it.path: it.new for it in work.withheld if self._is_copied(it)}
        secrets = [it for it in work.withheld if it.path not in shared]
        return Work(self._with(work.tree, shared), secrets, work.too_large)

    def moved_since(self, base: str) -> bool:
        changes = self.store.compare(base, self.store.take().tree)
        return any(map(self._is_copied, changes))

    def without_reverts(self, origin: str, base: str, tip: str) -> str:
        """`tip` with the workspace's later work, wherever the worker has gone back to `origin`.

        Its own git shows that work as the worker's, so `git clean` or `git restore` takes it away.
        """
        if origin == base:
            return tip
        changed = {it.path for it in self.store.compare(origin, tip)}
        brought = self.store.compare(origin, base)
        return self._with(tip, {it.path: it.new for it in brought if it.path not in changed})

    def merge(self, base: str, tip: str, now: str) -> tuple[str, dict[str, int]]:
        """The worker's changes on top of `now`, and the conflicts that `marked` takes.

        Where a conflict can have no markers, as in a binary file, the workspace's version stands.
        """
        if now == base or tip == base:
            return (tip if now == base else now), {}
        git = self.store.git
        ancestor = commit_of(git, base)
        for name, tree in (("WORKSPACE", now), ("WORKER", tip)):  # the markers quote these names
            (git.folder / name).write_bytes(lines(commit_of(git, tree, ancestor)))
        options = ("--write-tree", "--name-only", "--no-messages", "-z")
        try:
            merged, *paths = git.paths("merge-tree", *options, "WORKSPACE", "WORKER")
        except GitFailed as error:
            raise SnapshotError(
                tr("{error} (merging needs git 2.38 or later)", error=error)
            ) from None
        # A folder that the person renamed could carry the worker's file to a guarded place.
        changes = self.store.compare(now, merged)
        guarded = {it.path: it.old for it in changes if self._is_guarded(it.path, writing=True)}
        conflicts = dict.fromkeys(filter(None, paths), 0)
        for path, data in self._contents([it for it in changes if it.path in conflicts]):
            conflicts[path] = len(_SEPARATOR.findall(data)) - len(_MARKER.findall(data)) // 2
        return self._with(merged, guarded), conflicts

    def marked(self, base: str, tip: str, conflicts: Mapping[str, int]) -> list[str]:
        """The changed files that still hold a marker, after those conflicts."""
        changes = self.store.compare(base, tip) if conflicts else []
        return [
            path
            for path, data in self._contents(changes)
            if _MARKER.search(data)
            or (path in conflicts and len(_SEPARATOR.findall(data)) > conflicts[path])
        ]

    def in_the_way(self, base: str, tip: str) -> list[str]:
        """Files of the workspace that no snapshot shows, and that applying would replace."""
        root, backwards = self.store.git.root, self.store.compare(tip, base)
        removed = {root / it.path for it in backwards if not it.old}
        emptied = {folder for it in removed for folder in it.parents}
        found: set[Path] = set()
        for path in (Path(it.path) for it in backwards if not it.new):
            # A file may take the place of a folder, or a folder that of a file.
            above = (root / it for it in reversed(path.parents[:-1]))
            if blocker := next((it for it in above if not _is_folder(it)), None):
                found |= {blocker} if os.path.lexists(blocker) else set()
            elif _is_folder(root / path):
                found |= set((root / path).rglob("*")) - emptied
        swapped = sorted(str(it.relative_to(root)) for it in found - removed)
        return restoring.unexpected(self.store, backwards) + swapped

    def ignored(self) -> list[str]:
        """What a check would see in the worktree and no merge takes, caches aside."""
        options = ("--others", "--ignored", "--exclude-standard", "--directory", "-z")
        found = self._apart.git.paths("ls-files", *options)
        return [it for it in found if not (dependencies.is_litter(it) or _CACHE.search(it))]

    def update(self, old: str, new: str) -> list[str]:
        """Take the worktree from one tree to another. Return the files that are not as in `old`."""
        changes = list(filter(self._is_copied, self.store.compare(new, old)))
        edited = _write(self._apart, changes)
        return [it for it in edited if not self._is_guarded(it, writing=True)]

    def apply(self, base: str, tip: str) -> list[str]:
        """Likewise for the workspace. Both can be repeated, and neither overwrites an edit."""
        return _write(self.store, self.store.compare(tip, base))

    def save(self, base: str, work: Work, folder: Path, name: str) -> Path | None:
        """As a patch named for its content, so that no later state can replace it."""
        if (tree := self._with(work.tree, {it.path: it.new for it in work.withheld})) == base:
            return None
        with replacing(patch := folder / f"{name}-{tree[:8]}.patch", 0o600) as file:
            file.write(self.store.git("diff-tree", "-p", "--binary", base, tree))
        return patch

    def discard(self, trash: Path) -> None:
        """Out of the way at once, for the caller to delete without holding the store."""
        remove(trash, Path(str(self._apart.git.index)))
        if self.path.exists():
            trash.parent.mkdir(exist_ok=True)
            self.path.rename(trash)

    def _ignored(self, new: Sequence[str]) -> set[str]:
        """A snapshot keeps even a .gitignore that ignores itself, as the caches of tools have."""
        asked = [it for it in new if it.endswith(".gitignore")]
        return self._apart.git.ignored(asked) if asked else set()

    def _is_copied(self, change: Change) -> bool:
        path = change.path
        return not (dependencies.is_litter(path) or self._is_guarded(path, writing=False))

    def _is_guarded(self, path: str, *, writing: bool) -> bool:
        real = self._workspace.root / path
        is_guarded = self._workspace.guards.over(real, writing=writing) is not None
        return is_guarded or self._workspace.is_state(real)

    def _contents(self, changes: Sequence[Change]) -> list[tuple[str, bytes]]:
        blobs = {it.path: it.new.blob for it in changes if it.new}
        contents = self.store.contents(list(blobs.values())) if blobs else ()
        return list(zip(blobs, contents, strict=True))

    def _with(self, tree: str, versions: Mapping[str, Version | None]) -> str:
        if not versions:
            return tree
        git, gone = self._apart.git, Version("0", "0" * 40)
        git("read-tree", "--reset", "-i", tree)
        entries = (f"{' '.join(it or gone)}\t{path}" for path, it in versions.items())
        git.paths("update-index", "-z", "--index-info", given=entries)
        return git("write-tree").decode().strip()


def _write(store: Store, backwards: Sequence[Change]) -> list[str]:
    """To make changes is to revert their opposites."""
    written = restoring.revert(store, backwards)
    if written.failed:
        raise SnapshotError(
            tr("these could not be written: {files}", files=", ".join(written.failed[:10]))
        )
    return written.edited


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def commit_of(git: Git, tree: str, *parents: str) -> str:
    author = ("-c", "user.name=Athlete", "-c", "user.email=athlete@localhost")
    after = (word for it in parents for word in ("-p", it))
    message = "The workspace as the task found it"
    return git(*author, "commit-tree", *after, "-m", message, tree).decode().strip()

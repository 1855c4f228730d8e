"""A skill from one commit of a repository.

Nothing is checked out: the files are read as objects, so no hook, filter or submodule can run.
"""

import io
import os
import posixpath
import re
import resource
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from athlete.errors import AthleteError, UsageError
from athlete.language import tr
from athlete.skills import manifest, package
from athlete.skills.package import File, Package

_URL = re.compile(r"(?:(?:https?|ssh|git|file)://|\w[\w.-]*@\w[\w.-]*:)[^\s-]\S*")
_CREDENTIALS = re.compile(r"https?://[^/]*@|\w+://[^/]*:[^/]*@")
_REVISION = re.compile(r"\w[\w./+-]{0,199}")
_SECONDS = 300
_LARGEST_FETCH = 500_000_000
_LINK, _SUBMODULE, _EXECUTABLE = "120000", "160000", "100755"
# The rest of the user's configuration applies, for credentials and proxies.
_OVERRIDES = (
    "core.hooksPath=/dev/null",
    "fetch.recurseSubmodules=no",
    "fetch.unpackLimit=1",  # one pack, which the limit on a file's size then bounds
    "log.showSignature=false",
    "maintenance.auto=false",
)


@dataclass(frozen=True)
class Fetched:
    package: Package
    folder: str
    commit: str
    committed_at: int


class _Blob(NamedTuple):
    mode: str
    id: str
    size: int


def is_url(source: str) -> bool:
    return bool(_URL.fullmatch(source))


def fetch(url: str, revision: str, wanted: str | None) -> Fetched:
    with _fetched(url, revision) as store:
        commit, time = _git(store, "log", "-1", "--format=%H %ct", "FETCH_HEAD").decode().split()
        tree = _tree(store)
        folder = package.choose(package.skill_folders(tree), wanted, url)
        files = _files(store, tree, folder)
    name = folder.name or re.split(r"[/:]", url.rstrip("/"))[-1].removesuffix(".git")
    return Fetched(Package.of(files, name), str(folder), commit, int(time))


def survey(url: str, revision: str) -> dict[PurePosixPath, bytes]:
    """The SKILL.md of each skill in a repository."""
    with _fetched(url, revision) as store:
        tree = _tree(store)
        blobs = {it: tree[str(it / manifest.FILE)] for it in package.skill_folders(tree)}
        return {
            folder: _git(store, "cat-file", "blob", blob.id)
            for folder, blob in blobs.items()
            if blob.size <= manifest.LARGEST
        }


@contextmanager
def _fetched(url: str, revision: str) -> Iterator[str]:
    """A bare repository that has only that revision, as FETCH_HEAD."""
    if _CREDENTIALS.match(url):
        raise UsageError(
            tr("The URL would be stored with its password. Use a git credential helper.")
        )
    if not _REVISION.fullmatch(revision):
        raise UsageError(tr("{revision!r} is not a commit, a tag or a branch.", revision=revision))
    with tempfile.TemporaryDirectory() as store:
        _git(store, "init", "--bare", "--template=")
        try:
            _git(store, "fetch", "-q", "--depth=1", "--no-tags", "--", url, revision)
        except AthleteError as error:
            if any(it.stat().st_size >= _LARGEST_FETCH for it in Path(store).rglob("*")):
                raise UsageError(
                    tr("{url} is over 500 MB. Clone it, and install the skill's folder.", url=url)
                ) from None
            raise AthleteError(
                tr(
                    "Cannot fetch {revision} from {url}. Check both; a commit must be in full. "
                    "{error}",
                    revision=revision,
                    url=url,
                    error=error,
                )
            ) from None
        yield store


def _tree(store: str) -> dict[str, _Blob]:
    tree = {}
    for line in os.fsdecode(_git(store, "ls-tree", "-rlz", "FETCH_HEAD")).split("\0")[:-1]:
        facts, _, path = line.partition("\t")
        mode, _, name, size = facts.split()
        if mode != _SUBMODULE:
            tree[path] = _Blob(mode, name, int(size))
    return tree


def _files(store: str, tree: dict[str, _Blob], folder: PurePosixPath) -> dict[str, File]:
    prefix = f"{folder}/" if folder.name else ""
    blobs = {path.removeprefix(prefix): it for path, it in tree.items() if path.startswith(prefix)}
    package.check({path: blob.size for path, blob in blobs.items()})
    asked = "".join(f"{blob.id}\n" for blob in blobs.values()).encode()
    stream, files = io.BytesIO(_git(store, "cat-file", "--batch", stdin=asked)), {}
    for path, blob in blobs.items():
        stream.readline()
        files[path] = File(stream.read(blob.size + 1)[:-1], blob.mode == _EXECUTABLE)
    for path in [path for path, blob in blobs.items() if blob.mode == _LINK]:
        target = posixpath.normpath(PurePosixPath(path).parent / os.fsdecode(files[path].data))
        if target not in blobs or blobs[target].mode == _LINK:
            raise UsageError(
                tr("The skill is refused: {path} links to no file of its own.", path=path)
            )
        files[path] = files[target]
    package.check({path: len(file.data) for path, file in files.items()})  # links are copies now
    return files


def _git(store: str, *arguments: str, stdin: bytes = b"") -> bytes:
    options = [word for it in _OVERRIDES for word in ("-c", it)]
    try:
        done = subprocess.run(
            ["git", f"--git-dir={store}", *options, *arguments],
            input=stdin,
            capture_output=True,
            cwd=store,
            env={**os.environ, "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"},
            timeout=_SECONDS,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (_LARGEST_FETCH,) * 2),
        )
    except FileNotFoundError:
        raise UsageError(
            tr("git is not installed. Install it, or use a folder or an index.")
        ) from None
    except subprocess.TimeoutExpired:
        raise AthleteError(
            tr(
                "git did not finish in {seconds} seconds. Try again, or install from a clone.",
                seconds=_SECONDS,
            )
        ) from None
    if done.returncode:
        raise AthleteError(
            tr("git says: {error}", error=done.stderr.decode(errors="replace").strip()[-500:])
        )
    return done.stdout

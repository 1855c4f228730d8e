"""Running git on a private store, deaf to every setting that a user or a workspace could give."""

import asyncio
import fcntl
import os
import shutil
import subprocess
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from athlete.errors import AthleteError
from athlete.files import remove, write_atomically
from athlete.language import tr

LONGEST_SECONDS = 120

# These outrank every .gitattributes in the workspace, so bytes are stored as they are.
_ATTRIBUTES = b"* -text -eol -filter -ident -working-tree-encoding !diff\n"
_CONFIG = """
[core]
    compression = 1
    protectNTFS = false
    fsync = loose-object,index
    fsyncMethod = batch
"""


class SnapshotError(AthleteError):
    """Its text is the cause, as a clause."""


class GitFailed(SnapshotError):
    """Git ran, and refused."""


@dataclass(frozen=True)
class Git:
    """Git, with the store's lock held. Every call blocks."""

    folder: Path
    root: Path
    lock: int
    index: Path | None = None  # in place of the store's own
    shunned: tuple[Path, ...] = ()  # besides `root`, folders that an agent writes

    def __call__(
        self, *arguments: str, given: bytes = b"", seconds: float = LONGEST_SECONDS
    ) -> bytes:
        if not self.folder.exists():
            self._create()
        place = [f"--git-dir={self.folder}"]
        place += [f"--work-tree={self.root}"] * self.root.is_dir()  # it may be yet to come
        return self._run(*place, *arguments, given=given, seconds=seconds)

    def paths(
        self, *arguments: str, given: Iterable[str] = (), seconds: float = LONGEST_SECONDS
    ) -> list[str]:
        """For a command that reads and prints records which each end in NUL."""
        records = b"".join(os.fsencode(record) + b"\0" for record in given)
        return os.fsdecode(self(*arguments, given=records, seconds=seconds)).split("\0")[:-1]

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Those that the ignore files under `root` rule out."""
        asked = (f"./{it}" for it in paths)  # so that a name which starts with a colon is a name
        found = self.paths("check-ignore", "--no-index", "-z", "--stdin", given=asked)
        return {it.removeprefix("./") for it in found}

    def _create(self) -> None:
        remove(draft := self.folder.with_suffix(".new"))
        self._run("init", "--bare", "--template=", str(draft))
        write_atomically(draft / "info" / "attributes", _ATTRIBUTES)
        write_atomically(draft / "config", (draft / "config").read_bytes() + _CONFIG.encode())
        write_atomically(draft / "workspace", os.fsencode(self.root))
        draft.rename(self.folder)

    def _run(self, *arguments: str, given: bytes = b"", seconds: float = LONGEST_SECONDS) -> bytes:
        try:
            done = subprocess.run(
                [self._program(), *arguments],
                input=given,
                capture_output=True,
                cwd=self.root if self.root.is_dir() else self.folder.parent,
                env={"GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1", "HOME": os.devnull}
                | ({"GIT_INDEX_FILE": str(self.index)} if self.index else {}),
                timeout=seconds,
                pass_fds=[self.lock],  # a git that outlives Athlete keeps others out until it ends
                start_new_session=True,  # Ctrl-C is when the closing snapshot matters most
            )
        except subprocess.TimeoutExpired:
            raise SnapshotError(
                tr("git took over {seconds} seconds on the workspace", seconds=seconds)
            ) from None
        if done.returncode and (done.returncode, done.stderr) != (1, b""):  # that is "no match"
            said = done.stderr.decode(errors="replace").strip()[-300:]
            raise GitFailed(tr("git failed: {error}", error=said or done.returncode))
        return done.stdout

    def _program(self) -> str:
        """Never one from the workspace, whose virtual environment may well be on PATH."""
        for folder in filter(os.path.isabs, os.get_exec_path()):
            found = shutil.which("git", path=folder)
            if found and not any(
                Path(it).resolve().is_relative_to(root)
                for it in (folder, found)
                for root in (self.root, *self.shunned)
            ):
                return found
        raise SnapshotError(tr("git is not installed"))


def lines(*words: str) -> bytes:
    return "".join(f"{word}\n" for word in words).encode()


def workspaces_in(stores: Path) -> set[Path]:
    return {Path(os.fsdecode(it.read_bytes())) for it in stores.glob("*.git/workspace")}


@asynccontextmanager
async def locked(folder: Path, root: Path) -> AsyncIterator[Git]:
    """The kernel frees this lock, so any that git itself left behind is known to be stale."""
    try:
        folder.parent.mkdir(exist_ok=True)
        with folder.with_suffix(".lock").open("w") as lock:
            await _acquire(lock.fileno())
            (folder / "index.lock").unlink(missing_ok=True)
            yield Git(folder, root, lock.fileno())
    except OSError as error:
        raise SnapshotError(str(error)) from None


async def _acquire(lock: int) -> None:
    for _ in range(LONGEST_SECONDS * 100):
        try:
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            await asyncio.sleep(0.01)
    raise SnapshotError(tr("another process has kept the snapshot store busy"))

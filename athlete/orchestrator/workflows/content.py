"""An artifact's bytes, on their way into the ledger and out of it."""

from pathlib import Path

from athlete.errors import AthleteError, UsageError
from athlete.files import open_real
from athlete.language import tr
from athlete.ledger import Tx, workflows
from athlete.ledger.workflows import Revision
from athlete.redaction import holds_secret
from athlete.text import decode


def read_file(real: Path) -> bytes:
    """No link is followed, since an agent's command may have made it."""
    try:
        if real.is_symlink() or not real.is_file():
            raise UsageError(tr("There is no file {path}.", path=real))
        with open_real(real) as file:
            return admitted(file.read(workflows.LARGEST + 1), real.name)
    except OSError as error:
        raise UsageError(f"{real}: {error.strerror}.") from None


def admitted(content: bytes, name: str) -> bytes:
    if not 0 < len(content) <= workflows.LARGEST:
        raise UsageError(tr("{name} is empty, or over the limit of 10 MB.", name=name))
    if holds_secret(content):
        raise UsageError(tr("{name} holds a secret, so it is not stored.", name=name))
    return content


def verified(tx: Tx, revision: Revision) -> bytes:
    if (content := workflows.content(tx, revision)) is None:
        name = workflows.artifact(tx, revision.artifact_id).name
        raise AthleteError(altered(f"{name}@{revision.number}"))
    return content


def opening(content: bytes, length: int) -> str | None:
    """All of its text, or else over `length` characters of it. None if it is no text."""
    line_end = content.find(b"\n", 4 * length + 8)  # so that no character is cut in two
    return decode(content[:line_end] if line_end > 0 else content)


def altered(revision: str) -> str:
    return tr("{revision} has been altered in the ledger: its hash differs.", revision=revision)

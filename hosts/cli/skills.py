"""`athlete skills`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from athlete.errors import AthleteError, UsageError
from athlete.language import term, tr

from .context import AsJson, Directory, note, run, settings_for
from .display import plain, print_rows

if TYPE_CHECKING:
    from athlete.boundary.skills import Receipt

app = typer.Typer(help="List, install and publish skills.")

Index = Annotated[
    str | None, typer.Option("--index", metavar="PATH_OR_URL", help="Instead of skills.indexes.")
]
Revision = Annotated[str | None, typer.Option("--rev", help="A git commit, tag or branch.")]
Force = Annotated[bool, typer.Option("--force", help="Even if that loses local edits.")]
Downgrade = Annotated[bool, typer.Option("--allow-downgrade", help="Accept an older version.")]
Unsigned = Annotated[
    bool, typer.Option("--allow-unsigned", help="Accept a folder or git although keys are set.")
]


@app.callback(invoke_without_command=True)
@app.command("list")
def list_(as_json: AsJson = False, directory: Directory = None) -> None:
    """List the skills of every scope, and why any is not in use."""
    from athlete.boundary import choose_workspace
    from athlete.boundary.skills import listing

    home, settings = settings_for(directory)
    rows = listing(home, choose_workspace(home, settings)[0], settings)
    print_rows(rows, "name scope version status description", as_json, tr("No skills."))
    for row in rows:
        if row["problem"] and not as_json:
            print(
                plain(
                    tr(
                        "{path} is {status}: {problem}",
                        path=row["path"],
                        status=term(row["status"]),
                        problem=row["problem"],
                    )
                )
            )


@app.command()
def search(
    words: Annotated[list[str] | None, typer.Argument(help="All must match.")] = None,
    index: Index = None,
    source: Annotated[
        str | None, typer.Option("--in", metavar="FOLDER_OR_GIT_URL", help="Look there instead.")
    ] = None,
    revision: Revision = None,
    as_json: AsJson = False,
) -> None:
    """Find skills in an index, a folder or a repository."""
    from athlete.boundary.skills import Installer

    rows = run(Installer(*settings_for(), index).search(" ".join(words or ()), source, revision))
    print_rows(rows, "name version where description", as_json, tr("No skill matches."))


@app.command()
def install(
    source: Annotated[
        str, typer.Argument(help="A folder, a git URL, or NAME[@RANGE] in an index.")
    ],
    index: Index = None,
    revision: Revision = None,
    skill: Annotated[str | None, typer.Option(help="Its folder, if there are several.")] = None,
    force: Force = False,
    downgrade: Downgrade = False,
    unsigned: Unsigned = False,
) -> None:
    """Install a skill for every workspace."""
    from athlete.boundary import choose_workspace
    from athlete.boundary.skills import Consent, Installer, listing

    home, settings = settings_for()
    consent = Consent(force, downgrade, unsigned)
    name, receipt = run(Installer(home, settings, index).install(source, revision, skill, consent))
    print(tr("Installed {skill}", skill=_described(name, receipt)))
    for row in listing(home, choose_workspace(home, settings)[0], settings):
        if row["name"] == name and row["status"] == "shadowed":
            note(
                plain(tr("{path} is shadowed: {problem}", path=row["path"], problem=row["problem"]))
            )


@app.command()
def update(
    names: Annotated[list[str] | None, typer.Argument(help="All if omitted.")] = None,
    revision: Revision = None,
    force: Force = False,
    downgrade: Downgrade = False,
    unsigned: Unsigned = False,
) -> None:
    """Update skills from where they came, within the range they were installed with."""
    from athlete.boundary.skills import Consent, Installer

    if revision and len(names or ()) != 1:
        raise UsageError(tr("Name the one skill that --rev is for."))
    installer, failed = Installer(*settings_for()), []
    installed = installer.installed()
    if not (names or installed):
        print(tr("No skill has been installed."))
    for name in names or installed:
        try:
            receipt = run(installer.update(name, revision, Consent(force, downgrade, unsigned)))
        except (AthleteError, OSError) as error:  # the others are still updated
            note(plain(str(error)))
            failed.append(name)
            continue
        if receipt:
            print(tr("Updated {skill}", skill=_described(name, receipt)))
        elif commit := installed[name].commit:
            print(
                tr("{name} is pinned at {commit}. --rev moves it.", name=name, commit=commit[:12])
            )
        else:
            print(tr("{name} is up to date.", name=name))
    if failed:
        raise AthleteError(tr("Not updated: {names}.", names=", ".join(failed)))


@app.command()
def remove(name: Annotated[str, typer.Argument(help="The skill.")], force: Force = False) -> None:
    """Remove an installed skill."""
    from athlete.boundary.skills import Consent, Installer

    Installer(*settings_for()).remove(name, Consent(overwrite=force))
    print(tr("Removed {name}.", name=name))


@app.command()
def keygen(file: Annotated[Path, typer.Argument(help="Where the private key goes.")]) -> None:
    """Make a key for `sign`, and print its public half."""
    from athlete.boundary.skills import make_key

    print(make_key(file))
    note(tr("Keep {file} private. Users put the line above in skills.trusted_keys.", file=file))


@app.command()
def sign(
    folder: Annotated[Path, typer.Argument(help="A skill, or a folder of them.")],
    key: Annotated[Path, typer.Option(exists=True, dir_okay=False, help="From `keygen`.")],
    out: Annotated[Path, typer.Option(file_okay=False, help="The index's folder.")],
    version: Annotated[str | None, typer.Option(help="For skills that state none.")] = None,
) -> None:
    """Publish skills to a signed index, which any static web server can serve."""
    from athlete.boundary.skills import publish

    releases, public = run(publish(folder, out, key, version))
    for release in releases:
        print(tr("Published {name} {version}", name=release.name, version=release.version))
    print(tr("{file} is signed by {key}", file=out / "index.json", key=public))


def _described(name: str, receipt: "Receipt") -> str:
    source = (
        tr("{source} at {commit}", source=receipt.source, commit=receipt.commit)
        if receipt.commit
        else receipt.source
    )
    proof = (
        tr("signed by {key}", key=receipt.key) if receipt.key else tr("with no signature checked")
    )
    skill = f"{name} {receipt.version}".strip()
    return plain(tr("{skill} from {source}, {proof}.", skill=skill, source=source, proof=proof))

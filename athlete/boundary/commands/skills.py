"""The command that lists skills."""

from athlete.boundary.caller import Caller
from athlete.boundary.commands.table import LISTED, brief, command
from athlete.language import term, tr
from athlete.messages import Json
from athlete.skills import Skills

_MOST_READY = 30


@command
def skills(caller: Caller, argument: str) -> str:
    """List the skills, or those that match some words"""
    source, session = caller.desk.registry.sources["skill"], caller.session
    assert isinstance(source, Skills)
    words = set(argument.lower().split())
    rows = [it for it in source.rows(session.workspace) if _matches(it, words)]
    ready = [row for row in rows if row["status"] == "ready"]
    lines = [_line(it, it["name"] in session.loaded) for it in ready[:_MOST_READY]]
    if len(ready) > _MOST_READY:
        lines.append(
            tr("There are {count} more. /skills WORDS finds them.", count=len(ready) - _MOST_READY)
        )
    unused = [row for row in rows if row["problem"] and caller.is_owner]  # it names their paths
    unused = [row for row in unused if argument or row["status"] != "off"]
    lines += [
        tr(
            "{name} ({scope}) is {status}: {problem}",
            name=it["name"],
            scope=term(it["scope"]),
            status=term(it["status"]),
            problem=it["problem"],
        )
        for it in unused[:LISTED]
    ]
    if len(unused) > LISTED:
        lines.append(
            tr(
                "{count} more are not in use. `athlete skills` says why.",
                count=len(unused) - LISTED,
            )
        )
    return "\n".join(lines) or tr("No skill matches. /skills lists them all.")


def _matches(row: Json, words: set[str]) -> bool:
    about = f"{row['name']} {row['description']}".lower()
    return all(it in about for it in words)


def _line(row: Json, is_loaded: bool) -> str:
    facts = [term(row["scope"]), *[tr("loaded")] * is_loaded]
    return f"/{row['name']} ({', '.join(facts)}) - {brief(row['description'])}"

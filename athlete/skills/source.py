"""The skills of every scope, as a source of offers to `load_skill`."""

import asyncio
import hashlib
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from athlete.config import Home, trust
from athlete.errors import SettingsError, UsageError
from athlete.files import walk
from athlete.language import term, tr
from athlete.ledger.sessions import Session
from athlete.messages import Json
from athlete.skills import manifest
from athlete.skills.manifest import BrokenSkill
from athlete.skills.shelf import Shelf, Skill
from athlete.tools import Loaded, Offer, Source
from athlete.tools.gate import LONGEST_RESULT

_MOST_RESOURCES = 60
_LONGEST = LONGEST_RESULT - 2_000
# Looking for edits takes about 10 µs a skill, so this keeps it to a twentieth of the time.
_SECONDS_A_SKILL = 0.0002


class _Look(NamedTuple):
    """What was on offer. Turns that start together share it, however many they are."""

    offers: Sequence[Offer]
    good_until: float


class Skills(Source):
    def __init__(self, home: Home, off: Mapping[str, str] | None = None) -> None:
        """`off` names the bundled skills that are not offered, each with the reason."""
        super().__init__()
        self._off = off or {}
        self._home = home
        self._bundled = Shelf("bundled", Path(__file__).with_name("bundled"), home)
        self._user = Shelf("user", home.skills, home)
        self._of_workspaces: dict[Path, Shelf] = {}
        self._looks: dict[tuple[Shelf, ...], _Look] = {}  # by a workspace's own shelves, if any
        self._catching_up = asyncio.Lock()

    async def catch_up(self) -> None:
        """Skills may be copied in by the hundred, and reading one takes about 0.4 ms."""
        async with self._catching_up:
            if self._user.has_new_folders():
                await asyncio.to_thread(self._user.skills)

    def offers(self, session: Session) -> Sequence[Offer]:
        if session.pinned_role:
            return _offered(self._skills_of(session))
        own = tuple(self._shelves_in(session.project))
        if not (look := self._looks.get(own)) or look.good_until <= time.monotonic():
            skills = self._skills(session.project)
            pause = sum(it.shelf is not self._bundled for it in skills) * _SECONDS_A_SKILL
            look = self._looks[own] = _Look(_offered(skills), time.monotonic() + pause)
        return look.offers

    async def load(self, offer: Offer, session: Session) -> Loaded:
        skill = _winners(self._skills_of(session)).get(offer.name)
        if not skill:
            raise UsageError(f"{offer.name} has just been removed, broken or distrusted.")
        try:
            return await asyncio.to_thread(_loaded, skill, offer)
        except BrokenSkill as error:
            raise UsageError(f"{offer.name} cannot be loaded: {error}") from None

    def rows(self, workspace: Path) -> list[Json]:
        """Every skill, with why it is not in use if it is not."""
        usable = self._skills(workspace)
        winners = _winners(usable)
        rows = []
        for skill in usable:
            if skill.problem:
                rows.append(_row(skill, "broken", skill.problem))
            elif (winner := winners[skill.name]) is skill:
                rows.append(_row(skill, "ready", None))
            else:
                why = tr(
                    "the {scope} skill at {path} has the same name.",
                    scope=term(winner.shelf.scope),
                    path=winner.path,
                )
                rows.append(_row(skill, "shadowed", why))
        rows += [
            _row(it, "off", self._off[it.name])
            for it in self._bundled.skills()
            if it.name in self._off
        ]
        if not self._is_trusted(workspace):
            ignored = (it for shelf in self._shelves_in(workspace) for it in shelf.skills())
            rows += [_row(it, "untrusted", tr("ignored until `athlete trust`.")) for it in ignored]
        return rows

    def _skills_of(self, session: Session) -> list[Skill]:
        """A workflow's stage has those that it pins and Athlete's own, and no other."""
        if session.pinned_role and (pinned := self._home.staged(session.id) / "skills").is_dir():
            return [*Shelf("pinned", pinned, self._home).skills(), *self._bundled_skills()]
        return self._skills(session.project)

    def _bundled_skills(self) -> list[Skill]:
        return [it for it in self._bundled.skills() if it.name not in self._off]

    def _skills(self, workspace: Path) -> list[Skill]:
        """The nearest scope comes first."""
        own = self._shelves_in(workspace)
        shelves = [*(own if own and self._is_trusted(workspace) else ()), self._user]
        return [*(skill for shelf in shelves for skill in shelf.skills()), *self._bundled_skills()]

    def _shelves_in(self, workspace: Path) -> list[Shelf]:
        return [
            self._of_workspaces.setdefault(root, Shelf("workspace", root, self._home, workspace))
            for root in trust.skill_roots(workspace)
            if os.access(root, os.F_OK) and root != self._user.root
        ]

    def _is_trusted(self, workspace: Path) -> bool:
        try:
            return trust.is_trusted(self._home, workspace)
        except SettingsError:  # a record damaged while serving; the next start reports it
            return False


def _winners(skills: Iterable[Skill]) -> dict[str, Skill]:
    winners: dict[str, Skill] = {}
    for skill in skills:
        if skill.offer:
            winners.setdefault(skill.offer.name, skill)
    return winners


def _offered(skills: Iterable[Skill]) -> list[Offer]:
    # Bundled skills bring Athlete's own tools, so no number of others may crowd them out.
    ranked = sorted(_winners(skills).values(), key=lambda skill: skill.shelf.scope != "bundled")
    return [skill.offer for skill in ranked if skill.offer]


def _row(skill: Skill, status: str, problem: str | None) -> Json:
    found = skill.manifest
    return {
        "name": skill.name,
        "scope": skill.shelf.scope,
        "status": status,
        "problem": problem,
        "version": (found and found.version) or None,
        "description": found and found.description,
        "triggers": list(found.triggers if found else ()),
        "guards": list(found.guards if found else ()),
        "path": str(skill.path),
    }


def _loaded(skill: Skill, offer: Offer) -> Loaded:
    folder, data = skill.shelf.read(skill.path)
    if folder != offer.folder:
        raise BrokenSkill("its folder has just moved. Load it in the next turn.")
    return presented(folder, data, skill.path.name)


def presented(folder: Path, data: bytes, name: str) -> Loaded:
    """`data` is the SKILL.md in that folder."""
    found, body = manifest.parse(data, name)
    lines = [f"Folder: {folder} (relative paths below are in it; read them with read_file)"]
    if found.compatibility:
        lines.append(f"Needs: {found.compatibility}")
    if names := list(islice(_resources(folder), _MOST_RESOURCES + 1)):
        more = ", and more" if len(names) > _MOST_RESOURCES else ""
        lines.append(f"Resources: {', '.join(names[:_MOST_RESOURCES])}{more}")
    text = "\n".join([*lines, "", body])
    if len(text) > _LONGEST:  # the gate would cut out the middle, and instructions run in order
        shown = text[:_LONGEST].rpartition("\n")[0]
        line = data.rstrip().count(b"\n") - text.count("\n", len(shown)) + 2
        text = f"{shown}\n[It goes on. First read {folder / manifest.FILE} with offset={line}.]"
    return Loaded(text, hashlib.sha256(data).hexdigest())


def _resources(folder: Path) -> Iterator[str]:
    for name, entry in walk(folder):
        is_listed = name != manifest.FILE and name.isprintable() and not entry.name.startswith(".")
        if is_listed and (file := Path(entry)).is_file() and file.resolve().is_relative_to(folder):
            yield name

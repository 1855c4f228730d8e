"""What `athlete doctor` finds. No check depends on another's passing, and none changes anything."""

import asyncio
import os
import shlex
import shutil
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from athlete import voice
from athlete.boundary.backup import gate
from athlete.boundary.desk import choose_workspace
from athlete.boundary.setup import models, runtime, try_model
from athlete.boundary.skills import listing
from athlete.config import Home, Settings, load, trust
from athlete.errors import AthleteError, LedgerError, SettingsError
from athlete.events import Bus
from athlete.files import size_in_words
from athlete.language import Language, choose, tr
from athlete.ledger import Ledger, Tx, channels, copying, outbox, people
from athlete.ledger.schema import REVISION
from athlete.ledger.store import require_cluster
from athlete.mcp.manager import McpManager
from athlete.messages import Json
from athlete.mineru.client import connect
from athlete.providers import Catalog
from athlete.redaction import redact
from athlete.threads import in_daemon_thread
from athlete.web import searching
from athlete.workspace.sandbox import Sandbox

SECONDS = 20.0
_LEAST_FREE, _LITTLE_FREE = 100_000_000, 1_000_000_000


@dataclass(frozen=True)
class Finding:
    status: Literal["ok", "warning", "fault", "skipped"]
    detail: str
    remedy: str = ""


ok, skipped = partial(Finding, "ok"), partial(Finding, "skipped")
warning, fault = partial(Finding, "warning"), partial(Finding, "fault")

# A host tries the login of the named messenger without polling, given its saved state.
Identify = Callable[[str, Settings, Json], Awaitable[Finding]]


async def examine(
    home: Home, messengers: Mapping[str, str], identify: Identify, language: Language | None
) -> list[Json]:
    """`messengers` are by name, each with the command that sets it up."""
    try:
        settings, broken = load(home), ""
    except SettingsError as error:
        settings, broken = Settings(), str(error)
    if language:
        choose(language)
    exam = _Exam(home, settings, broken)
    checks = {
        "settings": _threaded(exam.settings_files),
        "model": exam.model(),
        **{name: exam.channel(name, command, identify) for name, command in messengers.items()},
        "ledger": exam.ledger(),
        "sandbox": _threaded(exam.sandbox),
        "mcp": _threaded(exam.mcp),
        "skills": _threaded(exam.skills),
        "search": _threaded(exam.search),
        "voice": _threaded(exam.voice),
        "scans": _threaded(exam.scans),
        "disk": _threaded(exam.disk),
    }
    found = await asyncio.gather(*map(_supervised, checks.values()))
    return [
        {"name": name, "status": it.status, "detail": redact(it.detail), "remedy": it.remedy}
        for name, findings in zip(checks, found, strict=True)
        for it in findings
    ]


def _threaded(check: Callable[[], Iterator[Finding]]) -> Awaitable[list[Finding]]:
    return in_daemon_thread(lambda: list(check()))


async def _supervised(check: Awaitable[list[Finding]]) -> list[Finding]:
    try:
        return await asyncio.wait_for(check, SECONDS * 1.5)
    except TimeoutError:
        detail = tr("The check did not finish in {seconds:g} s.", seconds=SECONDS * 1.5)
    except Exception as error:  # noqa: BLE001 - the other checks still have something to say
        detail = str(error) if isinstance(error, AthleteError | OSError) else repr(error)
    return [fault(detail, tr("Put that right, and run `athlete doctor` again."))]


class _Exam:
    def __init__(self, home: Home, settings: Settings, broken: str) -> None:
        self._home, self._settings, self._broken = home, settings, broken
        self._workspace = choose_workspace(home, settings)[0]
        self._revision = in_daemon_thread(self._examine_ledger)

    def settings_files(self) -> Iterator[Finding]:
        home = self._home
        if self._broken:
            yield fault(self._broken, tr("Correct it there. Until then Athlete will not start."))
        else:
            yield ok(str(home.root))
        for path in (home.root, home.secrets):
            if path.exists() and path.stat().st_mode & 0o077:
                remedy = f"chmod go-rwx {shlex.quote(str(path))}"
                yield warning(tr("Other users have access to {path}.", path=path), remedy)
        if ignored := trust.notice(home, self._workspace):
            yield warning(ignored, "athlete trust")

    async def model(self) -> list[Finding]:
        if self._broken:
            return [skipped(tr("Not checked, since the settings are broken."))]
        home, settings = self._home, self._settings
        try:
            model = (catalog := Catalog(home, settings)).resolve()
            catalog.fallbacks()
            if model.preset != "local":
                return [ok(await try_model(home, settings, SECONDS))]
            runtime.require(home, settings.local)
            if models.is_here(home, model.id):
                return [ok(tr("{model} is ready to load.", model=model.name))]
            detail = tr("{model} has not been downloaded.", model=model.name)
        except AthleteError as error:
            detail = str(error)
        return [fault(detail, tr("Put that right, or choose again: athlete setup"))]

    async def channel(self, name: str, set_up_by: str, identify: Identify) -> list[Finding]:
        if self._broken:
            return [skipped(tr("Not checked, since the settings are broken."))]
        if not self._settings.value(f"{name}.token"):
            return [skipped(tr("Not set up. To set it up: {command}", command=set_up_by))]

        def read(tx: Tx) -> Json:
            return {
                "state": channels.load_all(tx, name),
                "served": channels.is_served(tx, name),
                "admits": any(it.channel == name for it in people.admitted_accounts(tx)),
                "dead": sum(
                    (it["channel"], it["status"]) == (name, "dead") for it in outbox.unsent(tx)
                ),
            }

        facts = await self._read(read)
        found = [await identify(name, self._settings, facts.get("state", {}))]
        if not facts or found[0].status != "ok":
            return found
        if not (facts["admits"] or self._settings.value(f"{name}.allowed_users")):
            found.append(fault(tr("Nobody is admitted, so every message is ignored."), set_up_by))
        if not facts["served"]:
            remedy = tr("Run `athlete service install`, or `athlete serve`.")
            found.append(warning(tr("Nothing is serving it."), remedy))
        elif problem := facts["state"].get(channels.HEALTH, {}).get("problem"):
            found.append(fault(problem, tr("If you have changed a setting, restart serve.")))
        if dead := facts["dead"]:
            detail = tr("Messages that were given up on: {count}.", count=dead)
            found.append(warning(detail, tr("Retry or drop them: athlete outbox")))
        return found

    async def ledger(self) -> list[Finding]:
        path = "PostgreSQL" if self._settings.ledger.url else self._home.ledger
        try:
            revision = await asyncio.shield(self._revision)
        except LedgerError as error:
            if self._settings.ledger.url:
                return [fault(str(error), tr("Put that right, and run `athlete doctor` again."))]
            remedy = tr(
                "If you may read and write it, it is damaged. "
                "Run `athlete backup restore FILE`, or move it away to start afresh."
            )
            return [fault(str(error), remedy)]
        if revision > REVISION:
            return [fault(tr("{path} is from a newer Athlete.", path=path), tr("Upgrade Athlete."))]
        if revision < REVISION:
            return [ok(tr("It will be made, or brought up to date, at the next start."))]
        if isinstance(path, str):
            return [ok(path)]
        return [ok(tr("Sound, {size}.", size=size_in_words(path.stat().st_size)))]

    def sandbox(self) -> Iterator[Finding]:
        sandbox, settings = Sandbox(self._settings, {}), self._settings
        if settings.permissions.profile == "full-access":
            remedy = "athlete config set permissions.profile workspace-write"
            yield warning(tr("The profile is full-access: commands run unconfined."), remedy)
        elif lack := sandbox.lack:
            report = fault if settings.shell.sandbox else warning
            yield report(tr("There is none, so every command asks first."), lack)
        else:
            yield ok(sandbox.status)
        if settings.undo.enabled and not shutil.which("git"):
            yield warning(tr("Without git, no turn can be undone."), tr("Install git."))

    def mcp(self) -> Iterator[Finding]:
        rows = McpManager(self._home, self._settings, self._workspace).rows()
        for row in rows:
            name = shlex.quote(row["name"])
            detail, test = f"{row['name']}: {row['error']}", f"athlete mcp test {name}"
            match row["state"]:
                case "ok":
                    yield ok(row["name"])
                case "disabled":
                    yield skipped(tr("{name} is disabled.", name=name))
                case "unused":
                    yield warning(tr("{name} has never been started.", name=name), test)
                case "needs login":
                    yield fault(detail, f"athlete mcp login {name}")
                case "ignored":
                    report = warning if row["scope"] == "workspace" else fault
                    yield report(detail, tr("Put that right, and run `athlete doctor` again."))
                case _:
                    yield fault(detail, tr("Put that right, and try it: {command}", command=test))
        if not rows:
            yield skipped(tr("There are none."))

    def skills(self) -> Iterator[Finding]:
        rows = listing(self._home, self._workspace, self._settings)
        yield ok(tr("{count} ready.", count=sum(it["status"] == "ready" for it in rows)))
        for row in rows:
            if row["status"] == "broken":
                remedy = tr("Correct or remove {path}", path=row["path"])
                yield fault(f"{row['name']}: {row['problem']}", remedy)

    def search(self) -> Iterator[Finding]:
        if setting := searching.lacking(web := self._settings.web):
            yield fault(tr("It is only half set up."), f"athlete config set {setting}")
        else:
            yield ok(tr("{service}, which was not tried.", service=web.search))

    def voice(self) -> Iterator[Finding]:
        if voice.is_on(settings := self._settings.voice):
            service = settings.model if settings.base_url else f"Whisper {settings.local_model}"
            yield ok(tr("{service}, which was not tried.", service=service))
        else:
            yield skipped(tr("Off. Set voice.base_url, or install the `voice` extra."))

    def scans(self) -> Iterator[Finding]:
        if find_spec("rapidocr"):
            yield ok(tr("OCR is installed."))
        else:
            yield skipped(tr("Without the `ocr` extra, they need a model that sees."))
        if (mineru := self._settings.mineru).is_set:
            service = f"MinerU ({connect(mineru).host})"
            yield ok(tr("{service}, which was not tried.", service=service))
        else:
            yield skipped(tr("MinerU is off. Set mineru.token or mineru.api_url."))

    def disk(self) -> Iterator[Finding]:
        for folder in (self._home.root, self._workspace):
            there = next(filter(Path.exists, (folder, *folder.parents)))
            free = shutil.disk_usage(there).free
            detail = tr("{size} free for {path}", size=size_in_words(free), path=folder)
            if not (there.is_dir() and os.access(there, os.W_OK)):
                remedy = tr("Make it a folder that you can write to.")
                yield fault(tr("{path} cannot be written to.", path=there), remedy)
            elif free < _LITTLE_FREE:
                remedy = tr("Free some space. {path} can be emptied.", path=self._home.cache)
                yield (fault if free < _LEAST_FREE else warning)(detail, remedy)
            else:
                yield ok(detail)

    def _examine_ledger(self) -> str:
        if url := self._settings.ledger.url.get_secret_value():
            require_cluster()
            from athlete.ledger import postgres

            return postgres.examine(url)
        if not self._home.root.is_dir():
            return ""
        with gate.steady(self._home):
            return copying.examine(self._home.ledger) if self._home.ledger.exists() else ""

    async def _read(self, read: Callable[[Tx], Json]) -> Json:
        """Nothing, from a ledger that is damaged or that opening would create or migrate."""
        await asyncio.wait([self._revision])
        if self._revision.exception() or self._revision.result() != REVISION:
            return {}
        with closing(Ledger(self._home, self._settings, Bus())) as ledger:
            return await ledger.read(read)

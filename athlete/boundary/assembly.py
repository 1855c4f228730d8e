"""Putting the parts together, for the kind of work that a process does."""

import fcntl
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from athlete import builtin
from athlete.agent import Agent
from athlete.agent.calling import ModelCaller
from athlete.boundary import commands, retention
from athlete.boundary.desk import Desk, Records
from athlete.config import Home, Settings
from athlete.errors import AthleteError
from athlete.events import Bus, Changed
from athlete.language import tr
from athlete.ledger import channels, machines, people, postings
from athlete.ledger.turns import Turn
from athlete.mcp import McpSource
from athlete.memory.source import Memory
from athlete.mineru import MineruTools, skills_off
from athlete.orchestrator.board.source import BoardTools
from athlete.orchestrator.duty import Duty
from athlete.orchestrator.errands import ErrandRunner
from athlete.orchestrator.hearing import Hearing
from athlete.orchestrator.judge import Judge
from athlete.orchestrator.merging.keeper import Keeper
from athlete.orchestrator.merging.merger import Merger
from athlete.orchestrator.orchestrator import Orchestrator
from athlete.orchestrator.remote import placing
from athlete.orchestrator.remote.homeside import Homeside
from athlete.orchestrator.remote.patrol import patrol
from athlete.orchestrator.reviewing import Reviewer
from athlete.orchestrator.runner import Runner
from athlete.orchestrator.team.source import TeamTools
from athlete.orchestrator.timer import Timer
from athlete.orchestrator.undo import Undo
from athlete.orchestrator.verifying import Verifier
from athlete.orchestrator.workflows.hooks import Stages
from athlete.providers import Catalog, ModelClient
from athlete.providers.prices import Prices
from athlete.schedules.source import ScheduleTools
from athlete.skills import Skills
from athlete.tools import Gate, Registry, Source, Tool
from athlete.voice import Transcriber
from athlete.web import WebTools
from athlete.workspace.paths import make_workspace

if TYPE_CHECKING:
    from athlete.orchestrator.remote.worker import Worker

Work = Literal["none", "terminal", "serve", "worker"]


@dataclass(frozen=True)
class Assembly:
    """`stack` takes it all apart again."""

    home: Home
    settings: Settings
    stack: AsyncExitStack
    bus: Bus

    def desk(self, work: Work, host_tools: Sequence[Tool[Any]]) -> Desk:
        home, settings, stack = self.home, self.settings, self.stack
        catalog = Catalog(home, settings)
        if work != "none":  # a fallback that cannot work is reported now, and not in an outage
            catalog.resolve()
            catalog.fallbacks()
        registry = Registry(
            {
                "builtin": Source(builtin.TOOLS),
                "web": WebTools(settings),
                "board": BoardTools(home, settings),
                "team": TeamTools(home, settings),
                "schedule": ScheduleTools(settings),
                "memory": Memory(settings),
                "skill": Skills(home, skills_off(settings)),
                "mineru": MineruTools(settings),
                "mcp": McpSource(home, settings),
                "host": Source(host_tools),
            }
        )
        if work == "serve":
            stack.enter_context(_only_server(home))
        records = Records.open(home, settings, stack, self.bus)
        ledger, shell, recorder = records.ledger, records.jobs, records.recorder
        ledger.is_patient = work != "none"
        undo = Undo(home, settings, ledger, shell, recorder)
        keeper = Keeper(home, ledger, shell, recorder)
        stack.push_async_callback(keeper.close)
        stack.push_async_callback(registry.close)
        errands = ErrandRunner(ledger, undo.revisit)
        parts = (catalog, registry, undo, errands, keeper)
        desk = Desk(home, settings, ledger, shell, recorder, *parts)
        errands.others.update({name: partial(it, desk) for name, it in commands.ERRANDS.items()})
        return desk

    async def coordinator(self, desk: Desk, work: Work) -> None:
        settings, stack, bus, ledger = self.settings, self.stack, self.bus, desk.ledger
        is_shared, recorder = bool(ledger.processes.machine), desk.undo.recorder
        if is_shared and work != "none":
            await ledger.write(machines.coordinate, takes_over=work == "serve")
        if is_shared and work == "serve":  # a lowered limit holds for what is under way too
            await ledger.write(postings.set_terms, placing.terms(settings))
        if not is_shared or work != "none":  # a listing may come from a machine with no worktrees
            stack.enter_context(bus.listening(desk.keeper.on_event))
        if work == "serve":
            make_workspace(desk.workspace_for(people.OWNER))
            await ledger.write(channels.mark_served, channels.SERVER)
        caller, verifier, merger = self._judging(desk)
        side = Homeside(desk.keeper, merger)
        gate = Gate(settings, self.home, desk.jobs, [desk.undo.prepare, verifier.before_changes])
        stages = Stages(self.home, settings, side)
        agent = Agent(caller, desk.registry, gate, recorder, stages)

        async def run(turn: Turn) -> None:
            if await side.prepare(turn):
                await stages.prepare(turn)
                await agent.run(turn)

        runner = Runner(ledger, bus, desk.jobs, recorder, run)
        duty = Duty(settings, serving=work == "serve")
        orchestrator = Orchestrator(ledger, runner, desk.errands, duty)
        stack.push_async_callback(orchestrator.close)
        stack.enter_context(bus.listening(orchestrator.on_event))
        if work != "none":
            await stack.enter_async_context(retention.enforced(desk, at_exit=work != "serve"))
            hearing = Hearing(ledger, bus, duty, Transcriber(self.home, settings.voice))
            await stack.enter_async_context(hearing.running())
            bus.publish(Changed())
            if is_shared:
                runner.spawn(patrol(ledger, bus))
        if work == "serve":
            await stack.enter_async_context(Timer(ledger, settings).running(bus))

    def worker(self, desk: Desk) -> "Worker":
        from athlete.orchestrator.remote.awayside import Awayside
        from athlete.orchestrator.remote.worker import Worker

        caller, _, merger = self._judging(desk)
        side = Awayside(self.home, self.settings, desk.jobs, merger)
        gate = Gate(self.settings, self.home, desk.jobs, [side.before_changes])
        stages = Stages(self.home, self.settings, side)
        agent = Agent(caller, desk.registry, gate, side, stages)

        async def run(turn: Turn) -> None:
            await side.prepare(turn)
            await stages.prepare(turn)
            await agent.run(turn)

        runner = Runner(desk.ledger, self.bus, desk.jobs, desk.undo.recorder, run)
        self.stack.push_async_callback(runner.close)
        runner.spawn(retention.on_a_worker(desk))
        worker = Worker(desk.ledger, runner, side)
        self.stack.enter_context(self.bus.listening(worker.on_event))
        return worker

    def _judging(self, desk: Desk) -> tuple[ModelCaller, Verifier, Merger]:
        """The caller of models, and those who judge what they say."""
        settings, recorder = self.settings, desk.undo.recorder
        model = ModelClient(self.home, settings)
        self.stack.push_async_callback(model.close)
        prices = Prices(desk.ledger, settings)
        caller = ModelCaller(settings, desk.catalog, model, prices, desk.windows)
        verifier = Verifier(settings, recorder, Reviewer(self.home, caller, recorder))
        return caller, verifier, Merger(settings, desk.keeper, Judge(settings, verifier))


@contextmanager
def _only_server(home: Home) -> Iterator[None]:
    home.create()
    with (home.root / "serve.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise AthleteError(
                tr(
                    "Athlete is already serving from {home}. Stop that one first, or give this one "
                    "its own ATHLETE_HOME.",
                    home=home.root,
                )
            ) from None
        yield

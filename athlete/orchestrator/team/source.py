"""The team's tools: one for the lead, behind an offer, and three for teammates."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal, assert_never

from pydantic import Field

from athlete.config import Home, Settings
from athlete.errors import UsageError
from athlete.ledger import Tx, inbox
from athlete.ledger.sessions import Session
from athlete.ledger.tasks import LONGEST_REPORT
from athlete.messages import Note
from athlete.orchestrator.team import claiming, roster, spawning, talking
from athlete.tools import Context, Governance, Loaded, Offer, Outcome, Params, Source, Tool, tool

GUIDE = """\
A teammate is a named worker that remembers from one task to the next. For a single task, \
delegate is enough. Use `team`:
- spawn: take on `members`. They are idle, and cost nothing, until they have mail or a task.
- mail: send `text` to `name`, or to "all". Mail is limited until the person next writes.
- approve, reject: decide the plan that `name` submitted, with any advice in `text`.
- shutdown: ask `name` to leave. It accepts or declines.
- list: what each is doing, and why.
Teammates change files and run commands only in a task. Give one with delegate, whose `role` is \
a teammate's name, or "team" for whoever is free. Do not poll: reports and mail wake you.\
"""
_TEAM = Offer("teammates", "Named workers that last and mail each other", guards=("team",))
_FOR_TEAMMATES = Governance("read", "medium", after_crash="repeat", roles="teammate")


class Manage(Params):
    action: Literal["spawn", "mail", "approve", "reject", "shutdown", "list"]
    members: list[spawning.Recruit] = Field(default=[])
    name: str = ""
    text: str = Field("", max_length=LONGEST_REPORT)

    def summary(self) -> str:
        return f"{self.action} {', '.join(it.name for it in self.members) or self.name}".strip()


class Letter(Params):
    to: str = Field("lead", description='A teammate, "lead" or "all"')
    text: str = Field("", max_length=LONGEST_REPORT)
    shutdown: Literal["accept", "decline"] | None = Field(None, description="If the lead asked")


class Proposal(Params):
    text: str = Field(max_length=LONGEST_REPORT)


class TeamTools(Source):
    def __init__(self, home: Home, settings: Settings) -> None:
        super().__init__([_leads_tool(home, settings), *_teammates_tools(settings)])

    def offers(self, session: Session) -> Sequence[Offer]:
        return () if session.lead else (_TEAM,)

    async def load(self, offer: Offer, session: Session) -> Loaded:
        return Loaded(GUIDE, hashlib.sha256(GUIDE.encode()).hexdigest())


def _leads_tool(home: Home, settings: Settings) -> Tool[Any]:
    @tool(replace(_FOR_TEAMMATES, roles="lead"))
    async def team(params: Manage, context: Context) -> Outcome:
        """See or manage your teammates."""
        lead, name, text = context.turn.session, params.name, params.text

        def step(tx: Tx) -> Outcome:
            match params.action:
                case "spawn":
                    return spawning.spawn(tx, home, settings, lead, context.turn.id, params.members)
                case "mail":
                    return talking.write(tx, settings, lead, name, text)
                case "approve" | "reject" as verdict:
                    return talking.decide_plan(
                        tx, lead.id, name, text, approve=verdict == "approve"
                    )
                case "shutdown":
                    return talking.ask_shutdown(tx, settings, lead.id, name, text)
                case "list":
                    return Outcome(roster.listing(tx, settings, lead.id) or "No teammates.")
            assert_never(params.action)

        return await _exactly_once(context, step)

    return team


def _teammates_tools(settings: Settings) -> list[Tool[Any]]:
    @tool(_FOR_TEAMMATES)
    async def mail(params: Letter, context: Context) -> Outcome:
        """Write to the lead, a teammate or everyone."""
        me, text = context.turn.session, params.text

        def step(tx: Tx) -> Outcome:
            if params.shutdown:
                return talking.decide_shutdown(tx, me.id, text, accept=params.shutdown == "accept")
            return talking.write(tx, settings, me, params.to, text)

        return await _exactly_once(context, step)

    @tool(_FOR_TEAMMATES)
    async def claim(params: Params, context: Context) -> Outcome:
        """Take the next task that is ready for you."""
        me = context.turn.session.id
        task = await context.turn.commit(lambda tx: claiming.claim(tx, settings, me))
        return Outcome(f"{task} is yours." if task else "None is ready. You are woken for one.")

    @tool(_FOR_TEAMMATES)
    async def plan(params: Proposal, context: Context) -> Outcome:
        """Submit your plan, if told to have one approved. You sleep until it is decided."""
        me = context.turn.session.id
        return await _exactly_once(
            context, lambda tx: talking.submit_plan(tx, settings, me, params.text)
        )

    return [mail, claim, plan]


async def _exactly_once(context: Context, step: Callable[[Tx], Outcome]) -> Outcome:
    """The change is stored with the result. It is weighed again then, as others may have acted."""

    def record(tx: Tx) -> None:
        try:
            change = step(tx).record
        except UsageError as refusal:
            inbox.put(tx, context.turn.session.id, Note(f"That call had no effect. {refusal}"))
        else:
            if change:
                change(tx)

    return replace(await context.turn.ledger.read(step), record=record)

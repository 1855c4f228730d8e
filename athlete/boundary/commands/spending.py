"""Commands about the context and what it costs."""

from athlete.agent import budget, tokens, view
from athlete.agent.calling import ASSUMED_WINDOW
from athlete.boundary.caller import Caller
from athlete.boundary.commands.table import command
from athlete.ledger import inbox, journal, spending
from athlete.ledger.journal import Journal
from athlete.messages import Note, Result
from athlete.providers import prices, windows
from athlete.tools import Toolbox


@command
def compact(caller: Caller, _: str) -> str:
    """Replace this conversation's history by a summary, keeping the originals"""
    if not next(journal.newest_first(caller.tx, caller.session_id), None):
        return "There is nothing to compact yet."
    inbox.put(caller.tx, caller.session_id, Note("The person asked for a compaction.", "compact"))
    return "Compacting."


@command
def usage(caller: Caller, _: str) -> str:
    """Show how full the context is, and the tokens, cost and time used"""
    tx, desk, session = caller.tx, caller.desk, caller.session
    history = Journal()
    history.extend(journal.since(tx, session.id))
    size = tokens.of_prompt(
        view.prompt_for(history, Toolbox(desk.registry, session).specs, session.id)
    )
    model = desk.catalog.resolve(session.model, session.thinking)
    window = (
        desk.windows.get(model.name)
        or windows.from_settings(model, desk.settings)
        or model.server.quirks.window
        or prices.listed_window(tx, model)
    )
    spent = spending.in_session(tx, session.id)
    tool_seconds = sum(it.seconds for it in history.entries if isinstance(it, Result))
    hit_rate = spent.cached_tokens / (spent.input_tokens or 1)
    lines = [
        f"Context: about {size:,} of {window or ASSUMED_WINDOW:,} tokens"
        f" ({size / (window or ASSUMED_WINDOW):.0%}{'' if window else '; the window is assumed'})",
        f"Tokens: {spent.input_tokens:,} in, {spent.output_tokens:,} out, in {spent.calls:,} calls",
        f"Cache hits: {spent.cached_tokens:,} tokens ({hit_rate:.0%})",
        f"Cost: ${spent.usd:.4f}"
        + (", and tokens with no known price" * bool(spent.unpriced_tokens)),
        f"Time: {spent.seconds:.1f} s in the model, {tool_seconds:.1f} s in tools",
    ]
    if caller.is_owner:
        day = budget.today(desk.settings, tx.now)
        usd, counted = budget.caps(
            desk.settings, spending.on_day(tx, day), spending.day_of(tx, day)
        )
        lines.append(f"Today's budget, all sessions: {usd}; {counted}")
    return "\n".join(lines)

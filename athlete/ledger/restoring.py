"""A ledger from a backup knows nothing of what was done since. So it must repeat nothing."""

from pathlib import Path

from sqlalchemy import delete, func, update

from athlete.language import tr
from athlete.ledger import channels, endings, jobs, outbox, schema, turns, worktrees
from athlete.ledger.store import Tx
from athlete.messages import Inbound, Route

_RESTORED_AT = "core:restored_at"


def settle(tx: Tx, old_home: Path, home: Path) -> tuple[int, int]:
    """End all that was under way. Return how many sessions and unsent messages that concerned."""
    busy = turns.busy_sessions(tx)
    for session in busy:
        endings.stop(tx, session)
    for job in jobs.unended(tx):
        jobs.finish_stopping(tx, job.id)
    for worktree in worktrees.listed(tx, everything=False):
        if worktree.status != "removed":  # a backup holds none
            worktrees.become(tx, worktree, "removed")
    for table in (schema.inbox, schema.errands, schema.invitations):
        tx.run(delete(table))
    # Closed later, a span would take in every change since the backup, for /undo to revert.
    spans = schema.spans.c
    tx.run(update(schema.spans).where(spans.after.is_(None)).values(after=spans.before))

    unsent = [it["id"] for it in outbox.unsent(tx) if it["status"] != "dead"]
    for delivery in unsent:
        outbox.bury(tx, delivery, tr("It came from a backup, and may have been sent since."))
    channels.save(tx, channels.SERVER, {_RESTORED_AT: int(tx.now)})

    for column in (schema.journal.c.entry, schema.outbox.c.file) if home != old_home else ():
        moved = func.replace(column, f"{old_home}/", f"{home}/")
        tx.run(update(column.table).values({column: moved}))
    return len(busy), len(unsent)


def turn_away(tx: Tx, route: Route, message: Inbound) -> bool:
    """An old cursor can bring back messages that were acted on. Their sender is told, once."""
    restored_at = channels.load(tx, channels.SERVER, _RESTORED_AT) or 0
    if not message.sent_at < restored_at <= tx.now:  # a clock that was ahead must not mute a chat
        return False
    text = tr(
        "I was restored from a backup. Messages sent before that are not acted on, since they "
        "may have been already. Send again whatever you still need."
    )
    if not (waiting := outbox.head(tx, route)) or waiting.text != text:
        outbox.put(tx, route, "notice", text)
    return True

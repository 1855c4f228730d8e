"""The tables. Times are Unix seconds. A change here needs a revision in `migrations/`."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    literal_column,
    text,
)

REVISION = "0001"

# SQLite's INTEGER has 64 bits already, and only a key of that very type counts up by itself.
Id = BigInteger().with_variant(Integer(), "sqlite")

metadata = MetaData()


def _table(name: str, *parts: Column[Any] | Index) -> Table:
    """A table whose ids only ever grow, because people quote them and readers resume from them."""
    number = Column("id", Id, primary_key=True)
    return Table(name, metadata, number, *parts, sqlite_autoincrement=True)


def _session() -> Column[Any]:
    return Column("session_id", ForeignKey("sessions.id", ondelete="CASCADE"), nullable=False)


def _partial(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    """Its migration needs `postgresql_where` too. Here that would load the whole dialect."""
    return Index(name, *columns, unique=unique, sqlite_where=text(where))


def spelled(value: str) -> ColumnElement[str]:
    """To compare a column with, if a partial index names it. SQLite would plan a statement anew
    each time that the value was bound.
    """
    return literal_column(f"'{value}'")


# Who

people = _table(
    "people",
    Column("session_id", Text),  # the conversation that their chats lead to
    Column("channel", Text),  # with `chat`, where they last wrote
    Column("chat", Text),
    Column("team_mode", Text),  # what /team set
    Column("facts", Integer),  # how many current ones are remembered for them
)

accounts = Table(
    "accounts",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("chat", Text, primary_key=True),
    Column("person_id", ForeignKey("people.id"), nullable=False, index=True),
    Column("admitted", Text),  # "paired", "listed", or null once it is neither
    Column("name", Text, nullable=False),
)

invitations = Table(
    "invitations",
    metadata,
    Column("code_hash", Text, primary_key=True),
    Column("person_id", ForeignKey("people.id")),  # null invites a new guest
    Column("expires_at", Double, nullable=False),
)

# Sessions

sessions = Table(
    "sessions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("person_id", ForeignKey("people.id"), nullable=False),
    Column("name", Text, index=True),
    Column("title", Text, nullable=False),
    Column("lead_id", ForeignKey("sessions.id", ondelete="CASCADE"), index=True),  # of a worker
    Column("workspace", Text, nullable=False),
    Column("permissions", Text),  # null follows the settings
    Column("model", Text),  # likewise, as do `thinking` and `role`
    Column("thinking", Text),
    Column("role", Text),
    Column("terminal", Text),  # the process its person last wrote from; null for a chat
    Column("schedule_id", Integer),  # of a scheduled run, until a person writes to it
    Column("maker", Text),  # the session that set that schedule
    Column("letters", Integer),  # how many its team has sent since its person last wrote
    Column("todos", JSON, nullable=False),
    Column("checks", JSON),  # what its answers are held to, by `run --check` and by `todo`
    Column("loaded", JSON, nullable=False),  # skills and servers: each one's digest and folder
    Column("terms", JSON),  # the coordinator's settings, in a worker that may run elsewhere
    Column("pinned_role", JSON),  # a worker's role, where it must not follow the file
    Column("active_at", Double, nullable=False, index=True),
    Index("sessions_by_person", "person_id", "active_at"),
)

journal = _table(
    "journal",
    _session(),
    Column("entry", Text, nullable=False),
    Column("at", Double, nullable=False),
    Index("journal_by_session", "session_id", "id"),
)

said = _table(  # the journal's spoken words, for search
    "said",
    _session(),
    Column("text", Text, nullable=False),
    Column("is_reply", Boolean, nullable=False),
    Column("at", Double, nullable=False),
    Index("said_by_session", "session_id", "id"),
)
said_terms = Table(
    "said_terms",
    metadata,
    Column("person_id", Integer, primary_key=True),
    Column("term", Text, primary_key=True),
    Column("said_id", ForeignKey("said.id", ondelete="CASCADE"), primary_key=True, index=True),
    sqlite_with_rowid=False,
)

inbox = _table(
    "inbox",
    _session(),
    Column("entry", Text),  # what will join the journal; null for a decision
    Column("request_id", Id),
    Column("channel", Text),  # set while attachments are still to be fetched from it
    Column("downloads", JSON),
    Column("cut_at", Double),  # when it was sent, if it is a paste that the channel cut short
    Column("ready_at", Double, nullable=False),
    Column("is_mail", Boolean),  # from the team, and so kept when a task ends
    Column("speech", JSON(none_as_null=True)),  # the attachments still to be transcribed
    Column("is_silent", Boolean),  # it holds no words, so it waits to go with the next row
    Index("inbox_by_session", "session_id"),
)

started_calls = Table(
    "started_calls",
    metadata,
    Column("session_id", ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    Column("call_id", Text, primary_key=True),
)

remote_tasks = Table(
    "remote_tasks",
    metadata,
    Column("session_id", ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    Column("key", Text, primary_key=True),  # a digest of what was ordered, and from whom
    Column("remote_id", Text, nullable=False),
)

seen_files = Table(
    "seen_files",
    metadata,
    Column("session_id", ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    Column("path", Text, primary_key=True),
    Column("version", Text, nullable=False),
    Column("at", Double, nullable=False),
)

vouched = Table(  # what web_fetch need not ask about, in a lead's session and its workers'
    "vouched",
    metadata,
    Column("session_id", ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    Column("digest", Text, primary_key=True),  # of a link in a web result, or of a domain
)

# Control plane

executions = _table(
    "executions",
    _session(),
    Column("parent_id", Id),
    Column("kind", Text, nullable=False),  # "turn" or "job"
    Column("status", Text, nullable=False, index=True),
    Column("process", Text, nullable=False),
    Column("epoch", Integer, nullable=False),
    Column("restarts", Integer, nullable=False),
    Column("outages", Integer, nullable=False),  # how often in a row no model could be reached
    Column("claim", Text),  # a turn's answer, while it is being checked
    Column("wake_at", Double),  # when a turn that waits is tried again
    Column("call_id", Text),  # the call that waits for this job; null in the background
    Column("command", Text),
    Column("outcome", Text),
    Column("started_at", Double, nullable=False),
    Column("ended_at", Double),
    Index("executions_by_session", "session_id", "kind", "status"),
    _partial(
        "one_open_turn", "session_id", where="kind = 'turn' AND ended_at IS NULL", unique=True
    ),
)

requests = _table(
    "requests",
    _session(),
    Column("person_id", ForeignKey("people.id"), nullable=False),  # whom it is put to
    Column("status", Text, nullable=False, index=True),
    Column("kind", Text, nullable=False),  # "call", "undo", or a cap: "budget" or "steps"
    Column("tool", Text, nullable=False),
    Column("arguments", Text, nullable=False),
    Column("summary", Text, nullable=False),
    Column("terms", Text, nullable=False),  # what else the person is told
    Column("access", JSON, nullable=False),  # what approving it opens
    Column("prefixes", JSON, nullable=False),  # what a grant would cover
    Column("call_id", Text),  # the call that its decision will settle; null if none is open
    Column("asked_at", Double, nullable=False),
    Column("ended_at", Double),
    Index("requests_by_session", "session_id", "call_id"),
)

grants = _table(
    "grants",
    Column("session_id", ForeignKey("sessions.id", ondelete="CASCADE")),  # null for always
    Column("workspace", Text, nullable=False),
    Column("tool", Text, nullable=False),
    Column("prefix", Text, nullable=False),
    Column("access", JSON, nullable=False),
    Column("granted_at", Double, nullable=False),
)

decisions = _table(
    "decisions",
    _session(),
    Column("call_id", Text, nullable=False),
    Column("tool", Text, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("access", JSON, nullable=False),
    Column("at", Double, nullable=False),
    Index("decisions_by_call", "session_id", "call_id", "verdict", unique=True),
)

# The board

tasks = _table(
    "tasks",
    _session(),  # the lead
    Column("turn_id", Id, nullable=False),
    Column("name", Text, nullable=False),
    Column("status", Text, nullable=False, index=True),
    Column("executor", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("model", Text),
    Column("writes", Boolean, nullable=False),
    Column("worktree", Boolean),
    Column("after", JSON, nullable=False),
    Column("brief", Text, nullable=False),
    Column("command", Text),
    Column("check", Text),
    Column("timeout", Integer),
    Column("label", Text),
    Column("run_id", Id),  # of the workflow that it is a stage of
    Column("remote", Boolean),  # it was last started for a worker machine
    Column("request_id", Id),
    Column("worker", Text, index=True),
    Column("message", Text),
    Column("failures", Integer, nullable=False),
    Column("report", Text),
    Column("reason", Text),
    Column("deadline", Double),
    Column("ended_at", Double),
    Index("tasks_by_lead", "session_id", "ended_at"),
)

teammates = Table(
    "teammates",
    metadata,
    Column("session_id", ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    Column("lead_id", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("plan", Text, nullable=False),
    Column("writes", Boolean, nullable=False),
    Column("turn_id", Id, nullable=False),
    Column("request_id", Id),
    Index("teammates_by_name", "lead_id", "name", unique=True),
)

checks = _table(
    "checks",
    _session(),
    Column("task_id", Id, index=True),
    Column("call_id", Text, nullable=False),
    Column("command", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("output", Text, nullable=False),
    Column("files", Text),
    Column("at", Double, nullable=False),
    Column("workspace", Text),  # the lead's, which is what `files` is compared with
    Column("stale", Boolean, nullable=False),
    Index("checks_by_session", "session_id", "call_id"),
    Index("checks_by_files", "workspace", "stale", "files"),
)

receipts = _table(
    "receipts",
    _session(),
    Column("turn_id", Id, nullable=False),
    Column("facts", JSON, nullable=False),
    Column("text", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("last_check", Id),
    Column("final_at", Double),  # null in one that was given while tasks were under way
    Index("receipts_by_session", "session_id"),
)

worktrees = _table(
    "worktrees",
    _session(),  # the worker
    Column("task_id", Id, nullable=False, index=True),
    Column("workspace", Text, nullable=False),
    Column("path", Text, nullable=False),
    Column("branch", Text, nullable=False),
    Column("status", Text, nullable=False, index=True),
    Column("origin", Text, nullable=False),  # these four are trees in the workspace's store
    Column("base", Text, nullable=False),
    Column("tip", Text, nullable=False),
    Column("prior", Text, nullable=False),
    Column("conflicts", JSON, nullable=False),
    Column("rounds", Integer, nullable=False),
    Column("outcome", Text),
    Column("kept", Boolean, nullable=False),
    Column("saved", Text),
    Column("created_at", Double, nullable=False),
    Column("ended_at", Double, index=True),
    Index("worktrees_by_worker", "session_id", unique=True),
)

# Workflows

workflow_runs = _table(
    "workflow_runs",
    _session(),
    Column("name", Text, nullable=False),
    Column("file", Text, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("started_at", Double, nullable=False),
)

artifacts = _table(
    "artifacts",
    Column("run_id", ForeignKey("workflow_runs.id", ondelete="CASCADE"), nullable=False),
    Column("name", Text, nullable=False),
    Column("file", Text, nullable=False),
    Column("role", JSON(none_as_null=True)),
    Column("prompt_sha256", Text),
    Column("skills", JSON, nullable=False),
    Column("inputs", JSON, nullable=False),
    Column("task", JSON, nullable=False),
    Column("due", Boolean, nullable=False),
    Index("artifacts_by_name", "run_id", "name", unique=True),
)


def _artifact() -> Column[Any]:
    return Column("artifact_id", ForeignKey("artifacts.id", ondelete="CASCADE"), nullable=False)


attempts = Table(
    "attempts",
    metadata,
    Column("task_id", ForeignKey("tasks.id", ondelete="CASCADE"), primary_key=True),
    _artifact(),
    Column("inputs", JSON, nullable=False),
    Column("reports", JSON, nullable=False),
    Column("draft", LargeBinary),
    Column("draft_sha256", Text),
    Index("attempts_by_artifact", "artifact_id"),
)

revisions = _table(
    "revisions",
    _artifact(),
    Column("number", Integer, nullable=False),
    Column("status", Text, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("author", Text, nullable=False),
    Column("task_id", Id, index=True, unique=True),
    Column("after_task", Id),
    Column("inputs", JSON, nullable=False),
    Column("request_id", Id),
    Column("made_at", Double, nullable=False),
    Column("ended_at", Double),
    Column("content", LargeBinary, nullable=False),  # last, so SQLite reads the rest without it
    Index("revisions_by_number", "artifact_id", "number", unique=True),
)

comments = _table(
    "comments",
    Column("revision_id", ForeignKey("revisions.id", ondelete="CASCADE"), nullable=False),
    Column("author", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("at", Double, nullable=False),
    Index("comments_by_revision", "revision_id"),
)

# Schedules

schedules = _table(
    "schedules",
    Column("person_id", ForeignKey("people.id"), nullable=False),
    Column("origin", Text, nullable=False),  # the session that set it, which it may outlast
    Column("call_id", Text, nullable=False),
    Column("status", Text, nullable=False, index=True),
    Column("kind", Text, nullable=False),  # "prompt" or "reminder"
    Column("text", Text, nullable=False),
    Column("cron", Text),  # null for a one-off
    Column("zone", Text, nullable=False),
    Column("workspace", Text, nullable=False),
    Column("permissions", Text),  # what its session had chosen when it was set,
    Column("configured", Text, nullable=False),  # and what the settings said
    Column("next_run", Double, nullable=False),
    Column("planned_at", Double, nullable=False),  # what the clock said when that was worked out
    Column("last_run", Double),  # when the latest firing was due
    Column("run", Text),  # that firing's session
    Column("failures", Integer, nullable=False),  # in a row
    Column("warned", Boolean, nullable=False),  # that the latest run holds up the next
    Column("reason", Text),  # why Athlete paused it
    Column("ended_at", Double),
)

# Machines. These stay empty on SQLite.

processes = Table(
    "processes",
    metadata,
    Column("id", Text, primary_key=True),
    Column("machine", Text, nullable=False),
    Column("labels", JSON),  # what it takes, if it is a worker
    Column("slots", Integer),
    Column("patience", Double, nullable=False),  # how long it may be silent
    Column("beat_at", Double, nullable=False),  # by the database's clock
    Column("commits", BigInteger, nullable=False),  # to tell whether one in doubt was made
    Column("ended", Boolean, nullable=False),
)

postings = Table(
    "postings",
    metadata,
    Column("session_id", ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    Column("label", Text, nullable=False),
    Column("machine", Text),
    Column("away", Boolean, nullable=False),
    Column("parcel_id", Id),
    Column("landed", Boolean, nullable=False),
    Column("dirty", Boolean, nullable=False),
    Column("stays", Text, nullable=False),
)

parcels = _table(
    "parcels",
    Column("session_id", ForeignKey("sessions.id", ondelete="CASCADE"), index=True),
    Column("workspace", Text, nullable=False, index=True),
    Column("parent_id", Id),
    Column("family", Text, nullable=False),
    Column("snapshot", Text),
    Column("tree", Text, nullable=False),
    Column("commit", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("sha256", Text),
    Column("made_at", Double, nullable=False),
)

parcel_parts = _table(
    "parcel_parts",
    Column("parcel_id", ForeignKey("parcels.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("data", LargeBinary, nullable=False),
)

# Undo

spans = _table(
    "spans",
    _session(),
    Column("workspace", Text, nullable=False, index=True),
    Column("turn_id", Id, nullable=False, index=True),
    Column("process", Text, nullable=False),
    Column("before", Text),  # a git tree; null if no snapshot could be taken
    Column("after", Text),  # null while changes may be under way
    Column("skipped", JSON, nullable=False),  # files too large for `before`, or unreadable
    Column("undone", Boolean, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("ended_at", Double),
    Column("reverted_at", Double),  # when it was last undone or brought back
    Column("account", Text, nullable=False),  # how it stands with its lead's receipts
    Index("spans_by_session", "session_id"),
)

errands = _table(
    "errands",
    _session(),
    Column("action", Text, nullable=False),  # the command
    Column("argument", Text, nullable=False),
    Column("turn_id", Id),  # set once it is settled which turn to revert
    Column("process", Text, nullable=False),
    Column("direct", Boolean, nullable=False),  # its result goes to a caller, not to the outbox
)

# Memory

facts = _table(
    "facts",
    Column("person_id", ForeignKey("people.id", ondelete="CASCADE"), nullable=False),
    Column("text", Text, nullable=False),
    Column("digest", Text, nullable=False),  # of its words
    Column("status", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("origin", Text, nullable=False),
    Column("session_id", Text, index=True),  # no foreign key: a fact outlasts its conversation
    Column("workspace", Text),
    Column("always", Boolean, nullable=False),
    Column("files", JSON, nullable=False),
    Column("replaces", Integer),
    Column("successor", Integer),
    Column("at", Double, nullable=False),
    Index("facts_by_digest", "digest", "person_id"),
    Index("facts_by_successor", "successor", "person_id"),
    Index("facts_by_status", "person_id", "status", "always"),
)

fact_terms = Table(
    "fact_terms",
    metadata,
    Column("person_id", Integer, primary_key=True),
    Column("term", Text, primary_key=True),
    Column("fact_id", ForeignKey("facts.id", ondelete="CASCADE"), primary_key=True, index=True),
    Column("length", Integer, nullable=False),  # the fact's, in words
    sqlite_with_rowid=False,
)

term_counts = Table(
    "term_counts",
    metadata,
    Column("person_id", ForeignKey("people.id", ondelete="CASCADE"), primary_key=True),
    Column("term", Text, primary_key=True),
    Column("facts", Integer, nullable=False),
    sqlite_with_rowid=False,
)

showings = _table(  # where the model was told a fact
    "showings",
    _session(),
    Column("fact_id", Integer, nullable=False, index=True),
    Column("position", Integer, nullable=False),  # in the journal
    Column("said_id", Integer, nullable=False),  # the message that it was answering
    Index("showings_by_session", "session_id", "position"),
)

# Spending

usage = Table(
    "usage",
    metadata,
    Column("day", Text, primary_key=True),  # in the owner's zone, as 2027-01-31
    Column("session_id", Text, primary_key=True),  # no foreign key: deleting it refunds nothing
    Column("model", Text, primary_key=True),
    Column("calls", Integer, nullable=False),
    Column("input_tokens", BigInteger, nullable=False),
    Column("output_tokens", BigInteger, nullable=False),
    Column("cached_tokens", BigInteger, nullable=False),
    Column("unpriced_tokens", BigInteger, nullable=False),  # on remote models with no price
    Column("usd", Double, nullable=False),
    Column("seconds", Double, nullable=False),
    Index("usage_by_session", "session_id"),
)

budget_days = Table(
    "budget_days",
    metadata,
    Column("day", Text, primary_key=True),
    Column("usd", Double, nullable=False),  # the sums of its rows in `usage`
    Column("tokens", BigInteger, nullable=False),
    Column("unpriced_tokens", BigInteger, nullable=False),
    Column("extra_usd", Double, nullable=False),  # what the owner added to the caps
    Column("extra_tokens", BigInteger, nullable=False),
    Column("warned", Text, nullable=False),
)

prices = Table(
    "prices",
    metadata,
    Column("model", Text, primary_key=True),
    Column("facts", JSON, nullable=False),
    Column("found_at", Double, nullable=False),
)

# Channels

outbox = _table(
    "outbox",
    Column("key", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("chat", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("file", Text),
    Column("request_id", Id, index=True),
    Column("session_id", Text),  # whose words these are, so that they are deleted with it
    Column("schedule_id", Integer),  # that sent it, until the person's conversation has been told
    Column("parts_sent", Integer, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due_at", Double, nullable=False),
    Column("error", Text),
    Column("queued_at", Double, nullable=False),
    Column("ended_at", Double),
    Index("outbox_by_chat", "status", "channel", "chat"),
    Index("outbox_by_session", "session_id", "queued_at"),  # these two are for timelines
    Index("outbox_by_time", "chat", "queued_at"),
    _partial("outbox_untold", "channel", "chat", where="schedule_id IS NOT NULL"),
)

channel_state = Table(
    "channel_state",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)

channel_messages = Table(
    "channel_messages",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("chat", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("text", Text, nullable=False),
    Column("heard_at", Double),  # null for what Athlete sent
    Column("stored_at", Double, nullable=False),
    Column("session_id", Text),  # as in the outbox
    # It begins unlike the key, or SQLite would take it for a stretch of that.
    Index("messages_by_time", "chat", "channel", "heard_at"),
)

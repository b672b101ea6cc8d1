"""The tables of recordings. Every row goes when its session does: forgotten, or too old."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    LargeBinary,
    SmallInteger,
    Table,
    select,
)

from streams.history.tables import Id, metadata, sessions

stroke_logs = Table(  # One for each summary of a judged session of touches.
    "stroke_logs",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("session_id", Id, ForeignKey("sessions.id", ondelete="CASCADE"), nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("last", BigInteger, nullable=False),
    Column("events", BigInteger, nullable=False),
    Column("log", LargeBinary, nullable=False),
    Column("arrivals", LargeBinary),  # NULL or empty if an earlier release wrote the summary.
    Index("stroke_logs_by_session", "session_id"),
    Index("stroke_logs_by_time", "time"),
)

unmatched_logs = Table(  # The queue of logs that have not been looked up and indexed yet.
    "unmatched_logs",
    metadata,
    Column("id", Id, ForeignKey("stroke_logs.id", ondelete="CASCADE"), primary_key=True),
)

fingerprints = Table(
    "fingerprints",
    metadata,
    Column("key", BigInteger, primary_key=True, autoincrement=False),
    Column("log_id", Id, ForeignKey("stroke_logs.id", ondelete="CASCADE"), primary_key=True),
    Column("start", SmallInteger, nullable=False),
    Index("fingerprints_by_log", "log_id"),
    sqlite_with_rowid=False,
)

linked_sessions = Table(  # The sessions that share a recording with another.
    "linked_sessions",
    metadata,
    Column("id", Id, ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    Column("farm", BigInteger, nullable=False),
    Column("log_id", BigInteger, nullable=False),  # The log that holds the shared passage.
    Column("copied", Boolean, nullable=False),  # Whether an earlier session holds it too.
    Column("original_id", BigInteger),  # That session, which this one's alert names.
    Index("linked_sessions_by_farm", "farm", "copied"),
    Index("linked_sessions_by_original", "original_id"),
)

held_alerts = Table(  # Alerts of open sessions, whose workers may yet find a loop in them.
    "held_alerts",
    metadata,
    Column("id", Id, ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    Column("due_events", BigInteger, nullable=False),
    Column("alert", LargeBinary, nullable=False),
)

DUE_ALERTS = (
    select(held_alerts.c.alert, sessions)
    .join(sessions)
    .where(sessions.c.ended | (sessions.c.events >= held_alerts.c.due_events))
    .order_by(held_alerts.c.id)
    .limit(200)
)

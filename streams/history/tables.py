"""The history's tables. A change here needs a revision in `migrations/versions`.

Times are milliseconds since the epoch. An `owner` is a player's hash, by which erasure finds rows.
"""

import re

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    and_,
    exists,
    false,
)

from streams.messages import Alert

_ESCAPE = "\ufdd0"
"""One of the code points that Unicode keeps for a program's internal use."""
_ESCAPED = re.compile(f"{_ESCAPE}([01])")


class Name(TypeDecorator[str]):
    """Any text from outside. PostgreSQL cannot store NUL, which JSON can carry."""

    impl, cache_ok = Text, True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        if value is None or (value.isascii() and "\0" not in value):
            return value
        value = value.encode(errors="backslashreplace").decode()
        return value.replace(_ESCAPE, f"{_ESCAPE}1").replace("\0", f"{_ESCAPE}0")

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        if value is None or _ESCAPE not in value:
            return value
        return _ESCAPED.sub(lambda found: _ESCAPE if found[1] == "1" else "\0", value)


Id = BigInteger().with_variant(Integer(), "sqlite")
"""A primary key of 64 bits. Only one that is declared INTEGER is SQLite's own row id."""

metadata = MetaData()

deployment = Table(
    "deployment",
    metadata,
    Column("id", Text, primary_key=True),  # Random. It names the indexers' consumer group.
    Column("source", Text),  # The cluster and the prefix whose history this is.
    Column("next_id", BigInteger, nullable=False),  # See `take_ids`.
    Column("history_days", Double, nullable=False),
    Column("alert_days", Double, nullable=False),
)

offsets = Table(
    "offsets",
    metadata,
    Column("topic_id", Text, primary_key=True),  # It changes when a topic is made anew.
    Column("partition", Integer, primary_key=True),
    Column("next", BigInteger, nullable=False),
    Column("current_at", BigInteger, nullable=False),  # When it was last read to its end.
)

sessions = Table(
    "sessions",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("lane", Text, nullable=False),
    Column("session", Name, nullable=False),
    Column("key", LargeBinary, nullable=False),
    Column("partition", BigInteger, nullable=False),
    Column("first", BigInteger, nullable=False),
    Column("opened", BigInteger, nullable=False),
    Column("last", BigInteger, nullable=False),
    Column("started", BigInteger, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("player", Name),
    Column("owner", Text),
    Column("segment", Name),
    Column("device", Name),
    Column("ended", Boolean, nullable=False),
    Column("points", BigInteger, nullable=False),
    Column("events", BigInteger, nullable=False),
    Column("unjudged", Name),
    Column("model", Name, nullable=False),
    Column("reference_version", BigInteger, nullable=False),
    Column("pattern", Name),
    Column("pattern_version", BigInteger),
    Column("score", Double),
    Column("threshold", Double),
    Column("surprise", Double),
    Column("alerted", Name, nullable=False),  # One label a line.
    Index("sessions_by_session", "session"),
    Index("sessions_by_owner", "owner", "time"),
    Index("sessions_by_time", "time"),
)

summaries = Table(  # A long session has many. Searches read all of this table, so it is narrow.
    "summaries",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("session_id", Id, ForeignKey("sessions.id", ondelete="CASCADE"), nullable=False),
    Column("lane", Text, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("last", BigInteger, nullable=False),
    Column("events", BigInteger, nullable=False),
    Column("model", Name, nullable=False),
    Column("embedding", LargeBinary, nullable=False),
    Index("summaries_by_session", "session_id"),
    Index("summaries_by_time", "time"),
)

excerpts = Table(
    "excerpts",
    metadata,
    Column("id", Id, ForeignKey("summaries.id", ondelete="CASCADE"), primary_key=True),
    Column("excerpt", LargeBinary, nullable=False),
)

alerts = Table(
    "alerts",
    metadata,
    Column("number", Id, primary_key=True, autoincrement=False),
    Column("id", Name, nullable=False),
    Column("lane", Text, nullable=False),
    Column("session", Name, nullable=False),
    Column("player", Name),
    Column("owner", Text),
    Column("segment", Name),
    Column("pattern", Name, nullable=False),
    Column("pattern_version", BigInteger, nullable=False),
    Column("reference_version", BigInteger, nullable=False),
    Column("model", Name, nullable=False),
    Column("score", Double, nullable=False),
    Column("threshold", Double, nullable=False),
    Column("events", BigInteger, nullable=False),
    Column("partition", BigInteger, nullable=False),
    Column("offset", BigInteger, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("shadow", Text),
    Column("retracted", BigInteger),  # When, or NULL while it stands.
    Column("cleared", Boolean, nullable=False, server_default=false()),  # By a reviewer.
    Column("reinstated", BigInteger, nullable=False, server_default="0"),
    Index("alerts_by_id", "id", unique=True),
    Index("alerts_by_session", "session"),
    Index("alerts_by_owner", "owner", "time"),
    Index("alerts_by_pattern", "pattern", "time"),
    Index("alerts_by_time", "time"),
)

evidence = Table(  # Whole messages, as compressed JSON.
    "evidence",
    metadata,
    Column("number", Id, ForeignKey("alerts.number", ondelete="CASCADE"), primary_key=True),
    Column("alert", LargeBinary, nullable=False),
    Column("retraction", LargeBinary),
)

erasures = Table(  # The players, and the sessions that name none, that have been forgotten.
    "erasures",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("time", BigInteger, nullable=False),
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("topic", Text, nullable=False),
    Column("key", LargeBinary),
    Column("value", LargeBinary),
    Column("owner", Text),
    Column("time", BigInteger, nullable=False),
)

raised = Table(  # The ids of alerts that went through the outbox.
    "raised",
    metadata,
    Column("id", Text, primary_key=True),
    Column("time", BigInteger, nullable=False),
    Index("raised_by_time", "time"),
)

ALERT_OF_SESSION = and_(
    alerts.c.session == sessions.c.session,
    alerts.c.lane == sessions.c.lane,
    alerts.c.offset >= sessions.c.opened,
    (alerts.c.offset <= sessions.c.last) | ~sessions.c.ended,
)
"""Joins the two. They come by separate topics, in any order, so there is no foreign key."""

ALERT_FIELDS = [column.name for column in alerts.c if column.name in Alert.__struct_fields__]

LIVE = alerts.c.shadow.is_(None) & alerts.c.retracted.is_(None)
"""The alerts that accuse their players."""

_beside = alerts.alias("beside")
AWAITS_REVIEW = and_(
    alerts.c.shadow == "drift",
    alerts.c.retracted.is_(None),
    ~exists().where(
        _beside.c.session == alerts.c.session,
        _beside.c.lane == alerts.c.lane,
        _beside.c.retracted.is_(None),
        _beside.c.shadow.is_(None) | (_beside.c.shadow == "exempt"),
    ),
)
"""The alerts that drift holds back, in sessions that are neither accused nor exempt by now."""

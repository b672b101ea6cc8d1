"""The first tables: sessions, their summaries, alerts, and what the indexer keeps for itself."""

import secrets

from alembic import op
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Text,
)

revision, down_revision = "history_1", None

_ID = BigInteger().with_variant(Integer(), "sqlite")


def upgrade() -> None:
    deployment = op.create_table(
        "deployment",
        Column("id", Text, primary_key=True),
        Column("source", Text),
        Column("next_id", BigInteger, nullable=False),
        Column("history_days", Double, nullable=False),
        Column("alert_days", Double, nullable=False),
    )
    op.create_table(
        "offsets",
        Column("topic_id", Text, primary_key=True),
        Column("partition", Integer, primary_key=True),
        Column("next", BigInteger, nullable=False),
        Column("current_at", BigInteger, nullable=False),
    )
    op.create_table(
        "sessions",
        Column("id", _ID, primary_key=True, autoincrement=False),
        Column("lane", Text, nullable=False),
        Column("session", Text, nullable=False),
        Column("key", LargeBinary, nullable=False),
        Column("partition", BigInteger, nullable=False),
        Column("first", BigInteger, nullable=False),
        Column("opened", BigInteger, nullable=False),
        Column("last", BigInteger, nullable=False),
        Column("started", BigInteger, nullable=False),
        Column("time", BigInteger, nullable=False),
        Column("player", Text),
        Column("owner", Text),
        Column("segment", Text),
        Column("device", Text),
        Column("ended", Boolean, nullable=False),
        Column("points", BigInteger, nullable=False),
        Column("events", BigInteger, nullable=False),
        Column("unjudged", Text),
        Column("model", Text, nullable=False),
        Column("reference_version", BigInteger, nullable=False),
        Column("pattern", Text),
        Column("pattern_version", BigInteger),
        Column("score", Double),
        Column("threshold", Double),
        Column("surprise", Double),
        Column("alerted", Text, nullable=False),
        Index("sessions_by_owner", "owner", "time"),
        Index("sessions_by_session", "session"),
        Index("sessions_by_time", "time"),
    )
    op.create_table(
        "summaries",
        Column("id", _ID, primary_key=True, autoincrement=False),
        Column("session_id", _ID, ForeignKey("sessions.id", ondelete="CASCADE"), nullable=False),
        Column("lane", Text, nullable=False),
        Column("time", BigInteger, nullable=False),
        Column("last", BigInteger, nullable=False),
        Column("events", BigInteger, nullable=False),
        Column("model", Text, nullable=False),
        Column("embedding", LargeBinary, nullable=False),
        Index("summaries_by_session", "session_id"),
        Index("summaries_by_time", "time"),
    )
    op.create_table(
        "excerpts",
        Column("id", _ID, ForeignKey("summaries.id", ondelete="CASCADE"), primary_key=True),
        Column("excerpt", LargeBinary, nullable=False),
    )
    op.create_table(
        "alerts",
        Column("number", _ID, primary_key=True, autoincrement=False),
        Column("id", Text, nullable=False),
        Column("lane", Text, nullable=False),
        Column("session", Text, nullable=False),
        Column("player", Text),
        Column("owner", Text),
        Column("segment", Text),
        Column("pattern", Text, nullable=False),
        Column("pattern_version", BigInteger, nullable=False),
        Column("reference_version", BigInteger, nullable=False),
        Column("model", Text, nullable=False),
        Column("score", Double, nullable=False),
        Column("threshold", Double, nullable=False),
        Column("events", BigInteger, nullable=False),
        Column("partition", BigInteger, nullable=False),
        Column("offset", BigInteger, nullable=False),
        Column("time", BigInteger, nullable=False),
        Column("shadow", Text),
        Column("retracted", BigInteger),
        Index("alerts_by_id", "id", unique=True),
        Index("alerts_by_owner", "owner", "time"),
        Index("alerts_by_pattern", "pattern", "time"),
        Index("alerts_by_session", "session"),
        Index("alerts_by_time", "time"),
    )
    op.create_table(
        "evidence",
        Column("number", _ID, ForeignKey("alerts.number", ondelete="CASCADE"), primary_key=True),
        Column("alert", LargeBinary, nullable=False),
        Column("retraction", LargeBinary),
    )
    op.create_table(
        "erasures",
        Column("owner", Text, primary_key=True),
        Column("time", BigInteger, nullable=False),
    )
    op.create_table(
        "outbox",
        Column("id", _ID, primary_key=True, autoincrement=False),
        Column("topic", Text, nullable=False),
        Column("key", LargeBinary),
        Column("value", LargeBinary),
        Column("owner", Text),
        Column("time", BigInteger, nullable=False),
        Column("tried_from", Text),
    )
    op.create_table(
        "raised",
        Column("id", Text, primary_key=True),
        Column("time", BigInteger, nullable=False),
        Index("raised_by_time", "time"),
    )
    first = {"id": secrets.token_hex(6), "next_id": 1, "history_days": 30, "alert_days": 90}
    op.bulk_insert(deployment, [first])

"""The index of recordings, and the sessions that it links."""

import sqlalchemy as sa
from alembic import op

revision = "farms_1"
down_revision = "history_1"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "stroke_logs",
        sa.Column("id", _ID, primary_key=True, autoincrement=False),
        sa.Column("session_id", _ID, _owned_by("sessions"), nullable=False),
        *(sa.Column(n, sa.BigInteger, nullable=False) for n in ("since", "time", "last", "events")),
        sa.Column("log", sa.LargeBinary, nullable=False),
        sa.Index("stroke_logs_by_session", "session_id"),
        sa.Index("stroke_logs_by_time", "time"),
    )
    op.create_table(
        "unmatched_logs", sa.Column("id", _ID, _owned_by("stroke_logs"), primary_key=True)
    )
    op.create_table(
        "fingerprints",
        sa.Column("key", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("log_id", _ID, _owned_by("stroke_logs"), primary_key=True),
        sa.Column("start", sa.SmallInteger, nullable=False),
        sa.Index("fingerprints_by_log", "log_id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "linked_sessions",
        sa.Column("id", _ID, _owned_by("sessions"), primary_key=True),
        sa.Column("farm", sa.BigInteger, nullable=False),
        sa.Column("log_id", sa.BigInteger, nullable=False),
        sa.Column("copied", sa.Boolean, nullable=False),
        sa.Column("original_id", sa.BigInteger),
        sa.Index("linked_sessions_by_farm", "farm", "copied"),
        sa.Index("linked_sessions_by_original", "original_id"),
    )
    op.create_table(
        "held_alerts",
        sa.Column("id", _ID, _owned_by("sessions"), primary_key=True),
        sa.Column("due_events", sa.BigInteger, nullable=False),
        sa.Column("alert", sa.LargeBinary, nullable=False),
    )


def _owned_by(table: str) -> sa.ForeignKey:
    return sa.ForeignKey(f"{table}.id", ondelete="CASCADE")

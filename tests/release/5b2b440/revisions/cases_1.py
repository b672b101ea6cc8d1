"""Cases, their changes and verdicts, the overview's counts, and the webhooks' backlog."""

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

revision, down_revision = "cases_1", "history_1"

_ID = BigInteger().with_variant(Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "cases",
        Column("id", Text, primary_key=True),
        Column("kind", Text, nullable=False),
        Column("name", Text, nullable=False),
        Column("folded", Text, nullable=False),
        Column("owner", Text),
        Column("state", Text, nullable=False),
        Column("assignee", Text),
        Column("revision", BigInteger, nullable=False),
        Column("settled", BigInteger, nullable=False),
        Column("opened", BigInteger, nullable=False),
        Column("changed", BigInteger, nullable=False),
        Column("verdict", Text),
        Column("decided", BigInteger, nullable=False),
        Column("decided_strength", Double, nullable=False),
        Column("strength", Double, nullable=False),
        Column("patterns", Text, nullable=False),
        Column("figures", LargeBinary, nullable=False),
        Column("published", LargeBinary, nullable=False),
        Index(
            "cases_by_change", "changed", "id", "state", "kind", "strength", "assignee", "patterns"
        ),
        Index("cases_by_name", "folded"),
        Index("cases_by_owner", "owner"),
        Index("cases_by_strength", "state", "strength", "id", "assignee", "patterns"),
    )
    op.create_table(
        "case_changes",
        Column("number", _ID, primary_key=True, autoincrement=False),
        Column("id", Text, nullable=False),
        Column("case_id", Text, ForeignKey("cases.id", ondelete="CASCADE"), nullable=False),
        Column("body", LargeBinary, nullable=False),
        Index("case_changes_by_case", "case_id", "number"),
        Index("case_changes_by_id", "id", unique=True),
    )
    op.create_table(
        "case_alerts",
        Column("case_id", Text, ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True),
        Column("alert", Text, primary_key=True),
    )
    op.create_table(
        "case_verdicts",
        Column("case_id", Text, ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True),
        Column("lane", Text, primary_key=True),
        Column("pattern", Text, primary_key=True),
        Column("version", BigInteger, primary_key=True),
        Column("confirmed", Boolean, nullable=False),
    )
    op.create_table(
        "case_position",
        Column("next", BigInteger, primary_key=True, autoincrement=False),
    )
    op.create_table(
        "case_pending",
        Column("number", _ID, primary_key=True, autoincrement=False),
        Column("kind", Text, nullable=False),
        Column("name", Text, nullable=False),
    )
    op.create_table(
        "joined_sessions",
        Column("last", _ID, ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
        Column("owner", Text, nullable=False),
        Column("sessions", Integer, nullable=False),
        Column("pattern", Text),
        Column("pattern_version", BigInteger),
        Column("reference_version", BigInteger, nullable=False),
        Column("surprise", Double),
        Column("reasons", Text, nullable=False),
        Index("joined_sessions_by_owner", "owner", "last"),
    )
    op.create_table(
        "activity",
        Column("span", BigInteger, primary_key=True),
        Column("start", BigInteger, primary_key=True),
        Column("measure", Text, primary_key=True),
        Column("count", BigInteger, nullable=False),
    )
    op.create_table(
        "webhooks",
        Column("name", Text, primary_key=True),
        Column("actions", Text, nullable=False),
        Column("since", BigInteger, nullable=False),
        Column("delivered", BigInteger, nullable=False),
        Column("paused_until", BigInteger, nullable=False),
        Column("disabled", Boolean, nullable=False),
    )
    op.create_table(
        "webhook_deliveries",
        Column(
            "change", _ID, ForeignKey("case_changes.number", ondelete="CASCADE"), primary_key=True
        ),
        Column("webhook", Text, ForeignKey("webhooks.name", ondelete="CASCADE"), primary_key=True),
        Column("case_id", Text, nullable=False),
        Column("time", BigInteger, nullable=False),
        Column("due", BigInteger, nullable=False),
        Column("attempts", Integer, nullable=False),
        Column("error", Text),
        Index("webhook_deliveries_by_case", "case_id", "webhook", "change"),
        Index("webhook_deliveries_by_due", "webhook", "due", "change"),
    )
    op.create_index(
        "alerts_by_segment",
        "alerts",
        ["segment", "time", "number", "shadow", "retracted", "lane", "pattern"],
    )
    op.create_index(
        "alerts_listed", "alerts", ["time", "number", "shadow", "retracted", "lane", "pattern"]
    )

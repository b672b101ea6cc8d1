"""The tables of cases. A change here needs a revision in `streams/history/migrations/versions`.

The cases topic is the record of what was decided. These tables follow it, and can be made anew.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    false,
)

from streams.history.tables import Id, Name, alerts, metadata


def _of_case(primary_key: bool = False) -> Column[str]:
    parent = ForeignKey("cases.id", ondelete="CASCADE")
    return Column("case_id", Text, parent, nullable=False, primary_key=primary_key)


cases = Table(
    "cases",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("name", Name, nullable=False),
    Column("folded", Name, nullable=False),  # The name as a search compares it.
    Column("owner", Text),
    Column("state", Text, nullable=False),
    Column("assignee", Name),
    Column("revision", BigInteger, nullable=False),
    Column("settled", BigInteger, nullable=False),  # The last revision that was not just evidence.
    Column("opened", BigInteger, nullable=False),
    Column("changed", BigInteger, nullable=False),
    Column("verdict", Text),  # The last decision, which outlasts a reopening.
    Column("decided", BigInteger, nullable=False),
    Column("decided_strength", Double, nullable=False),
    Column("undone", Boolean, nullable=False, server_default=false()),  # A reviewer reopened it.
    Column("strength", Double, nullable=False),
    Column("patterns", Name, nullable=False),  # Each between line breaks.
    Column("figures", LargeBinary, nullable=False),  # JSON, as they are now.
    Column("published", LargeBinary, nullable=False),  # JSON, as the last change gave them.
    Index("cases_by_strength", "state", "strength", "id", "assignee", "patterns"),
    Index("cases_by_change", "changed", "id", "state", "kind", "strength", "assignee", "patterns"),
    Index("cases_by_decision", "state", "decided", "kind"),
    Index("cases_by_name", "folded"),
    Index("cases_by_owner", "owner"),
)

changes = Table(
    "case_changes",
    metadata,
    Column("number", Id, primary_key=True, autoincrement=False),
    Column("id", Name, nullable=False),
    _of_case(),
    Column("body", LargeBinary, nullable=False),
    Index("case_changes_by_id", "id", unique=True),
    Index("case_changes_by_case", "case_id", "number"),
)

decided_alerts = Table(
    "case_alerts",
    metadata,
    _of_case(primary_key=True),
    Column("alert", Name, primary_key=True),
)

verdicts = Table(  # The versions of patterns that each case's last decision covers.
    "case_verdicts",
    metadata,
    _of_case(primary_key=True),
    Column("lane", Text, primary_key=True),
    Column("pattern", Name, primary_key=True),
    Column("version", BigInteger, primary_key=True),
)

position = Table(  # How far the cases topic has been read. It has at most one row.
    "case_position",
    metadata,
    Column("next", BigInteger, primary_key=True, autoincrement=False),
)

pending = Table(  # Subjects with new evidence, to be assessed.
    "case_pending",
    metadata,
    Column("number", Id, primary_key=True, autoincrement=False),
    Column("kind", Text, nullable=False),
    Column("name", Name, nullable=False),
)

joined = Table(  # Sessions that were too short to judge alone, judged together.
    "joined_sessions",
    metadata,
    Column("last", Id, ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    Column("owner", Text, nullable=False),
    Column("sessions", Integer, nullable=False),
    Column("pattern", Name),
    Column("pattern_version", BigInteger),
    Column("reference_version", BigInteger, nullable=False),
    Column("surprise", Double),
    Column("reasons", Name, nullable=False),  # One a line.
    Index("joined_sessions_by_owner", "owner", "last"),
)

counts = Table(  # What the overview draws, by the minute and by the hour.
    "activity",
    metadata,
    Column("span", BigInteger, primary_key=True),
    Column("start", BigInteger, primary_key=True),
    Column("measure", Name, primary_key=True),
    Column("count", BigInteger, nullable=False),
)

webhooks = Table(
    "webhooks",
    metadata,
    Column("name", Text, primary_key=True),
    Column("actions", Text, nullable=False),
    Column("since", BigInteger, nullable=False),
    Column("delivered", BigInteger, nullable=False, default=0),
    Column("paused_until", BigInteger, nullable=False, default=0),
    Column("disabled", Boolean, nullable=False, default=False),
    Column("changes_read", BigInteger, nullable=False, server_default="0"),  # The next offsets.
    Column("receipts_read", BigInteger, nullable=False, server_default="0"),
)

deliveries = Table(
    "webhook_deliveries",
    metadata,
    Column("change", Id, primary_key=True),  # It grows in the order of the topic.
    Column("webhook", Text, ForeignKey("webhooks.name", ondelete="CASCADE"), primary_key=True),
    Column("change_id", Name, nullable=False),
    Column("case_id", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("due", BigInteger, nullable=False),
    Column("attempts", Integer, nullable=False, default=0),
    Column("error", Text),
    Index("webhook_deliveries_by_due", "webhook", "due", "change"),
    Index("webhook_deliveries_by_id", "change_id"),
    Index("webhook_deliveries_by_case", "case_id", "webhook", "change"),
)

# The console's lists of alerts. Each holds every filter's column, so a page reads no other row.
_FILTERS = alerts.c["time", "number", "shadow", "retracted", "lane", "pattern"]
Index("alerts_listed", *_FILTERS)
Index("alerts_by_segment", alerts.c.segment, *_FILTERS)

"""Alerts that can be reinstated, cases that count as they stand, and webhooks with receipts."""

import json
import zlib

import sqlalchemy as sa
from alembic import op

revision = "standing_1"
down_revision = ("cases_1", "farms_1")

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_WAITING = """
SELECT d.*, c.id AS change_id, c.body, coalesce(k.owner, 'session/' || k.id) AS owner
FROM webhook_deliveries d
JOIN case_changes c ON c.number = d.change JOIN cases k ON k.id = c.case_id
"""


def upgrade() -> None:
    for table, name in (("alerts", "cleared"), ("cases", "undone")):
        op.add_column(table, sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column(
        "alerts", sa.Column("reinstated", sa.BigInteger, nullable=False, server_default="0")
    )
    op.add_column("stroke_logs", sa.Column("arrivals", sa.LargeBinary))
    op.create_index("cases_by_decision", "cases", ["state", "decided", "kind"])
    for table, name in (
        ("stroke_logs", "since"),
        ("outbox", "tried_from"),
        ("case_verdicts", "confirmed"),
    ):
        op.drop_column(table, name)
    db = op.get_bind()
    db.execute(sa.text("DELETE FROM activity WHERE measure IN ('confirmed', 'cleared')"))
    _mark_cleared_alerts(db)
    _keep_last_decisions(db)
    _detach_deliveries(db)


def _mark_cleared_alerts(db: sa.Connection) -> None:
    rows = db.execute(
        sa.text("SELECT number, retraction FROM evidence WHERE retraction IS NOT NULL")
    )
    if cleared := [
        {"number": number}
        for number, retraction in rows
        if json.loads(zlib.decompress(retraction))["evidence"].get("cleared") is True
    ]:
        db.execute(sa.text("UPDATE alerts SET cleared = true WHERE number = :number"), cleared)


def _keep_last_decisions(db: sa.Connection) -> None:
    """A case had a row for each version that any of its decisions covered."""
    last, undone = {}, set()
    for case, body in db.execute(sa.text("SELECT case_id, body FROM case_changes ORDER BY number")):
        change = json.loads(body)
        if change["action"] in ("confirmed", "cleared"):
            last[case] = {(v["lane"], v["pattern"], v["version"]) for v in change["versions"]}
            undone.discard(case)
        elif change["action"] == "reopened" and change["author"] is not None:
            undone.add(case)
    rows = db.execute(sa.text("SELECT case_id, lane, pattern, version FROM case_verdicts")).all()
    if earlier := [row._asdict() for row in rows if tuple(row[1:]) not in last.get(row[0], ())]:
        key = "case_id = :case_id AND lane = :lane AND pattern = :pattern AND version = :version"
        db.execute(sa.text(f"DELETE FROM case_verdicts WHERE {key}"), earlier)
    if undone:
        update = sa.text("UPDATE cases SET undone = true WHERE id = :id")
        db.execute(update, [{"id": each} for each in undone])


def _detach_deliveries(db: sa.Connection) -> None:
    """A delivery holds its own copy of the change, so that it outlives the erasure of its case."""
    waiting = [row._asdict() for row in db.execute(sa.text(_WAITING))]
    op.drop_table("webhook_deliveries")
    webhook = sa.ForeignKey("webhooks.name", ondelete="CASCADE")
    deliveries = op.create_table(
        "webhook_deliveries",
        sa.Column("change", _ID, primary_key=True),
        sa.Column("webhook", sa.Text, webhook, primary_key=True),
        *(sa.Column(n, sa.Text, nullable=False) for n in ("change_id", "case_id", "owner")),
        sa.Column("body", sa.LargeBinary, nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("time", "due")),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("error", sa.Text),
        sa.Index("webhook_deliveries_by_due", "webhook", "due", "change"),
        sa.Index("webhook_deliveries_by_id", "change_id"),
        sa.Index("webhook_deliveries_by_case", "case_id", "webhook", "change"),
    )
    if waiting:
        op.bulk_insert(deliveries, waiting)
    for name in ("changes_read", "receipts_read"):
        op.add_column(
            "webhooks", sa.Column(name, sa.BigInteger, nullable=False, server_default="0")
        )
    # What was delivered has no receipt, so each webhook is owed only what comes after it.
    read = db.scalar(sa.text("SELECT next FROM case_position")) or 0
    latest = db.scalar(sa.text("SELECT max(changed) FROM cases")) or 0
    for name, since in db.execute(sa.text("SELECT name, since FROM webhooks")).all():
        owed = min(
            (each["time"] for each in waiting if each["webhook"] == name), default=latest + 1
        )
        update = "UPDATE webhooks SET since = :since, changes_read = :read WHERE name = :name"
        db.execute(sa.text(update), {"since": max(since, owed), "read": read, "name": name})

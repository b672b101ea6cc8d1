"""Deliveries follow the topics by themselves, and outlive the erasure of their case."""

import sqlalchemy as sa
from alembic import op

revision = "webhooks_1"
down_revision = "standing_1"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_WAITING = """
SELECT d.*, c.id AS change_id, c.body, coalesce(k.owner, 'session/' || k.id) AS owner
FROM webhook_deliveries d
JOIN case_changes c ON c.number = d.change JOIN cases k ON k.id = c.case_id
"""


def upgrade() -> None:
    db = op.get_bind()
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

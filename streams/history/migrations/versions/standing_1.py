"""Alerts that can be reinstated, cases that count as they stand, and when a passage arrived."""

import json
import zlib

import sqlalchemy as sa
from alembic import op

revision = "standing_1"
down_revision = ("cases_1", "farms_1")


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

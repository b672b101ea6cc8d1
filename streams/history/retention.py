"""Deleting the rows that are too old."""

from collections.abc import Sequence

import sqlalchemy as sa

from streams.history import tables
from streams.history.database import Database
from streams.history.stages import Stage
from streams.kafka.topics import DAY_MS

_AT_ONCE = 2000


def keep_for(database: Database, history_days: float | None, alert_days: float | None) -> None:
    """Set how long rows are kept. The database holds this, so that all who prune it agree."""
    days = {"history_days": history_days, "alert_days": alert_days}
    if given := {name: value for name, value in days.items() if value is not None}:
        with database.write() as db:
            db.execute(sa.update(tables.deployment).values(given))


def prune(database: Database, now: int, stages: Sequence[Stage]) -> bool:
    """Delete some of what is too old, and say whether more is left."""
    with database.write() as db:
        days = db.execute(sa.select(*tables.deployment.c["history_days", "alert_days"])).one()
        sessions_before, alerts_before = (now - int(each * DAY_MS) for each in days)
        for table, before in (
            (tables.sessions, sessions_before),
            (tables.summaries, sessions_before),
            (tables.alerts, alerts_before),
            (tables.raised, sessions_before),
        ):
            (key,) = table.primary_key
            oldest = sa.select(key).where(table.c.time < before).order_by(table.c.time)
            deletion = sa.delete(table).where(key.in_(oldest.limit(_AT_ONCE)))
            if db.execute(deletion).rowcount == _AT_ONCE:
                return True
        for stage in stages:
            stage.prune(db, sessions_before)
    return False

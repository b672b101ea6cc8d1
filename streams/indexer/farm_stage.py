"""The indexer's work on recordings. Logs are queued as they arrive, and matched between batches."""

import time

import sqlalchemy as sa

from detector.errors import FormatError
from streams.base.logs import Throttle
from streams.farms.metrics import BEHIND, OUTCOMES
from streams.farms.tables import DUE_ALERTS, stroke_logs, unmatched_logs
from streams.history.database import Database, take_ids
from streams.history.stages import Batch, Stage
from streams.indexer.outbox import raise_alerts
from streams.patterns.catalog import Catalog

_SLICE_SECONDS = 0.2
"""How long other writers are kept waiting."""
_AT_ONCE = 200
_NEXT = sa.select(unmatched_logs.c.id).order_by(unmatched_logs.c.id).limit(_AT_ONCE)
_OLDEST = sa.select(stroke_logs.c.time).where(stroke_logs.c.id == _NEXT.limit(1).scalar_subquery())
_unreadable = Throttle("stroke log skipped")


class Farms(Stage):
    """The kernels are slow to import, so they are loaded only once there is a log to match."""

    metrics = (BEHIND, OUTCOMES)

    def store(self, db: sa.Connection, batch: Batch) -> None:
        new = [(n, each) for n, each in batch.summaries if each.strokes and not each.unjudged]
        rows = [
            {"id": number, "session_id": session_id, "log": each.strokes}
            | {"time": each.time, "last": each.last, "events": each.events}
            | {"arrivals": each.arrivals}
            for (session_id, each), number in zip(new, take_ids(db, len(new)), strict=True)
        ]
        if rows:
            db.execute(sa.insert(stroke_logs), rows)
            db.execute(sa.insert(unmatched_logs), [{"id": row["id"]} for row in rows])

    def work(self, database: Database, catalog: Catalog) -> bool:
        with database.read() as db:
            oldest = db.scalar(_OLDEST)
            BEHIND.set(0 if oldest is None else max(time.time() - oldest / 1000, 0))
            if oldest is None and db.scalar(DUE_ALERTS.limit(1)) is None:
                return False
        from detector.recording.matching import compile_matching
        from streams.farms.alerts import take_due

        compile_matching()
        with database.write() as db:
            deadline = time.monotonic() + _SLICE_SECONDS
            for log_id in db.scalars(_NEXT).all():
                _match(db, log_id)
                if time.monotonic() > deadline:
                    break
            raise_alerts(db, self.connection.topics, take_due(db, catalog))
        return True

    def prune(self, db: sa.Connection, before: int) -> None:
        db.execute(sa.delete(stroke_logs).where(stroke_logs.c.time < before))


def _match(db: sa.Connection, log_id: int) -> None:
    from streams.farms.index import StoredLog
    from streams.farms.links import match_log

    try:
        [stored] = StoredLog.read(db, [log_id])
    except FormatError as error:
        _unreadable.warn("unreadable", cause=str(error))
        OUTCOMES.labels("unreadable").inc()
        db.execute(sa.delete(stroke_logs).where(stroke_logs.c.id == log_id))
    else:
        match_log(db, stored)

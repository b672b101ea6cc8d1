"""The indexer's work on recordings. Logs are queued as they arrive, and matched between batches."""

import time
import zlib
from collections.abc import Callable
from typing import Any

import msgspec
import sqlalchemy as sa

from detector.errors import FormatError
from detector.interface import RECORDING
from streams.base.logs import Throttle
from streams.farms.metrics import BEHIND, OUTCOMES
from streams.farms.tables import (
    DUE_ALERTS,
    held_alerts,
    linked_sessions,
    stroke_logs,
    unmatched_logs,
)
from streams.history.database import Database, take_ids
from streams.history.stages import Batch, Stage
from streams.history.tables import ALERT_OF_SESSION, alerts, evidence, sessions
from streams.indexer.outbox import raise_alerts
from streams.messages import decode_alert
from streams.patterns.catalog import Catalog

_SLICE_SECONDS = 0.2
"""How long other writers are kept waiting."""
_AT_ONCE = 200
_NEXT = sa.select(unmatched_logs.c.id).order_by(unmatched_logs.c.id).limit(_AT_ONCE)
_OLDEST = sa.select(stroke_logs.c.time).where(stroke_logs.c.id == _NEXT.limit(1).scalar_subquery())
_unreadable = Throttle("stroke log skipped")


class Farms(Stage):
    """The kernels are slow to import, so commands that only forget a player never load them."""

    metrics = (BEHIND, OUTCOMES)

    def store(self, db: sa.Connection, batch: Batch) -> None:
        new = [(n, each) for n, each in batch.summaries if each.strokes and not each.unjudged]
        rows = [
            {"id": number, "session_id": session_id, "since": each.started, "log": each.strokes}
            | {"time": each.time, "last": each.last, "events": each.events}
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

    def forget(self, db: sa.Connection, owner: str, before: int) -> None:
        """Other players' alerts stand, but no longer name this one's sessions."""
        theirs = sa.select(sessions.c.id).where(sessions.c.owner == owner)
        theirs = theirs.where(sessions.c.started <= before).correlate(None)
        copies = sa.select(linked_sessions.c.id).where(linked_sessions.c.original_id.in_(theirs))
        held = sa.select(*held_alerts.c["id", "alert"]).where(held_alerts.c.id.in_(copies))
        _rewrite(db, held_alerts, held, _unnamed)
        stored = sa.select(*evidence.c["number", "alert"]).join(alerts)
        stored = stored.join(sessions, ALERT_OF_SESSION)
        stored = stored.where(sessions.c.id.in_(copies), alerts.c.pattern == RECORDING)
        _rewrite(db, evidence, stored, lambda data: zlib.compress(_unnamed(zlib.decompress(data))))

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


def _unnamed(message: bytes) -> bytes:
    alert = decode_alert(message)
    original = alert.evidence.get("passages", [{}])[0]
    for name in ("session", "partition", "offset"):
        original.pop(name, None)
    return msgspec.json.encode(alert)


def _rewrite(
    db: sa.Connection,
    table: sa.Table,
    rows: sa.Select[*tuple[Any, ...]],
    change: Callable[[bytes], bytes],
) -> None:
    (key,) = table.primary_key
    for number, alert in db.execute(rows).all():
        db.execute(sa.update(table).where(key == number).values(alert=change(alert)))

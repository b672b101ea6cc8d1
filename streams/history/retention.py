"""Taking rows out: those of a forgotten player, and those that are too old."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from streams.history import tables
from streams.history.database import Database
from streams.history.stages import Stage
from streams.history.store import erased_at
from streams.kafka.topics import DAY_MS
from streams.patterns.records import Erasure

_AT_ONCE = 2000


def erase(database: Database, orders: Iterable[Erasure], stages: Sequence[Stage]) -> int:
    """Carry out the orders that have not been, and say how many. With none, it only reads."""
    latest = {each.player: int(1000 * each.time) for each in sorted(orders, key=lambda e: e.time)}
    with database.read() as db:
        pending = _pending(db, latest)
    for owner, before in pending.items():
        with database.write() as db:
            if _pending(db, {owner: before}):
                _erase(db, owner, before, stages)
    if pending:
        database.scrub()
    return len(pending)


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


def _pending(db: sa.Connection, latest: dict[str, int]) -> dict[str, int]:
    done = erased_at(db, latest)
    return {owner: time for owner, time in latest.items() if time > done.get(owner, -1)}


def _erase(db: sa.Connection, owner: str, before: int, stages: Sequence[Stage]) -> None:
    """What the player does afterwards is remembered, as a new player's would be."""
    sessions, alerts, outbox = tables.sessions, tables.alerts, tables.outbox
    theirs = (sessions.c.owner == owner) & (sessions.c.started <= before)
    db.execute(sa.delete(outbox).where(outbox.c.owner == owner, outbox.c.time <= before))
    for stage in stages:
        stage.forget(db, owner, before)
    # An alert names no player if it was raised before its session did.
    unnamed = sa.select(alerts.c.number).join(sessions, tables.ALERT_OF_SESSION).where(theirs)
    db.execute(sa.delete(alerts).where(alerts.c.number.in_(unnamed.correlate(None))))
    db.execute(sa.delete(alerts).where(alerts.c.owner == owner, alerts.c.time <= before))
    db.execute(sa.delete(sessions).where(theirs))
    db.execute(sa.delete(tables.erasures).where(tables.erasures.c.owner == owner))
    db.execute(sa.insert(tables.erasures).values(owner=owner, time=before))

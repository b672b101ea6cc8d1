"""Taking a forgotten player out of the database, and out of other players' evidence.

An alert names no player if it was raised before its session did, and is then a case of its own.
Such a session is therefore forgotten by its name too.
"""

import zlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import msgspec
import sqlalchemy as sa

from detector.interface import RECORDING
from streams.cases.changes import decode_change
from streams.cases.deliveries import after_erasure
from streams.cases.tables import cases, deliveries, pending
from streams.farms.tables import held_alerts, linked_sessions
from streams.history.database import Database, chunks, take_ids
from streams.history.stages import Batch, Stage
from streams.history.store import erased_at, session_owner
from streams.history.tables import ALERT_OF_SESSION, alerts, erasures, evidence, outbox, sessions
from streams.messages import decode_alert
from streams.patterns.records import Erasure, player_hash, session_hash

_NAMELESS = alerts.c.owner.is_(None)


class LateNames(Stage):
    """Forgets a session whose summary shows, after the order, that it was a forgotten player's."""

    def store(self, db: sa.Connection, batch: Batch) -> None:
        _erase_sessions(db, batch.forgotten)


def erase(database: Database, orders: Iterable[Erasure]) -> int:
    """Carry out the orders that have not been, and say how many. With none, it only reads."""
    with database.read() as db:
        left = _not_done(db, sorted(orders, key=lambda each: each.time))
    for order in left:
        with database.write() as db:
            if _not_done(db, [order]):
                _erase(db, order)
    if left:
        database.scrub()
    return len(left)


def nameless_sessions(db: sa.Connection, owner: str) -> set[str]:
    """A player's sessions that have an alert, or a case, which does not name the player."""
    theirs = (sa.select(table.c.session).filter_by(owner=owner) for table in (sessions, alerts))
    found: set[str] = set()
    for some in chunks(db.scalars(sa.union(*theirs)).all()):
        alerted = sa.select(alerts.c.session).where(_NAMELESS, alerts.c.session.in_(some))
        with_case = sa.select(cases.c.name).where(cases.c.id.in_(list(map(session_hash, some))))
        found.update(db.scalars(alerted), db.scalars(with_case))
    return found


def _not_done(db: sa.Connection, orders: list[Erasure]) -> list[Erasure]:
    done = erased_at(db, {each.player for each in orders})
    return [each for each in orders if int(1000 * each.time) > done.get(each.player, -1)]


def _erase(db: sa.Connection, order: Erasure) -> None:
    """What the player does afterwards is remembered, as a new player's would be."""
    owner, before = order.player, int(1000 * order.time)
    theirs = (sessions.c.owner == owner) & (sessions.c.started <= before)
    names = nameless_sessions(db, owner)
    if listed := set(order.sessions):  # Their summaries may have expired, so the order names them.
        alerted = db.scalars(sa.select(alerts.c.session).where(_NAMELESS).distinct())
        names.update(each for each in alerted if session_hash(each) in listed)
        for some in chunks(listed):
            db.execute(sa.delete(cases).where(cases.c.id.in_(some)))
    _erase_sessions(db, dict.fromkeys(names, before))
    _unname_in_copies(db, sa.select(sessions.c.id).where(theirs).correlate(None))
    held = sa.select(alerts.c.segment).filter_by(owner=owner, shadow="drift").distinct()
    for segment in filter(None, db.scalars(held).all()):  # Its case has fewer alerts now.
        row = {"number": next(take_ids(db, 1)), "kind": "segment", "name": segment}
        db.execute(sa.insert(pending), row)
    for table in (outbox, alerts):
        db.execute(sa.delete(table).where(table.c.owner == owner, table.c.time <= before))
    db.execute(sa.delete(sessions).where(theirs))
    db.execute(sa.delete(cases).filter_by(owner=owner))
    waiting = db.execute(sa.select(pending).filter_by(kind="player"))
    for numbers in chunks([each.number for each in waiting if player_hash(each.name) == owner]):
        db.execute(sa.delete(pending).where(pending.c.number.in_(numbers)))
    _remember(db, dict.fromkeys([owner, *map(session_owner, listed)], before))


def _erase_sessions(db: sa.Connection, sessions_before: Mapping[str, int]) -> None:
    for name, before in sessions_before.items():
        db.execute(
            sa.delete(alerts).where(_NAMELESS, alerts.c.session == name, alerts.c.time <= before)
        )
        db.execute(sa.delete(cases).filter_by(id=session_hash(name)))
        db.execute(sa.delete(pending).filter_by(kind="session", name=name))
    _remember(db, {session_owner(session_hash(n)): time for n, time in sessions_before.items()})


def _remember(db: sa.Connection, owners_before: Mapping[str, int]) -> None:
    """The topics still hold their records, which must not be stored or delivered whole again."""
    for some in chunks(owners_before):
        for row in db.execute(sa.select(deliveries).where(deliveries.c.owner.in_(some))).all():
            if row.time <= owners_before[row.owner]:
                this = deliveries.c.change == row.change
                bare = after_erasure(decode_change(row.body))
                kept = sa.update(deliveries).values(body=msgspec.json.encode(bare))
                db.execute((kept if bare else sa.delete(deliveries)).where(this))
        db.execute(sa.delete(erasures).where(erasures.c.owner.in_(some)))
        db.execute(sa.insert(erasures), [{"owner": n, "time": owners_before[n]} for n in some])


def _unname_in_copies(db: sa.Connection, originals: sa.Select[int]) -> None:
    """Other players' `recording` alerts stand, but no longer name these sessions."""
    copies = sa.select(linked_sessions.c.id).where(linked_sessions.c.original_id.in_(originals))
    held = sa.select(*held_alerts.c["id", "alert"]).where(held_alerts.c.id.in_(copies))
    _rewrite(db, held_alerts, held, _unnamed)
    stored = sa.select(*evidence.c["number", "alert"]).join(alerts).join(sessions, ALERT_OF_SESSION)
    stored = stored.where(sessions.c.id.in_(copies), alerts.c.pattern == RECORDING)
    _rewrite(db, evidence, stored, lambda data: zlib.compress(_unnamed(zlib.decompress(data))))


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

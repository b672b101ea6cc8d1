"""The alert of a session that copies another's play."""

from typing import Any

import msgspec
import sqlalchemy as sa

from detector.core.trajectory import to_trajectory
from detector.interface import RECORDING
from detector.recording.evidence import passage_points
from detector.recording.log import CAPACITY
from detector.recording.matching import THRESHOLD, Match
from streams.base.clock import now
from streams.farms.index import StoredLog
from streams.farms.tables import DUE_ALERTS, held_alerts
from streams.history.tables import ALERT_OF_SESSION, alerts, sessions
from streams.lanes import Lane
from streams.messages import Alert, Shadow, alert_id, decode_alert, split_label
from streams.patterns import records
from streams.patterns.catalog import Catalog
from streams.patterns.heads import SHIPPED


def hold_alert(db: sa.Connection, copy: StoredLog, original: StoredLog, match: Match) -> None:
    """Keep an alert until its session ends, or has gone on for too long to be a loop."""
    ours, theirs = (
        db.execute(sa.select(sessions).where(sessions.c.id == each.session_id)).one()
        for each in (copy, original)
    )
    evidence = match.evidence()
    for passage, row in zip(evidence["passages"], (theirs, ours), strict=True):
        passage |= {"session": row.session, "partition": row.partition, "offset": row.opened}
    evidence["trajectory"] = to_trajectory(passage_points(evidence["passages"][1]))
    alert = Alert(
        # Not the worker's id for a loop, which may come later and must not be taken for a repeat.
        id=alert_id(Lane.TOUCHES, ours.key, ours.opened, f"shared/{RECORDING}"),
        session=ours.session,
        player=ours.player,
        segment=ours.segment,
        pattern=RECORDING,
        score=match.score,
        threshold=THRESHOLD,
        t=None,
        events=copy.events,
        model=ours.model,
        pattern_version=SHIPPED,
        reference_version=SHIPPED,
        evidence=evidence,
        partition=ours.partition,
        offset=copy.last,
        time=copy.time,
    )
    held = {"due_events": copy.events + CAPACITY, "alert": msgspec.json.encode(alert)}
    db.execute(sa.insert(held_alerts).values(id=copy.session_id, **held))


def take_due(db: sa.Connection, catalog: Catalog) -> list[tuple[bytes, Alert]]:
    """Remove some of the alerts that are due, and return those to raise, with their keys."""
    rows = db.execute(DUE_ALERTS).all()
    routed = [(row.key, _routed(db, row, catalog)) for row in rows]
    db.execute(sa.delete(held_alerts).where(held_alerts.c.id.in_([row.id for row in rows])))
    return [(key, alert) for key, alert in routed if alert]


def _routed(db: sa.Connection, row: sa.Row[Any], catalog: Catalog) -> Alert | None:
    at = now() / 1000
    pointer = catalog.pointers.get(records.patterns(Lane.TOUCHES) + RECORDING)
    cleared = catalog.waivers.get(records.waiver_key(records.CLEARED, Lane.TOUCHES, row.session))
    exemption = catalog.exemptions.get(f"{records.EXEMPT}{row.owner}")
    live = pointer is None or pointer.live is not None
    if not live or (cleared and at < cleared.until) or _has_alert(db, row):
        return None
    shadow: Shadow | None = "exempt" if exemption and at < exemption.until else None
    # A session may have named its player since.
    named = {"player": row.player, "segment": row.segment, "shadow": shadow}
    version = pointer.version if pointer else SHIPPED
    return msgspec.structs.replace(decode_alert(row.alert), pattern_version=version, **named)


def _has_alert(db: sa.Connection, row: sa.Row[Any]) -> bool:
    """One cheat draws one alert. One that was retracted leaves room for this evidence."""
    raised = {name for shadow, name in map(split_label, row.alerted.splitlines()) if not shadow}
    query = sa.select(alerts.c.pattern).join(sessions, ALERT_OF_SESSION)
    retracted = query.where(sessions.c.id == row.id, alerts.c.retracted.is_not(None))
    return RECORDING in raised or bool(raised and raised - set(db.scalars(retracted)))

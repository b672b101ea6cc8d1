"""The alert of a session that copies another's play."""

from typing import Any

import msgspec
import sqlalchemy as sa

from detector.core.trajectory import to_trajectory
from detector.interface import RECORDING
from detector.recording.evidence import passage_points
from detector.recording.log import CAPACITY
from detector.recording.matching import THRESHOLD, Match
from streams.alerts.routing import Origin, route, was_spared
from streams.farms.index import StoredLog
from streams.farms.tables import DUE_ALERTS, held_alerts
from streams.history.findings import of_sessions
from streams.history.tables import sessions
from streams.lanes import Lane
from streams.messages import Alert, alert_id, decode_alert, split_label
from streams.patterns import records
from streams.patterns.catalog import Catalog
from streams.patterns.heads import SHIPPED
from streams.patterns.versions import was_removed

_PATH = records.patterns(Lane.TOUCHES) + RECORDING


def hold_alert(db: sa.Connection, copy: StoredLog, original: StoredLog, match: Match) -> None:
    """Keep an alert back for as long as the session's worker may yet find a loop in it."""
    ours, theirs = (
        db.execute(sa.select(sessions).where(sessions.c.id == each.session_id)).one()
        for each in (copy, original)
    )
    evidence = match.evidence()
    for passage, row in zip(evidence["passages"], (theirs, ours), strict=True):
        passage |= {"session": row.session, "partition": row.partition, "offset": row.opened}
    evidence["trajectory"] = to_trajectory(passage_points(evidence["passages"][1]))
    alert = Alert(
        # A worker may later raise `recording` for a loop, and that needs an id of its own.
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
    """It goes by the time of play, so that a rebuilt database comes to the same alerts."""
    alert, pointer = decode_alert(row.alert), catalog.pointers.get(_PATH)
    if (pointer and pointer.live is None) or was_removed(catalog, _PATH, alert.time):
        return None
    past = of_sessions(db, [row.id])[row.id]
    # A session that has an alert gets no second, unless the first was retracted as it went on.
    raised = {name for shadow, name in map(split_label, row.alerted.splitlines()) if not shadow}
    retracted = {e.alert.pattern for e in past if e.retraction and e.retraction.time <= row.time}
    if RECORDING in raised or raised - retracted:
        return None
    origin = Origin(Lane.TOUCHES, row.session, row.player, row.started)
    shadow = route(catalog, origin, spared=was_spared(row.alerted.splitlines(), past))
    # A session may have named its player since.
    named = {"player": row.player, "segment": row.segment, "shadow": shadow}
    version = pointer.version if pointer else SHIPPED
    return msgspec.structs.replace(alert, pattern_version=version, **named)

"""Taking alerts back: one that was wrong, or all that a bad version raised."""

import time
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from detector.errors import TapwatchError
from streams.messages import Alert
from streams.patterns import records
from streams.patterns.publisher import Publisher
from streams.patterns.retractions import retraction
from streams.patterns.versions import add_negative
from streams.reader import AlertReader
from streams.review.archive import Finding

SETTLE_SECONDS = 2.0
"""How long workers are given to drop a version, before its alerts are counted."""
_SWEEPS, _AT_ONCE = 5, 5000


def mark_wrong(publisher: Publisher, finding: Finding, reason: str) -> int | None:
    """Retract an alert, and make its trajectory a counter-example of its pattern.

    Returns the pattern's new version; None if it is out of force, or there is no trajectory.
    """
    alert, points = finding.alert, finding.example()
    if finding.retraction:
        raise TapwatchError(f"the alert {alert.id} has been retracted already")
    if not reason.strip():
        raise TapwatchError("give a reason: it is recorded with the change")
    path, revised = publisher.patterns + alert.pattern, {}
    with publisher.editing(
        reason, [retraction(publisher.connection, alert, publisher.author, reason)]
    ) as edit:
        pointer = publisher.pointer(alert.pattern)
        versions = {"trial": pointer.trial, "version": next(iter(pointer.candidates), None)}
        for field, version in versions.items():
            if version is not None and len(points):
                blob = records.pack_example(points)
                revised[field] = add_negative(publisher, edit, alert, version, blob)
        if revised:
            edit.point(path, pointer, **revised)
        edit.note(f"marked the alert {alert.id} wrong", path)
    return revised.get("version", revised.get("trial"))


def retract(publisher: Publisher, raised: Callable[[Alert], bool], path: str, reason: str) -> int:
    """Retract the lane's standing alerts that were `raised`, and say how many. Safe to repeat.

    Workers may raise a few more before they have the change, so it sweeps until none comes.
    """
    connection, total = publisher.connection, 0
    standing: dict[str, Alert] = {}
    with AlertReader(connection) as reader:
        for _ in range(_SWEEPS):
            time.sleep(SETTLE_SECONDS)
            for alert in reader.read_to_end():
                if alert.kind == "retraction":
                    standing.pop(alert.id, None)
                elif alert.lane is connection.lane and raised(alert):
                    standing[alert.id] = replace(alert, evidence={})
            if not standing:
                break
            alerts, total = list(standing.values()), total + len(standing)
            for start in range(0, len(alerts), _AT_ONCE):
                _send(publisher, alerts[start : start + _AT_ONCE], path, reason)
            standing.clear()
    return total


def _send(publisher: Publisher, alerts: Sequence[Alert], path: str, reason: str) -> None:
    sent = [retraction(publisher.connection, a, publisher.author, reason, False) for a in alerts]
    with publisher.editing(reason, sent) as edit:
        edit.note(f"retracted alerts: {len(alerts):,}", path)

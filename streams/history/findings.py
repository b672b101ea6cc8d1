"""Loading stored alerts with their standing. Every check, case and page reads them through this."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
import sqlalchemy as sa
from cramjam import zstd
from msgspec.structs import replace

from streams.alerts.findings import Finding, Retraction
from streams.history.database import chunks
from streams.history.tables import ALERT_FIELDS, ALERT_OF_SESSION, alerts, evidence, sessions
from streams.lanes import Lane
from streams.messages import Alert, decode_alert

_KEPT = ("passages", "other_matches")
_COLUMNS = alerts.c[("number", "retracted", "cleared", *ALERT_FIELDS)]


def find(
    db: sa.Connection, *conditions: sa.ColumnElement[bool], latest: int | None = None
) -> list[Finding]:
    """The oldest first, without their evidence, which is tens of KB an alert."""
    query = sa.select(*_COLUMNS).where(*conditions).limit(latest)
    rows = db.execute(query.order_by(alerts.c.time.desc(), alerts.c.number.desc()))
    return list(map(_finding, rows))[::-1]


def find_in(db: sa.Connection, column: sa.Column[Any], values: Iterable[Any]) -> list[Finding]:
    """Those whose `column` has one of any number of values."""
    return [each for some in chunks(set(values)) for each in find(db, column.in_(some))]


def of_sessions(db: sa.Connection, ids: Iterable[int]) -> dict[int, list[Finding]]:
    """The alerts of each of these stored sessions, by its id."""
    found: dict[int, list[Finding]] = {number: [] for number in ids}
    query = sa.select(*_COLUMNS, sessions.c.id).join_from(sessions, alerts, ALERT_OF_SESSION)
    for some in chunks(found):
        for row in db.execute(query.where(sessions.c.id.in_(some)).order_by(alerts.c.time)):
            found[row[-1]].append(_finding(row))
    return found


def with_evidence(
    db: sa.Connection, findings: Sequence[Finding], trajectories: bool = True
) -> list[Finding]:
    """The same findings with their reasons, less any that have been deleted since."""
    loaded = []
    for finding, alert, taken_back in _messages(db, findings):
        columns = alert.evidence.get("trajectory") if trajectories else None
        packed = bytes(zstd.compress(msgspec.json.encode(columns), 1)) if columns else b""
        kept = {key: each for key, each in alert.evidence.items() if key in _KEPT and trajectories}
        if (retraction := finding.retraction) and taken_back:
            said = decode_alert(zlib.decompress(taken_back))
            author, reason = str(said.evidence.get("author", "")), "; ".join(_reasons(said))
            retraction = retraction._replace(author=author, reason=reason)
        brief = replace(alert, evidence=kept)
        loaded.append(Finding(brief, finding.number, retraction, _reasons(alert), packed))
    return loaded


def whole_alerts(db: sa.Connection, findings: Sequence[Finding]) -> Iterator[Alert]:
    """As they were published, for publishing them again."""
    return (alert for _, alert, _ in _messages(db, findings))


def _messages(
    db: sa.Connection, findings: Sequence[Finding]
) -> Iterator[tuple[Finding, Alert, bytes | None]]:
    for some in chunks(findings, 200):
        query = sa.select(evidence).where(evidence.c.number.in_([each.number for each in some]))
        rows = {row.number: row for row in db.execute(query)}
        for each in some:
            if row := rows.get(each.number):
                alert = decode_alert(zlib.decompress(row.alert))
                yield each, replace(alert, reinstated=each.alert.reinstated), row.retraction


def _finding(row: sa.Row[*tuple[Any, ...]]) -> Finding:
    number, retracted, cleared, *values = row
    fields = dict(zip(ALERT_FIELDS, values, strict=False))
    fields.update(lane=Lane(fields["lane"]), t=None, evidence={})
    retraction = None if retracted is None else Retraction(retracted, cleared)
    return Finding(Alert(**fields), number, retraction)


def _reasons(alert: Alert) -> list[str]:
    reasons = alert.evidence.get("reasons")
    return list(map(str, reasons)) if isinstance(reasons, list) else []

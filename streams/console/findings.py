"""Stored alerts, as the console lists and opens them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from streams.alerts.findings import Finding
from streams.cases.pages import SIZE, Page, page_of_query
from streams.cases.queue import names_like
from streams.history.queries import stored_alert
from streams.history.tables import alerts, evidence
from streams.lanes import Lane
from streams.patterns.records import player_hash

Status = Literal["standing", "retracted", "shadow", "any"]


@dataclass(frozen=True, kw_only=True)
class AlertFilter:
    status: Status | None = None
    """By default, all but those in shadow."""
    pattern: str | None = None
    lane: Lane | None = None
    since: int | None = None
    search: str = ""


def list_alerts(
    db: sa.Connection,
    wanted: AlertFilter,
    cursor: str | None = None,
    size: int = SIZE,
    within: sa.ColumnElement[bool] | None = None,
) -> Page[Finding]:
    """The latest first, without their trajectories."""
    key = alerts.c["time", "number"]
    query = sa.select(*key).where(*_conditions(wanted), sa.true() if within is None else within)
    if wanted.search.strip():
        query = query.where(_matching(db, wanted.search))
    page = page_of_query(db, query, list(key), lambda row: int(row.number), cursor, size)
    found = load(db, page.rows, trajectories=False)
    return Page([found[number] for number in page.rows], page.next, page.previous)


def load(
    db: sa.Connection, numbers: Collection[int], trajectories: bool = True
) -> dict[int, Finding]:
    rows = db.execute(sa.select(evidence).where(evidence.c.number.in_(numbers)))
    return {row.number: _finding(row, trajectories) for row in rows}


def find(db: sa.Connection, condition: sa.ColumnElement[bool]) -> list[Finding]:
    """The oldest first."""
    query = sa.select(evidence).join_from(alerts, evidence).where(condition)
    return [_finding(row, True) for row in db.execute(query.order_by(alerts.c.time))]


def _finding(row: sa.Row[*tuple[Any, ...]], trajectory: bool) -> Finding:
    alert, retraction = stored_alert(row.alert, row.retraction, trajectory)
    finding = Finding.of(alert, trajectory)
    finding.retraction = retraction
    return finding


def _conditions(wanted: AlertFilter) -> list[sa.ColumnElement[bool]]:
    shadow, retracted = alerts.c.shadow.is_not(None), alerts.c.retracted.is_not(None)
    by_status = {
        None: [~shadow],
        "standing": [~shadow, ~retracted],
        "retracted": [retracted],
        "shadow": [shadow],
        "any": [],
    }
    found: list[sa.ColumnElement[bool]] = list(by_status[wanted.status])
    if wanted.pattern:
        # An expression keeps the planner to the index that holds the other filters too.
        found.append(alerts.c.pattern + "" == wanted.pattern)
    if wanted.lane:
        found.append(alerts.c.lane == wanted.lane.value)
    if wanted.since is not None:
        found.append(alerts.c.time >= wanted.since)
    return found


def _matching(db: sa.Connection, search: str) -> sa.ColumnElement[bool]:
    """A whole name of a player, a session or a segment, or an alert's whole id."""
    typed = list({search, search.strip()})
    players = [*typed, *names_like(db, search, "player")]
    sessions = [*typed, *names_like(db, search, "session")]
    ways = [
        alerts.c.owner.in_(list(map(player_hash, players))),
        alerts.c.session.in_(sessions),
        alerts.c.segment.in_(typed),
        alerts.c.id.in_(typed),
    ]
    # Only those that find anything are kept, since a segment alone can be read in order.
    return sa.or_(
        sa.false(), *(way for way in ways if db.scalar(sa.select(sa.exists().where(way))))
    )

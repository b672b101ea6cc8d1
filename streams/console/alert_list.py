"""Filtering, searching and paging the stored alerts."""

from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from streams.alerts.findings import Finding
from streams.cases.pages import SIZE, Page, page_of_query
from streams.cases.queue import names_like
from streams.history.findings import find, with_evidence
from streams.history.tables import LIVE, alerts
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
    found = with_evidence(db, find(db, alerts.c.number.in_(page.rows))[::-1], trajectories=False)
    return Page(found, page.next, page.previous)


def _conditions(wanted: AlertFilter) -> list[sa.ColumnElement[bool]]:
    shadow, retracted = alerts.c.shadow.is_not(None), alerts.c.retracted.is_not(None)
    by_status: dict[Status | None, list[sa.ColumnElement[bool]]] = {
        None: [~shadow],
        "standing": [LIVE],
        "retracted": [retracted],
        "shadow": [shadow],
        "any": [],
    }
    found = by_status[wanted.status]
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

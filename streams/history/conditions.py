"""Choosing sessions, and the SQL conditions that do so."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import sqlalchemy as sa

from streams.history.tables import ALERT_OF_SESSION, sessions, summaries
from streams.lanes import Lane
from streams.patterns.records import player_hash

_Conditions = list[sa.ColumnElement[bool]]


@dataclass(frozen=True, kw_only=True)
class Where:
    """Which sessions. None means any. Each collection holds up to 30,000."""

    lane: Lane | None = None
    since: int | None = None
    until: int | None = None
    """Milliseconds since the epoch, of a session's latest message."""
    players: Collection[str] | None = None
    sessions: Collection[str] | None = None
    segment: str | None = None
    """Empty for those that name none."""
    ids: Collection[int] | None = None
    judged: bool | None = None
    alerted: bool | None = None
    """Whether it drew any alert, be it in shadow or retracted since."""


ANY = Where()


def _of_any(table: sa.Table, where: Where) -> _Conditions:
    found: _Conditions = []
    if where.lane is not None:
        found.append(table.c.lane == where.lane.value)
    if where.since is not None:
        found.append(table.c.time >= where.since)
    if where.until is not None:
        found.append(table.c.time < where.until)
    return found


def of_sessions(where: Where) -> _Conditions:
    found = _of_any(sessions, where)
    if where.players is not None:
        found.append(sessions.c.owner.in_([player_hash(each) for each in where.players]))
    if where.sessions is not None:
        found.append(sessions.c.session.in_(list(where.sessions)))
    if where.segment is not None:
        found.append(sa.func.coalesce(sessions.c.segment, "") == where.segment)
    if where.ids is not None:
        found.append(sessions.c.id.in_(list(where.ids)))
    if where.judged is not None:
        found.append(sessions.c.unjudged.is_(None) == where.judged)
    if where.alerted is not None:
        alerted = (sessions.c.alerted != "") | sa.exists().where(ALERT_OF_SESSION)
        found.append(alerted if where.alerted else ~alerted)
    return found


def of_summaries(where: Where) -> _Conditions:
    found = _of_any(summaries, where)
    rest = replace(where, lane=None, since=None, until=None)
    if conditions := of_sessions(rest):
        found.append(summaries.c.session_id.in_(sa.select(sessions.c.id).where(*conditions)))
    return found

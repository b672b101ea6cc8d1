"""Farms: accounts that are linked, directly or through others, by the recordings they share."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from streams.farms.tables import linked_sessions as linked
from streams.farms.tables import unmatched_logs
from streams.history.database import chunks
from streams.history.tables import sessions
from streams.patterns.records import player_hash


@dataclass(frozen=True)
class Member:
    """An account, or one session that named no player. Times are milliseconds since the epoch.

    It is `accused` if one of its `sessions` copies an earlier one. If not, it only played first,
    and may be the recording's honest author. Its `devices` are shown, and prove nothing.
    """

    player: str | None
    sessions: tuple[str, ...]
    devices: tuple[str, ...]
    accused: bool
    first: int
    last: int

    @property
    def name(self) -> str:
        return self.sessions[0] if self.player is None else self.player


@dataclass(frozen=True)
class Farm:
    """Two members or more, earliest first. When two farms meet, both take the older one's `id`."""

    id: int
    first: int
    last: int
    members: tuple[Member, ...]


_LINKED = linked.join(sessions)
_SIZE = sa.func.count(sa.func.coalesce(sessions.c.owner, sessions.c.session).distinct())


def farms(
    db: sa.Connection, limit: int | None = None, offset: int = 0, since: int = 0
) -> list[Farm]:
    """The farms that have played since a time, largest first."""
    query = (
        sa.select(linked.c.farm)
        .select_from(_LINKED)
        .group_by(linked.c.farm)
        .having(_SIZE > 1, sa.func.max(sessions.c.time) >= since)
        .order_by(_SIZE.desc(), linked.c.farm)
    )
    ids = db.scalars(query.limit(limit).offset(offset)).all()
    found = {each.id: each for some in chunks(ids) for each in _read(db, some)}
    return [found[number] for number in ids]


def farm(db: sa.Connection, number: int) -> Farm | None:
    return next(iter(_read(db, [number])), None) if 0 <= number < 2**63 else None


def farm_of(db: sa.Connection, player: str) -> Farm | None:
    """None also for an account that shares recordings only with itself."""
    return _farm_where(db, sessions.c.owner == player_hash(player))


def farm_of_session(db: sa.Connection, session: str) -> Farm | None:
    return _farm_where(db, sessions.c.session == session)


def backlog(db: sa.Connection) -> int:
    """How many summaries have yet to be searched for recordings."""
    return db.execute(sa.select(sa.func.count()).select_from(unmatched_logs)).scalar_one()


def _farm_where(db: sa.Connection, condition: sa.ColumnElement[bool]) -> Farm | None:
    query = sa.select(sa.func.min(linked.c.farm)).select_from(_LINKED).where(condition)
    return None if (number := db.scalar(query)) is None else farm(db, number)


def _read(db: sa.Connection, ids: list[int]) -> list[Farm]:
    columns = sessions.c["session", "player", "device", "started", "time"]
    query = sa.select(*linked.c["farm", "copied"], *columns).select_from(_LINKED)
    query = query.where(linked.c.farm.in_(ids))
    rows = db.execute(query.order_by(linked.c.farm, sessions.c.started, sessions.c.key))
    found = []
    for number, own in groupby(rows, lambda row: row.farm):
        accounts: dict[object, list[sa.Row[Any]]] = {}
        for row in own:
            accounts.setdefault((row.session,) if row.player is None else row.player, []).append(
                row
            )
        if len(members := tuple(map(_member, accounts.values()))) > 1:
            found.append(Farm(number, members[0].first, max(m.last for m in members), members))
    return found


def _member(rows: list[sa.Row[Any]]) -> Member:
    return Member(
        player=rows[0].player,
        sessions=tuple(row.session for row in rows),
        devices=tuple(dict.fromkeys(row.device for row in rows if row.device is not None)),
        accused=any(row.copied for row in rows),
        first=rows[0].started,
        last=max(row.time for row in rows),
    )

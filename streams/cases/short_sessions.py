"""Judging together a player's sessions that were too short to judge alone."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from detector.interface import DEFAULT_BUDGET
from detector.points import POINT, Points
from streams.cases.strength import FAINT, surprise
from streams.cases.tables import joined
from streams.history.database import Database
from streams.history.queries import History, StoredSession, stored_session
from streams.history.tables import sessions
from streams.lanes import Lane
from streams.messages import split_label
from streams.patterns.catalog import Catalog
from streams.patterns.fitter import Fitter, NoReferenceError
from streams.patterns.records import player_hash
from streams.patterns.scorers import fitter_in_force, load_scorer
from streams.settings import Connection

TOO_SHORT = ("too_few_events", "too_little_play")
EVENTS, _MOST_JOINED, _AT_ONCE = 64, 32, 2000
"""A group is judged once it has this many events, or this many sessions."""
_BREAK_MS = 600_000
"""No interval is measured from one session to the next."""


class Joiner:
    """It loads a lane's detector only when there is a group to judge."""

    def __init__(self, connection: Connection, database: Database, catalog: Catalog) -> None:
        self._connection, self._database, self._catalog = connection, database, catalog
        self._fitters: dict[Lane, Fitter] = {}

    def judge(self, players: Sequence[str]) -> None:
        """Store a score for each full group of these players' short sessions."""
        with self._database.read() as db:
            groups = [each for player in players for each in _groups(_unjoined(db, player))]
        for lane in Lane:
            if own := [each for each in groups if each[0].lane is lane]:
                self._store(list(self._score(lane, own)))

    def _score(self, lane: Lane, groups: list[list[StoredSession]]) -> Iterator[dict[str, Any]]:
        connection, history = self._connection.for_lane(lane), History(self._database)
        if lane not in self._fitters:
            self._fitters[lane] = Fitter(
                load_scorer(connection, self._catalog), self._catalog, lane
            )
        fitter = self._fitters[lane] = fitter_in_force(connection, self._fitters[lane])
        try:
            heads = fitter.heads()
        except NoReferenceError:
            return
        if not (live := {k: head for k, head in heads.heads.items() if not split_label(k)[0]}):
            return
        parts = ([each.points() for each in history.sketches(group)] for group in groups)
        judgement = fitter.scorer.judge(list(map(join, parts)), live, DEFAULT_BUDGET)
        for row, group in enumerate(groups):
            column = int(np.argmax(judgement.scores[row] - judgement.thresholds[row]))
            value = surprise(judgement.scores[row, column], judgement.thresholds[row, column])
            judged = judgement.judged[row] and np.isfinite(value)
            pattern = judgement.patterns[column]
            reasons = judgement.reasons(row, column) if judged and value >= FAINT else []
            yield {
                "last": group[-1].id,
                "owner": player_hash(group[-1].player or ""),
                "sessions": len(group),
                "pattern": pattern,
                "pattern_version": heads.versions[pattern],
                "reference_version": heads.reference,
                "surprise": float(value) if judged else None,
                "reasons": "\n".join(reasons),
            }

    def _store(self, rows: list[dict[str, Any]]) -> None:
        """Meanwhile the player may have been forgotten, or another indexer may have done this."""
        with self._database.write() as db:
            for row in rows:
                kept = db.scalar(sa.select(sessions.c.id).filter_by(id=row["last"]))
                if kept and not db.scalar(sa.select(joined.c.last).filter_by(last=kept)):
                    db.execute(sa.insert(joined), row)


def join(parts: Sequence[Points], break_ms: float = _BREAK_MS) -> Points:
    """The sessions one after another, with a break between."""
    moved, end = [np.empty(0, POINT)], 0.0
    for part in (each.copy() for each in parts if len(each)):
        part["t"] += end + break_ms - part["t"].min()
        moved.append(part)
        end = part["t"].max()
    return np.concatenate(moved)


def _unjoined(db: sa.Connection, player: str) -> list[StoredSession]:
    owner = player_hash(player)
    latest = sa.select(sessions.c.lane, sa.func.max(joined.c.last)).join_from(joined, sessions)
    done = dict(db.execute(latest.where(joined.c.owner == owner).group_by(sessions.c.lane)).all())
    query = sa.select(sessions).where(
        sessions.c.owner == owner,
        sessions.c.ended,
        sessions.c.unjudged.in_(TOO_SHORT),
        sessions.c.points > 0,
        sa.or_(*((sessions.c.lane == e.value) & (sessions.c.id > done.get(e, -1)) for e in Lane)),
    )
    rows = db.execute(query.order_by(sessions.c.time.desc()).limit(_AT_ONCE))
    return sorted(map(stored_session, rows), key=lambda each: each.id)


def _groups(short: Sequence[StoredSession]) -> Iterator[list[StoredSession]]:
    for lane in Lane:
        group: list[StoredSession] = []
        for session in (each for each in short if each.lane is lane):
            group.append(session)
            if sum(each.events for each in group) >= EVENTS or len(group) == _MOST_JOINED:
                yield group
                group = []

"""Searching past sessions: for those that a head flags, and for those that are like one."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from detector.errors import TapwatchError
from streams.history.conditions import Where, of_sessions
from streams.history.database import chunks
from streams.history.reading import History, StoredSession
from streams.history.tables import ALERT_OF_SESSION, alerts, sessions
from streams.lanes import Lane
from streams.messages import split_label
from streams.patterns.heads import AnyScorer, Heads


class Match(NamedTuple):
    """A session's best summary. `summary` is None if only its alert shows that it matched."""

    score: float
    session: int
    summary: int | None
    threshold: float | None = None


@dataclass(frozen=True)
class Search:
    """`where` must name the scorer's lane. Methods return the best match first."""

    history: History
    scorer: AnyScorer
    where: Where

    def flagged(self, heads: Heads, label: str, budget: float) -> list[Match]:
        """The sessions that one of the heads flags, at the threshold that workers give it."""
        alone, share = {label: heads.heads[label]}, budget / len(heads.heads)
        best: dict[int, Match] = {}
        for page in self.history.scan(self.where, self.scorer.model):
            found = self.scorer.judge(page.sketches, alone, share)
            for row in np.flatnonzero(found.passed[:, 0] & found.judged).tolist():
                score, threshold = float(found.scores[row, 0]), float(found.thresholds[row, 0])
                _keep(best, Match(score, page.session_ids[row], page.ids[row], threshold))
        alerted = {each.session: each for each in self._alerted(heads, label)}
        return sorted((alerted | best).values(), reverse=True)

    def like(self, example: StoredSession, reference: Any, most: int) -> list[Match]:
        """The sessions that lie nearest to this one. A score is a cosine, from -1 to 1."""
        (place,) = self.scorer.locate(self.history.sketches([example]), reference)
        if not np.isfinite(place).all():
            raise TapwatchError(f"the session {example.session!r} is too short to compare")
        # Avatars are located by their points, which a scan reads only for another model.
        model = self.scorer.model if example.lane is Lane.TOUCHES else None
        best: dict[int, Match] = {}
        floor = -np.inf
        for page in self.history.scan(self.where, model):
            scores = self.scorer.locate(page.sketches, reference) @ place
            for row in np.flatnonzero(scores > floor).tolist():
                if page.session_ids[row] != example.id:
                    _keep(best, Match(float(scores[row]), page.session_ids[row], page.ids[row]))
            if len(best) > most:
                kept = heapq.nlargest(most, best.values())
                best, floor = {each.session: each for each in kept}, kept[-1].score
        return sorted(best.values(), reverse=True)

    def sessions(self, matches: Iterable[Match]) -> Iterator[list[tuple[Match, StoredSession]]]:
        """Pages of the matches with their sessions, less any that have been deleted since."""
        for some in chunks(matches, 1000):
            found = self.history.sessions(Where(ids=[each.session for each in some]))
            by_id = {each.id: each for each in found}
            yield [(each, by_id[each.session]) for each in some if each.session in by_id]

    def _alerted(self, heads: Heads, label: str) -> list[Match]:
        """A summary holds only the latest look, and no recording. So this head's alerts count."""
        pattern = split_label(label)[1]
        query = sa.select(alerts.c.score, sessions.c.id, alerts.c.threshold).where(
            ALERT_OF_SESSION,
            alerts.c.pattern == pattern,
            alerts.c.pattern_version == heads.versions[label],
            alerts.c.reference_version == heads.reference,
            alerts.c.retracted.is_(None),
            *of_sessions(self.where),
        )
        with self.history.database.read() as db:
            return [Match(row.score, row.id, None, row.threshold) for row in db.execute(query)]


def _keep(best: dict[int, Match], match: Match) -> None:
    if (known := best.get(match.session)) is None or match.score > known.score:
        best[match.session] = match

"""Searching past sessions: for those that a head flags, and for those that are like one."""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
import sqlalchemy as sa

from detector.core.sketches import Sketch
from detector.errors import TapwatchError
from streams.history.conditions import Where, of_sessions
from streams.history.database import chunks
from streams.history.queries import History, Page, StoredSession
from streams.history.tables import ALERT_OF_SESSION, alerts, sessions
from streams.lanes import Lane
from streams.messages import split_label
from streams.patterns.heads import AnyScorer, Heads

T = TypeVar("T")

_THREADS = 2
"""Reading is a fifth to a half of the work, so more would mostly wait for it."""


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
        head, share = heads.heads[label], budget / len(heads.heads)

        def judge(plays: Sequence[Sketch]) -> list[tuple[int, float, float]]:
            rows = self.scorer.shortlist(plays, head, share)
            chosen = plays if len(rows) == len(plays) else [plays[row] for row in rows.tolist()]
            found = self.scorer.judge(chosen, {label: head}, share)
            passed = np.flatnonzero(found.passed[:, 0] & found.judged).tolist()
            return [(rows.item(i), found.scores.item(i), found.limits.item(0)) for i in passed]

        best: dict[int, Match] = {}
        for page, flagged in _scored(self.history.scan(self.where, self.scorer.model), judge):
            for row, score, threshold in flagged:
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
        pages = self.history.scan(self.where, model)
        for page, scores in _scored(
            pages, lambda some: self.scorer.locate(some, reference) @ place
        ):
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


def _scored(
    pages: Iterable[Page], score: Callable[[Sequence[Sketch]], T]
) -> Iterator[tuple[Page, T]]:
    """Score pages on other threads, while this one reads the next."""
    waiting: deque[tuple[Page, Future[T]]] = deque()
    with ThreadPoolExecutor(_THREADS, "tapwatch-search") as pool:
        for page in pages:
            waiting.append((page, pool.submit(score, page.sketches)))
            if len(waiting) > _THREADS:
                done, future = waiting.popleft()
                yield done, future.result()
        yield from ((done, future.result()) for done, future in waiting)


def _keep(best: dict[int, Match], match: Match) -> None:
    if (known := best.get(match.session)) is None or match.score > known.score:
        best[match.session] = match

"""The served path, for sessions that are judged again and again under different heads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from detector.core.embeddings import Embeddings
from detector.core.pooling import Floats, Integers
from detector.core.sketches import Play, points_of
from detector.interface import DEFAULT_BUDGET, RECORDING, Uploads
from detector.points import Points, Recording
from detector.touch.batch import Batch
from detector.touch.heads import Head, RecordingHead, score_looks
from detector.touch.scorer import TouchScorer

_POINTS_AT_ONCE = 200_000


@dataclass(frozen=True, slots=True)
class Outcome:
    events: int
    """Zero for a session that could not be judged."""
    alerts: Mapping[str, int]
    """In their order: each alert's pattern, and the events that had been seen by then."""
    peaks: Floats
    """Each head's highest score."""


class _Looks(NamedTuple):
    """What `step` showed the heads of one session. Holding the points keeps their id theirs."""

    points: Points
    pools: Floats
    depths: Integers
    recurrence: np.ndarray
    events: Integers


@dataclass(frozen=True, kw_only=True)
class _Probe(RecordingHead):
    """A head that keeps what it is shown."""

    batches: list[Batch] = field(default_factory=list)

    def score(self, batch: Batch) -> Floats:
        self.batches.append(batch)
        return super().score(batch)


@dataclass(frozen=True)
class CachingScorer(TouchScorer):
    """Takes each session through `step` once. References and fits then reuse its looks."""

    _looks: dict[int, _Looks] = field(default_factory=dict, repr=False)

    def embed(self, plays: Sequence[Play]) -> Embeddings:
        if not plays:
            return super().embed(plays)
        looks = self._look([points_of(play) for play in plays])
        fresh = [np.diff(each.depths, prepend=0) > 0 for each in looks]
        return Embeddings(
            np.concatenate([each.pools[rows] for each, rows in zip(looks, fresh, strict=True)]),
            np.concatenate([each.depths[rows] for each, rows in zip(looks, fresh, strict=True)]),
            np.array([rows.sum() for rows in fresh], np.int64),
        )

    def serve(self, sessions: Sequence[Recording], heads: Mapping[str, Head]) -> list[Outcome]:
        """What a worker with these heads and the default budget would make of each session."""
        if not sessions:
            return []
        looks = self._look([each.points for each in sessions])
        columns = zip(*(each[1:] for each in looks), strict=True)
        pools, depths, recurrence, events = map(np.concatenate, columns)
        scores = score_looks(heads, Batch(pools, depths, recurrence), DEFAULT_BUDGET)
        owned = Embeddings(pools, depths, np.array([len(each.depths) for each in looks]))
        alerts: list[dict[str, int]] = [{} for _ in looks]
        for row, matches in scores.matches():
            found = alerts[owned.owners[row]]
            if (column := scores.new_alert(row, matches, found)) is not None:
                found[scores.patterns[column]] = int(events[row])
        totals = [int(each.events.max(initial=0)) for each in looks]
        return list(map(Outcome, totals, alerts, owned.peaks(scores.scores)))

    def _look(self, sessions: Sequence[Points]) -> list[_Looks]:
        new = [points for points in sessions if id(points) not in self._looks]
        batches = np.cumsum([len(points) for points in new]) // _POINTS_AT_ONCE
        for number in np.unique(batches):
            batch = [new[i] for i in np.flatnonzero(batches == number)]
            self._looks.update((id(each.points), each) for each in self._step(batch))
        return [self._looks[id(points)] for points in sessions]

    def _step(self, batch: Sequence[Points]) -> Iterator[_Looks]:
        probe = _Probe(reference=self._generic, score_humans=lambda: np.empty(0, np.float32))
        sessions = self.new_sessions()
        uploads = Uploads.of(batch, [sessions.open() for _ in batch])
        looks = self.step(sessions, uploads, {RECORDING: probe}, DEFAULT_BUDGET)
        seen = probe.batches[0] if probe.batches else Batch.of(super().embed([]))
        recurrence = np.broadcast_to(seen.recurrence, seen.depths.shape)
        for number, points in enumerate(batch):
            rows = looks.uploads == number
            yield _Looks(
                points, seen.pools[rows], seen.depths[rows], recurrence[rows], looks.events[rows]
            )

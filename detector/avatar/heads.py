"""Avatar heads, and how they score a look."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from detector.avatar.gaussian import Doubles
from detector.avatar.negatives import Negatives
from detector.core.calibration import LOWEST, Calibration, Tail, threshold
from detector.core.embeddings import Embeddings
from detector.core.pooling import SPANS, Floats, Integers
from detector.core.references import Member
from detector.core.scores import Rank, Scores

PROJECTION_PRIOR = Tail(start=1.7, decay=0.35)
DISTANCE_PRIOR = Tail(start=0.4, decay=(0.2, 0.16, 0.13, 0.13))
"""How held-out people score on each statistic, across games, connections and modes.

They were set on the tuning players of docs/avatars.md and on simulated ones.
"""


class Statistic(Protocol):
    def score(self, pools: Floats, depths: Integers) -> Floats:
        """Turn the pools [looks, SPANS, D] of `depths` [looks] windows into [looks, SPANS]."""

    def weigh(self, pool: Floats) -> Doubles:
        """[D]: what each feature of one pool adds to the statistic."""


@dataclass(frozen=True)
class Rule:
    """A head at one resolution."""

    statistic: Statistic
    calibration: Calibration
    usual: Floats
    """[3, D]: the humans' 5th, 50th and 95th percentiles."""
    humans: Embeddings
    held_out: Floats
    """[looks of `humans`]: their scores, each by a fit that did not see its player."""
    negatives: Negatives | None = None

    def score(self, pools: Floats, depths: Integers) -> Floats:
        """Return [looks, SPANS]."""
        scores = self.calibration.score(self.statistic.score(pools, depths), depths)
        return self.negatives.silence(pools, scores) if self.negatives else scores

    def score_sessions(self, sessions: Embeddings) -> Floats:
        """[looks]: the score of each look's best pool."""
        return np.asarray(self.score(sessions.pools, sessions.depths).max(1))


@dataclass(frozen=True)
class Head:
    rank: Rank
    rules: Mapping[int, Rule]
    """One for each resolution at which the head can judge. Its facts are those of the finest."""
    example_scores: Sequence[float] = ()
    examples_set_aside: int = 0
    lookalikes: Sequence[Member] = ()
    negatives_ignored: int = 0

    @property
    def humans(self) -> Embeddings:
        return self.rules[min(self.rules)].humans

    @property
    def held_out(self) -> Floats:
        return self.rules[min(self.rules)].held_out

    def threshold(self, budget: float) -> float:
        return threshold(budget)


def score_looks(
    heads: Mapping[str, Head], pools: Floats, depths: Integers, resolutions: Integers, budget: float
) -> Scores:
    pooled = np.full((len(pools), len(SPANS), len(heads)), LOWEST, np.float32)
    for resolution in np.unique(resolutions).tolist():
        rows = np.flatnonzero(resolutions == resolution)
        for column, head in enumerate(heads.values()):
            if rule := head.rules.get(resolution):
                pooled[rows, :, column] = rule.score(pools[rows], depths[rows])
    return Scores.of(heads, pooled, np.zeros(len(pools), bool), budget)

"""Avatar heads, and the rule by which they judge a look."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from detector.avatar.discriminant import Likeness
from detector.avatar.features import WINDOW
from detector.avatar.resampling import FIRST_LOOK, STRIDE, Records
from detector.core.calibration import LOWEST, Calibration, Tail, threshold
from detector.core.embeddings import Embeddings
from detector.core.pooling import SPANS, Floats, Integers
from detector.core.references import Member
from detector.core.scores import Rank, Scores

STYLE = 0.15
"""The share of a human score's variance that is the player's own, and that pooling leaves."""
CRAWL = 0.1
"""Under this share of the humans' pace, an avatar is only swaying where it stands."""


PRIOR = Tail(start=1.0, decay=0.4)
"""How held-out people score on a bot's discriminant."""


@dataclass(frozen=True)
class Rule:
    """A pattern at one grain."""

    likeness: Likeness
    calibration: Calibration
    usual: Floats
    """[3, D]: the humans' 5th, 50th and 95th percentiles."""

    def score(self, pools: Floats, depths: Integers) -> Floats:
        return self.calibration.score(score_spans(self.likeness, pools, depths), depths)


@dataclass(frozen=True)
class Head:
    rules: Mapping[int, Rule]
    """One for each grain at which the examples could be told from the humans."""
    humans: Embeddings
    held_out: Floats
    example_scores: Sequence[float]
    examples_set_aside: int
    expected: float
    least: float
    rank: Rank = Rank.OWN
    lookalikes: Sequence[Member] = ()
    negatives_ignored: int = 0

    def threshold(self, budget: float) -> float:
        return max(threshold(budget, self.expected), self.least)


def score_spans(fit: Likeness, pools: Floats, counts: Integers) -> Floats:
    """Score pools [looks, SPANS, D] of `counts` [looks] windows, giving [looks, SPANS].

    The more play a pool holds, the less a human's strays by chance, and the more it counts.
    """
    steps = FIRST_LOOK + STRIDE * np.minimum(counts[:, None] - 1, SPANS)
    gain = (STYLE + (1 - STYLE) * WINDOW / steps) ** -0.5
    moving = pools[..., 0] > fit.plain.centre[0] + np.log(CRAWL)
    return np.asarray(fit.score(pools) * gain * moving, np.float32)


def score_sessions(fit: Likeness, sessions: Embeddings, rows: Integers | None = None) -> Floats:
    """The statistic [looks, SPANS] of whole sessions, or of just the looks in `rows`."""
    some = slice(None) if rows is None else rows
    return score_spans(fit, sessions.pools[some], sessions.depths[some])


def count_windows(looks: Records) -> Integers:
    """How many windows each look's pools hold."""
    return np.asarray((looks["filled"] - FIRST_LOOK) // STRIDE + 1)


def score_looks(
    heads: Mapping[str, Head], pools: Floats, depths: Integers, grains: Integers, budget: float
) -> Scores:
    pooled = np.full((len(pools), len(SPANS), len(heads)), LOWEST, np.float32)
    for grain in np.unique(grains).tolist():
        rows = np.flatnonzero(grains == grain)
        for column, head in enumerate(heads.values()):
            if rule := head.rules.get(grain):
                pooled[rows, :, column] = rule.score(pools[rows], depths[rows])
    return Scores.of(heads, pooled, np.zeros(len(pools), bool), budget)

"""Avatar heads, and the rule by which they judge a look."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from detector.avatar.discriminant import Likeness
from detector.avatar.features import WINDOW
from detector.avatar.resampling import FIRST_LOOK, STRIDE, Records
from detector.core.calibration import Threshold
from detector.core.embeddings import Embedded
from detector.core.pooling import SPANS, Floats, Integers

STYLE = 0.15
"""The share of a human score's variance that is the player's own, and that pooling leaves."""
CRAWL = 0.1
"""Under this share of the humans' pace, an avatar is only swaying where it stands."""


@dataclass(frozen=True)
class Rule:
    """A pattern at one grain."""

    likeness: Likeness
    threshold: Threshold
    usual: Floats
    """[3, D]: the humans' 5th, 50th and 95th percentiles."""
    humans: Embedded
    human_scores: Floats
    """[windows of `humans`], each by a fit that did not see its player."""
    example_scores: Floats
    set_aside: int


Head = Mapping[int, Rule]
"""A rule for each grain at which the examples could be told from the humans."""


def score_spans(fit: Likeness, pools: Floats, counts: Integers) -> Floats:
    """Score pools [looks, SPANS, D] of `counts` [looks] windows, giving [looks, SPANS].

    The more play a pool holds, the less a human's strays by chance, and the more it counts.
    """
    steps = FIRST_LOOK + STRIDE * np.minimum(counts[:, None] - 1, SPANS)
    gain = (STYLE + (1 - STYLE) * WINDOW / steps) ** -0.5
    moving = pools[..., 0] > fit.plain.centre[0] + np.log(CRAWL)
    return np.asarray(fit.score(pools) * gain * moving, np.float32)


def score_sessions(fit: Likeness, sessions: Embedded, rows: Integers | None = None) -> Floats:
    """The score that each look of whole sessions would get live, or just those in `rows`."""
    some = slice(None) if rows is None else rows
    return np.asarray(score_spans(fit, sessions.pools.numpy()[some], sessions.numbers[some]).max(1))


def count_windows(looks: Records) -> Integers:
    """How many windows each look's pools hold."""
    return np.asarray((looks["filled"] - FIRST_LOOK) // STRIDE + 1)


def judge(
    heads: Sequence[Head], pools: Floats, looks: Records, budget: float
) -> tuple[Floats, Floats]:
    """Return scores and thresholds [looks, heads]. The heads share the budget equally.

    A head with no rule for a look's grain scores it 0 against 1.
    """
    scores = np.zeros((len(looks), len(heads)), np.float32)
    thresholds = np.ones_like(scores)
    for grain in np.unique(looks["grain"]).tolist():
        rows = np.flatnonzero(looks["grain"] == grain)
        some, counts, numbers = pools[rows], count_windows(looks)[rows], looks["number"][rows]
        for column, head in enumerate(heads):
            if rule := head.get(grain):
                scores[rows, column] = score_spans(rule.likeness, some, counts).max(1)
                thresholds[rows, column] = rule.threshold.at(numbers, budget / len(heads))
    return scores, thresholds

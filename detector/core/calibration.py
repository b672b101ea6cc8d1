"""From a head's raw statistic to a score that means the same for every head, in both lanes.

A score is a surprise in nats: about e^-score of honest sessions ever reach it. Two exponential
tails say how honest sessions score. The prior is that of held-out people across many games and
clients, and the other is fitted to the game's own reference. The more cautious one counts, as
the next player may be like those of the reference, or like nobody in it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from detector.core.embeddings import Embeddings
from detector.core.pooling import SPANS, Floats, Integers, distinct

LOWEST = -100.0
"""The score of a look that a head has nothing to say about."""
TAIL_SHARE, TAIL_SESSIONS = 0.1, 12
"""A game's tail is fitted to this share of its sessions, or this many, but half at the most."""
PRIOR_SESSIONS = 10.0
"""The prior's decay counts for as much as this many sessions of the game's tail."""
MOST_EXCESS = 4.0
"""In the prior's decays. A session that is further out is an outlier, or an unlabelled cheat."""
MOST_CHANCES = 30
"""Windows. A longer session is discounted no further, so that a cheat may begin at any time."""
MARGIN = 0.4
"""How far a threshold moves towards a pattern's examples, on a logarithmic scale."""


@dataclass(frozen=True)
class Tail:
    """One in e^k honest sessions passes `start + k * decay`. Each is one value, or one a pool."""

    start: ArrayLike
    decay: ArrayLike

    @classmethod
    def fit(cls, prior: Self, raw: Floats, humans: Embeddings, share: float = TAIL_SHARE) -> Self:
        """Fit the statistic [looks, SPANS] of humans, each from a fit that did not see them."""
        usual = np.asarray(prior.decay)
        fair = np.where(humans.telling, raw - usual * _chances(humans.numbers), -np.inf)
        peaks = np.sort(humans.peaks(fair), axis=0)
        count = max(min(len(peaks) // 2, TAIL_SESSIONS), int(share * len(peaks)), 1)
        start = peaks[-count - 1]
        excess = np.minimum(peaks[-count:] - start, MOST_EXCESS * usual).sum(0)
        decay = (excess + PRIOR_SESSIONS * usual) / (count + PRIOR_SESSIONS)
        return cls(start + decay * np.log(count / len(peaks)), decay)

    def surprise(self, raw: Floats) -> Floats:
        start, decay = self._arrays
        return np.asarray((raw - start) / decay, np.float32)

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats]:
        return np.asarray(self.start, np.float32), np.asarray(self.decay, np.float32)


@dataclass(frozen=True)
class Calibration:
    prior: Tail
    own: Tail | None = None

    def score(self, raw: Floats, depths: Integers) -> Floats:
        """Score the statistic [looks, SPANS] of looks that have pooled `depths` windows."""
        return self.discounted(raw, discounts(depths))

    def discounted(self, raw: Floats, discounts: Floats) -> Floats:
        """The same, for looks whose `discounts` several statistics share."""
        scores = self.prior.surprise(raw)
        if self.own:
            scores = np.minimum(scores, self.own.surprise(raw))
        return np.asarray(np.fmax(scores - discounts, LOWEST))


def threshold(budget: float, examples: float = 0.0) -> float:
    """The score that `budget` of honest sessions pass.

    Where a pattern's `examples` usually score far more, some of that room is kept as a margin.
    """
    least = float(-np.log(budget))
    return float(least * max(examples / least, 1.0) ** MARGIN)


def discounts(depths: Integers) -> Floats:
    """[looks, SPANS]: what comes off each pool's score. It is all, until the pool is distinct."""
    return np.where(distinct(depths), _chances(depths), np.inf)


def _chances(depths: Integers) -> Floats:
    """[looks, SPANS]: the log of how often each pool has been filled afresh.

    Taking it off keeps a long session from spending more of the budget than a short one.
    """
    return np.asarray(
        np.log(np.maximum(depths.clip(max=MOST_CHANCES)[:, None] / SPANS, 1)), np.float32
    )

"""From a false-alert budget to the score that a look must pass."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from detector.core.embeddings import Embedded
from detector.core.pooling import Floats, Integers
from detector.interface import DEFAULT_BUDGET

RISE = 0.5
"""Added for each e-fold of a session's looks, so that long sessions spend no more budget."""
MARGIN = 0.25
"""How far a threshold moves towards the examples, on a logarithmic scale."""
USUAL_DECAY, USUAL_DECAY_WEIGHT = 0.5, 6.0
"""What is assumed of the tail before the reference speaks, and how many sessions that is worth."""


@dataclass(frozen=True)
class Threshold:
    """An exponential tail: `share` of human sessions pass `start`, fewer by e at each `decay`."""

    start: float
    share: float
    decay: float
    floor: float = 0.0
    examples: float = 0.0
    """Their usual score. Where it is far from the humans, some of the room is kept as a margin."""

    @classmethod
    def fit(cls, humans: Embedded, scores: Floats) -> Self:
        """Fit the scores [windows] of humans whom the head's fit did not see."""
        peaks = np.sort(humans.peaks(scores - _rise(humans.numbers)))
        count = max(min(len(peaks) // 2, 12), len(peaks) // 10, 1)
        start = peaks[-count - 1]
        excess = (peaks[-count:] - start).sum() + USUAL_DECAY * USUAL_DECAY_WEIGHT
        return cls(float(start), count / len(peaks), float(excess / (count + USUAL_DECAY_WEIGHT)))

    def budgeted(self, budget: float) -> float:
        return float(self.start + self.decay * np.log(self.share / budget))

    def at(self, numbers: Integers, budget: float) -> Floats:
        """The threshold of looks with these numbers, for a budget per session."""
        least = self.budgeted(budget)
        margin = (self.examples / least) ** MARGIN if self.examples > least > 0 else 1.0
        return np.asarray(np.maximum(least * margin + _rise(numbers), self.floor), np.float32)


def strictest(*thresholds: Threshold) -> Threshold:
    return max(thresholds, key=lambda threshold: threshold.budgeted(DEFAULT_BUDGET))


def _rise(numbers: Integers) -> Floats:
    return (RISE * np.log(numbers)).astype(np.float32)

"""The statistic of `anomaly`: the higher of two measures, each calibrated on honest play.

A measure weighs three signs: the encoder's log-odds of a machine, the log-odds of a cheat by the
game's classifier, and the log of the squared distance from honest play.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from detector.core.calibration import Calibration
from detector.core.pooling import Floats
from detector.touch.network.architecture import MACHINE


class Weights(NamedTuple):
    encoder: float = 0
    classifier: float = 0
    distance: float = 0

    def of(self, signs: Floats) -> Floats:
        return np.asarray(signs @ np.array(self, np.float32))


ENCODER, DISTANCE = Weights(encoder=1), Weights(distance=1)
AGREEMENT = Weights(encoder=0.5, classifier=0.5, distance=2)
"""A tool unlike any in the bank shows a little in every sign, and an unusual hand in just one."""


class Measure(NamedTuple):
    weights: Weights
    calibration: Calibration


@dataclass(frozen=True)
class Oddness:
    typical: Floats
    """[SPANS]: the usual log of a held-out honest session's squared distance."""
    measures: Sequence[Measure]

    def score(self, pools: Floats, squares: Floats, discounts: Floats) -> Floats:
        """[looks, SPANS], from described pools and their squared distances."""
        signs = signs_of(pools, squares, self.typical)
        scores = [
            calibration.discounted(weights.of(signs), discounts)
            for weights, calibration in self.measures
        ]
        return np.asarray(np.max(scores, axis=0))


def signs_of(pools: Floats, squares: Floats, typical: Floats) -> Floats:
    """[looks, SPANS, signs]. Where a reference has no classifier, the second means nothing."""
    far = np.log(squares + 1e-9) - typical
    return np.stack([pools[..., MACHINE], pools[..., -1], far], axis=-1, dtype=np.float32)

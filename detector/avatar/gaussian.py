"""The mean and the covariance of some windows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from detector.core.pooling import Floats, Integers

Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class Gaussian:
    mean: Doubles
    """[D]"""
    covariance: Doubles
    """[D, D]"""
    size: int
    """How many windows it was fitted to."""

    @classmethod
    def fit(cls, windows: Floats, owners: Integers) -> Self:
        """Fit windows [rows, D], so that every owner counts the same, however many they have."""
        weights = 1 / np.bincount(owners)[owners]
        weights /= weights.sum()
        mean = weights @ windows
        offsets = windows - mean
        return cls(mean, (offsets.T * weights) @ offsets, len(windows))

"""How far honest play strays from a game's mean, and how far a look lies beyond that.

Some of the variance lasts for a whole session: the player's style, their connection, the map and
the mode. The rest is chance, which pooling averages out. A reference shows style and chance, but
seldom every connection and mode. What those do to each feature is read from `conditions.npy`,
which `python -m replay.evaluation.avatar.shifts` measures on simulated play.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import numpy as np

from detector.avatar.features import PACE, WINDOW
from detector.avatar.gaussian import Doubles, Gaussian
from detector.avatar.resampling import FIRST_LOOK, STRIDE
from detector.core.pooling import SPANS, Floats, Integers

SHIFTS = Path(__file__).with_name("conditions.npy")
"""[resolutions, 2, conditions, D]: a condition adds `offset + slope * feature` to each feature."""
STYLE = 0.2
"""The share of the reference's variance that is taken to last for a whole session."""
CONDITIONS = 0.4
"""The variance along each condition's shift, as a share of that shift squared."""
SCATTER = 0.05
"""This share of the conditions' variance is also added to each feature alone, as games differ."""
ODD_MINUTES = 10.0
"""People's oddest minutes have this many times the usual variance, in no set direction."""
CRAWL = 1 / 3
"""Under this share of the expected pace, an avatar mostly sways where it stands."""
_MINUTE = 0.5
"""The share of chance that is left after a minute of play. The whitening suits such a pool."""


@dataclass(frozen=True)
class HonestPlay:
    windows: Gaussian
    """The reference's own, with a ridge that grows where they are few."""
    lasting: Doubles
    """[D, D]: the covariance that no amount of pooling reduces."""
    chance: Doubles
    """[D, D]: the further covariance of a single window."""

    @classmethod
    def fit(cls, humans: Gaussian, resolution: int) -> Self:
        ridge = humans.covariance.diagonal() * len(humans.mean) / humans.size + 1e-6
        covariance = humans.covariance + np.diag(ridge)
        offsets, slopes = _shifts()[resolution]
        shifts = offsets + slopes * humans.mean
        conditions = CONDITIONS * shifts.T @ shifts
        lasting = STYLE * covariance + conditions + SCATTER * np.diag(conditions.diagonal())
        windows = Gaussian(humans.mean, covariance, humans.size)
        return cls(windows, lasting, (1 - STYLE) * covariance)

    @cached_property
    def whitening(self) -> Doubles:
        """[D, D]: to axes on which a minute of honest play is round, and chance is uncorrelated."""
        whitening = np.linalg.inv(np.linalg.cholesky(self.lasting + _MINUTE * self.chance)).T
        return np.asarray(whitening @ np.linalg.eigh(whitening.T @ self.chance @ whitening)[1])

    def whiten(self, pools: Floats | Doubles) -> Doubles:
        return np.asarray((pools - self.windows.mean) @ self.whitening)

    def score(self, pools: Floats, depths: Integers) -> Floats:
        """The statistic of `anomaly`: the distance of those pools that are on the move."""
        moving = is_moving(pools, self.windows.mean[PACE])
        return np.asarray(self.distance(pools, depths) * moving)

    def distance(self, pools: Floats, depths: Integers) -> Floats:
        """[looks, SPANS]: the Mahalanobis distance of pools [looks, SPANS, D], per feature."""
        left = ODD_MINUTES * chance_left(depths)[..., None]
        squares = self.whiten(pools) ** 2 / (1 + (left - _MINUTE) * self._chance_on_axes)
        return np.asarray(np.sqrt(squares.mean(-1)), np.float32)

    def weigh(self, pool: Floats) -> Doubles:
        """[D]: what each feature of one pool adds to its distance."""
        return np.asarray((pool - self.windows.mean) * (self.whitening @ self.whiten(pool)))

    @cached_property
    def _chance_on_axes(self) -> Doubles:
        return np.asarray((self.whitening * (self.chance @ self.whitening)).sum(0))


def chance_left(depths: Integers) -> Doubles:
    """[looks, SPANS]: the share of a window's chance variance that is left in each pool."""
    return np.asarray(WINDOW / (FIRST_LOOK + STRIDE * np.minimum(depths[:, None] - 1, SPANS)))


def is_moving(pools: Floats, log_pace: float) -> np.ndarray:
    return np.asarray(pools[..., PACE] > log_pace + np.log(CRAWL))


@cache
def _shifts() -> Floats:
    return np.asarray(np.load(SHIFTS))

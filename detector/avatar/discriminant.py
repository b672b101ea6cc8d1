"""The closed-form fit: Fisher's discriminant between windows of humans and of a bot."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from detector.avatar.augmentation import Doubles
from detector.core.pooling import Floats, Integers

RIDGE = 0.1
"""In human variances. It grows where the humans are few."""
LEAST_SPREAD = 0.02
"""No feature is trusted to be steadier than this, as height would be in a flat game."""
EVENNESS = 0.7
"""0 would weigh every window alike, and 1 every player."""
DISGUISED = 0.7
"""A disguised bot scores at most this share of the plain one: a disguise is only a guess."""


@dataclass(frozen=True)
class Cloud:
    """The mean [D] and the covariance [D, D] of some windows."""

    mean: Doubles
    covariance: Doubles
    size: int

    @classmethod
    def of(cls, windows: Floats, owners: Integers) -> Self:
        """Sum up windows [rows, D], so that an owner with many does not drown the others."""
        weights = np.bincount(owners)[owners] ** -EVENNESS
        weights /= weights.sum()
        mean = weights @ windows
        offsets = windows - mean
        return cls(mean, (offsets.T * weights) @ offsets, len(windows))


@dataclass(frozen=True)
class Discriminant:
    centre: Doubles
    whitening: Doubles
    """[D, D]: to coordinates in which humans and examples are round, taken together."""
    aim: Doubles
    """[D], of unit length: from the humans towards the examples."""
    spread: float
    """The humans' standard deviation along `aim`."""
    usual_aside: float
    """The mean squared distance from that axis, of the class that strays further."""
    distance: float
    """The score of the examples' mean."""

    @classmethod
    def fit(cls, humans: Cloud, examples: Cloud) -> Self:
        features = len(humans.mean)
        floor = np.diag(humans.covariance.diagonal() + LEAST_SPREAD**2)
        ridge = floor * (RIDGE + features / humans.size)
        share = 0.5 * examples.size / (examples.size + features)
        covariance = (1 - share) * humans.covariance + share * examples.covariance + ridge
        whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
        offset = (examples.mean - humans.mean) @ whitening
        length = max(float(np.linalg.norm(offset)), 1e-9)
        aim = offset / length
        both = [whitening.T @ (c.covariance + ridge) @ whitening for c in (humans, examples)]
        spread = max(float(np.sqrt(aim @ both[0] @ aim)), 1e-9)
        aside = max(float(np.trace(cloud)) for cloud in both)
        return cls(humans.mean, whitening, aim, spread, aside, length / spread)

    def score(self, windows: Floats) -> Floats:
        """Score [..., D] in human standard deviations towards the examples.

        A window far from the axis is like neither class, and its score shrinks accordingly: a
        player who is odd in some other way than the bot is not taken for it.
        """
        whitened = (windows - self.centre) @ self.whitening
        along = whitened @ self.aim
        aside = np.einsum("...d,...d->...", whitened, whitened) - along**2
        doubt = np.sqrt(np.maximum(aside / self.usual_aside, 1))
        return np.asarray(along / (self.spread * doubt), np.float32)

    def weigh(self, window: Floats) -> Doubles:
        """[D]: what each feature of one window adds to its score, up to a common factor."""
        return np.asarray((window - self.centre) * (self.whitening @ self.aim))


@dataclass(frozen=True)
class Likeness:
    """A discriminant for a bot as it was shown, then one for each disguise. The highest speaks."""

    fits: tuple[Discriminant, ...]
    weights: tuple[float, ...]

    @classmethod
    def fit(cls, humans: Cloud, plain: Cloud, disguised: Sequence[Cloud] = ()) -> Self:
        first, *others = (Discriminant.fit(humans, cloud) for cloud in (plain, *disguised))
        weights = (min(DISGUISED * first.distance / other.distance, 1) for other in others)
        return cls((first, *others), (1.0, *weights))

    @property
    def plain(self) -> Discriminant:
        return self.fits[0]

    def score(self, windows: Floats) -> Floats:
        return np.asarray(self._scores(windows).max(0))

    def weigh(self, window: Floats) -> Doubles:
        return self.fits[self._scores(window).argmax()].weigh(window)

    def _scores(self, windows: Floats) -> Floats:
        pairs = zip(self.weights, self.fits, strict=True)
        return np.array([weight * fit.score(windows) for weight, fit in pairs], np.float32)

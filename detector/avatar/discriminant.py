"""Linear discriminants between honest play and one bot, as it was shown and under noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from detector.avatar.features import PACE
from detector.avatar.gaussian import Doubles, Gaussian
from detector.avatar.honest import HonestPlay, chance_left, is_moving
from detector.core.pooling import Floats, Integers


@dataclass(frozen=True)
class Discriminant:
    """It has a direction for each form of the bot, and the one that scores highest counts."""

    honest: HonestPlay
    directions: Doubles
    """[D, forms]: towards each form's mean, whitened and at unit length."""
    distances: Doubles
    """[forms]: how far each form's mean lies along its direction."""
    lasting: Doubles
    chance: Doubles
    """[forms] each: the two variances of honest play along the directions."""
    usual_residuals: Doubles
    """[forms]: a window's mean squared distance from the axis, in the class that strays more."""
    log_pace: float
    """That of the humans or of the bot, whichever is slower."""

    @classmethod
    def fit(cls, honest: HonestPlay, forms: Sequence[Gaussian]) -> Self:
        """The first form is the bot as it was shown, and any others are its augmentations."""
        whitening = honest.whitening
        offsets = honest.whiten(np.array([form.mean for form in forms])).T + 1e-12
        distances = np.linalg.norm(offsets, axis=0)
        weights = whitening @ offsets / distances
        lasting, chance = (
            (weights * (c @ weights)).sum(0) for c in (honest.lasting, honest.chance)
        )
        scatter = [(whitening * (c.covariance @ whitening)).sum() for c in (honest.windows, *forms)]
        residuals = np.maximum(scatter[1:], scatter[0])
        log_pace = min(honest.windows.mean[PACE], forms[0].mean[PACE])
        return cls(honest, offsets / distances, distances, lasting, chance, residuals, log_pace)

    def score(self, pools: Floats, depths: Integers) -> Floats:
        """Score pools [looks, SPANS, D] in honest standard deviations towards the bot."""
        spreads = np.sqrt(self.lasting + self.chance * chance_left(depths)[..., None])
        scores = (self._project(pools) / spreads).max(-1)
        return np.asarray(scores * is_moving(pools, self.log_pace), np.float32)

    def progress(self, pools: Floats) -> Floats:
        """[..., forms] for pools [..., D]: 0 at the honest mean, and 1 at that of each form."""
        return np.asarray(self._project(pools) / self.distances, np.float32)

    def weigh(self, pool: Floats) -> Doubles:
        """[D]: what each feature of one pool adds to its score, up to a common factor."""
        weights = self.honest.whitening @ self.directions[:, self._project(pool).argmax()]
        return np.asarray((pool - self.honest.windows.mean) * weights)

    def _project(self, pools: Floats) -> Doubles:
        """[..., forms]. A pool far from an axis is like neither class, so its projection shrinks.

        A player who is odd in some other way than the bot is then not taken for it.
        """
        whitened = self.honest.whiten(pools)
        along = whitened @ self.directions
        residuals = (whitened**2).sum(-1, keepdims=True) - along**2
        return np.asarray(along / np.sqrt(np.maximum(residuals / self.usual_residuals, 1)))

"""The closed-form fit: whiten by the humans, then point at the examples.

Each pool has a whitening of its own, as a longer pool strays less by chance.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self, TypeAlias

import numpy as np

Array: TypeAlias = Any

BEND = 6.0
"""Standard deviations past which a dimension grows only logarithmically."""
_PRIORS = ((0.02, 0.001), (0.3, 0.001))
"""The least variance of a dimension and the ridge, each as a constant and with eight players."""
_SHRINKAGE, _REGULARISER = 2.0, (0.37, 0.007)


@dataclass(frozen=True)
class Whitened:
    values: Array
    """[looks, pools, D]"""
    squares: Array
    """[looks, pools]: the squared Mahalanobis distance from the humans."""


@dataclass(frozen=True)
class Whitening:
    """Maps pools [looks, pools, D] to coordinates in which the humans are round."""

    centre: Array
    scale: Array
    """[pools, D] each"""
    matrix: Array
    """[pools, D, D], upper triangular, applied to standardised pools."""
    regulariser: Array
    """[2]: the constant and the weight of the residual, in what `project` divides by."""
    shrinkage: Array
    """[D]: how far one example may stray in a dimension by chance."""

    def of_pool(self, pool: int) -> Self:
        """The whitening of looks [looks, 1, D] that hold this pool alone."""
        one = slice(pool, pool + 1)
        return replace(
            self, centre=self.centre[one], scale=self.scale[one], matrix=self.matrix[one]
        )

    def standardise(self, pools: Array) -> Array:
        return bend(pools - self.centre, self.scale)

    def __call__(self, pools: Array) -> Whitened:
        pieces = [self._rotate(self.standardise(pools[rows])) for rows in pieces_of(len(pools))]
        values = np.concatenate(pieces) if len(pieces) > 1 else pieces[0]
        return Whitened(values, np.vecdot(values, values))

    def direction(self, offsets: Array, shots: float) -> Array:
        """Unit vectors [heads, pools, D] along examples' mean standardised offsets.

        A dimension counts for less where chance explains its offset.
        """
        evidence = offsets * offsets * shots
        return unit(self._rotate(offsets * evidence / (evidence + self.shrinkage)))

    def project(self, whitened: Whitened, directions: Array) -> Array:
        """How far looks lie along directions [heads, pools, D], giving [looks, pools, heads].

        As in Student's t, this is divided by the residual distance from the axis. So a player who
        is odd in some other way than the examples scores low, however odd.
        """
        along = _by_pool(whitened.values, directions.swapaxes(0, 1).mT)
        residual = (whitened.squares[..., None] - along * along).clip(0)
        return along / np.sqrt(self.regulariser[0] + self.regulariser[1] * residual)

    def ceiling(self, pools: Array, direction: Array) -> Array:
        """[looks, pools]: a cheap upper bound of `project`, along one direction [pools, D].

        It leaves out the residual, and the bend, which takes at most z^3 / 6 BEND^2 off a value z.
        """
        weights = (self.matrix @ direction[..., None])[..., 0]
        linear, cubic = weights / self.scale, abs(weights) / (6 * BEND**2 * self.scale**3)
        along = [
            np.vecdot(each, linear) + np.vecdot(abs(each) * each * each, cubic)
            for each in (pools[rows] - self.centre for rows in pieces_of(len(pools), 64))
        ]
        return np.concatenate(along).clip(0) / np.sqrt(self.regulariser[0])

    def _rotate(self, standardised: Array) -> Array:
        """By halves, which skips a quarter of the matrix that is all zeros."""
        half = standardised.shape[-1] // 2
        first = _by_pool(standardised[..., :half], self.matrix[:, :half, :half])
        second = _by_pool(standardised, self.matrix[..., half:])
        return np.concatenate([first, second], axis=-1)


@dataclass(frozen=True)
class Metric:
    """What is assumed of how people vary, to steady a whitening that rests on few of them."""

    floor: Array
    ridge: Array
    """[2, D] each"""
    factors: Array
    clients: Array
    """[D, rank] each. The second has the directions in which a client moves any game's play."""
    shrinkage: Array
    regulariser: Array
    """The logs of the whitening's."""

    @classmethod
    def plain(cls, dimensions: int) -> Self:
        """A ridge alone, which is all that a reference needs once its bank shows the variety."""
        floor, ridge = np.log(np.array(_PRIORS, np.float32))[..., None].repeat(dimensions, -1)
        none = np.zeros((dimensions, 0), np.float32)
        shrinkage, regulariser = np.float32(_SHRINKAGE), np.array(_REGULARISER, "f4")
        return cls(floor, ridge, none, none, np.log(shrinkage), np.log(regulariser))

    @classmethod
    def read(cls, arrays: Mapping[str, Array], dimensions: int) -> Self:
        """Models of formats 1 and 2 hold one that was learnt for references without a bank."""
        if "metric.floor" not in arrays:
            return cls.plain(dimensions)
        return cls(*(arrays[f"metric.{each.name}"] for each in fields(cls)))

    def __call__(self, humans: Array, weights: Array, players: float) -> Whitening:
        """Fit pools [looks, pools, D] with weights [looks, pools]."""
        scarcity = 8 / players
        weights = weights / weights.sum(0)
        centre = _weighted_sum(weights, humans)
        floor, ridge, pieces = np.exp(self.floor), np.exp(self.ridge), pieces_of(len(humans))
        variance = sum(_weighted_sum(weights[at], (humans[at] - centre) ** 2) for at in pieces)
        scale = np.sqrt(variance + floor[0] + scarcity * floor[1])
        bent = (bend(humans[at] - centre, scale) * np.sqrt(weights[at, :, None]) for at in pieces)
        covariance = sum(rows.mT @ rows for rows in (each.swapaxes(0, 1) for each in bent))
        clients = self.clients / scale[..., None]
        prior = np.diag(ridge[0] + scarcity * ridge[1] + 0.01)
        prior = prior + (0.2 + scarcity) * self.factors @ self.factors.T
        lower = np.linalg.cholesky(covariance + clients @ clients.mT + prior)
        matrix = np.linalg.inv(lower.mT)
        return Whitening(centre, scale, matrix, np.exp(self.regulariser), np.exp(self.shrinkage))


def unit(vectors: Array) -> Array:
    """Scale vectors [..., D] to a length of one. Zero stays zero."""
    return vectors / np.sqrt(np.vecdot(vectors, vectors).clip(1e-24))[..., None]


def pieces_of(looks: int, size: int = 256) -> list[slice]:
    """At least one piece, and each so small that it stays in the processor's cache."""
    return [slice(at, at + size) for at in range(0, max(looks, 1), size)]


def _by_pool(vectors: Array, matrices: Array) -> Array:
    """[looks, pools, D] times [pools, D, E]"""
    return (vectors.swapaxes(0, 1) @ matrices).swapaxes(0, 1)


def _weighted_sum(weights: Array, pools: Array) -> Array:
    return (weights.T[:, None] @ pools.swapaxes(0, 1))[:, 0]


def bend(offsets: Array, scale: Array, knee: float = BEND) -> Array:
    """Standardise, and grow only logarithmically past `knee`. This is asinh, but quicker."""
    scaled = offsets / (knee * scale)
    return knee * np.copysign(np.log(abs(scaled) + np.sqrt(scaled * scaled + 1)), scaled)

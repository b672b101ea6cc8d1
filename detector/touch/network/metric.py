"""The closed-form fit: whiten by the humans, then point at the examples.

Each pool has a whitening of its own, as a longer pool strays less by chance. Training
differentiates through this code with torch's tensors, and workers run it with numpy's arrays.
"""

import sys
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""Of numpy or of torch, but the same throughout one fit."""

BEND = 6.0
"""Standard deviations past which a dimension grows only logarithmically."""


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
        return _bend(pools - self.centre, self.scale)

    def __call__(self, pools: Array) -> Whitened:
        xp = _library(pools)
        pieces = [self._rotate(self.standardise(pools[rows])) for rows in pieces_of(len(pools))]
        values = xp.concatenate(pieces) if len(pieces) > 1 else pieces[0]
        return Whitened(values, xp.linalg.vecdot(values, values))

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
        return along / _library(along).sqrt(self.regulariser[0] + self.regulariser[1] * residual)

    def ceiling(self, pools: Array, direction: Array) -> Array:
        """[looks, pools]: a cheap upper bound of `project`, along one direction [pools, D].

        It leaves out the residual, and the bend, which takes at most z^3 / 6 BEND^2 off a value z.
        """
        xp, weights = _library(pools), (self.matrix @ direction[..., None])[..., 0]
        linear, cubic = weights / self.scale, abs(weights) / (6 * BEND**2 * self.scale**3)
        along = [
            xp.linalg.vecdot(each, linear) + xp.linalg.vecdot(abs(each) * each * each, cubic)
            for each in (pools[rows] - self.centre for rows in pieces_of(len(pools), 64))
        ]
        return xp.concatenate(along).clip(0) / xp.sqrt(self.regulariser[0])

    def _rotate(self, standardised: Array) -> Array:
        """By halves, which skips a quarter of the matrix that is all zeros."""
        half = standardised.shape[-1] // 2
        first = _by_pool(standardised[..., :half], self.matrix[:, :half, :half])
        second = _by_pool(standardised, self.matrix[..., half:])
        return _library(first).concatenate([first, second], axis=-1)


@dataclass(frozen=True)
class Metric:
    """What training learns of how people and their clients vary, to steady a game's whitening."""

    floor: Array
    ridge: Array
    """[2, D] each"""
    factors: Array
    clients: Array
    """[D, rank] each. The second has the directions in which a client moves any game's play."""
    shrinkage: Array
    regulariser: Array
    """The logs of the whitening's."""

    def __call__(self, humans: Array, weights: Array, players: float) -> Whitening:
        """Fit pools [looks, pools, D] with weights [looks, pools]."""
        xp, scarcity = _library(humans), 8 / players
        weights = weights / weights.sum(0)
        centre = _weighted_sum(weights, humans)
        floor, ridge, pieces = xp.exp(self.floor), xp.exp(self.ridge), pieces_of(len(humans))
        variance = sum(_weighted_sum(weights[at], (humans[at] - centre) ** 2) for at in pieces)
        scale = xp.sqrt(variance + floor[0] + scarcity * floor[1])
        bent = (_bend(humans[at] - centre, scale) * xp.sqrt(weights[at, :, None]) for at in pieces)
        covariance = sum(rows.mT @ rows for rows in (each.swapaxes(0, 1) for each in bent))
        clients = self.clients / scale[..., None]
        prior = xp.diag(ridge[0] + scarcity * ridge[1] + 0.01)
        prior = prior + (0.2 + scarcity) * self.factors @ self.factors.T
        lower = xp.linalg.cholesky(covariance + clients @ clients.mT + prior)
        matrix = xp.linalg.inv(lower.mT)
        return Whitening(centre, scale, matrix, xp.exp(self.regulariser), xp.exp(self.shrinkage))


def unit(vectors: Array) -> Array:
    """Scale vectors [..., D] to a length of one. Zero stays zero."""
    xp = _library(vectors)
    return vectors / xp.sqrt(xp.linalg.vecdot(vectors, vectors).clip(1e-24))[..., None]


def pieces_of(looks: int, size: int = 256) -> list[slice]:
    """At least one piece, and each so small that it stays in the processor's cache."""
    return [slice(at, at + size) for at in range(0, max(looks, 1), size)]


def _library(array: Array) -> Any:
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def _by_pool(vectors: Array, matrices: Array) -> Array:
    """[looks, pools, D] times [pools, D, E]"""
    return (vectors.swapaxes(0, 1) @ matrices).swapaxes(0, 1)


def _weighted_sum(weights: Array, pools: Array) -> Array:
    return (weights.T[:, None] @ pools.swapaxes(0, 1))[:, 0]


def _bend(offsets: Array, scale: Array) -> Array:
    """`BEND * asinh(offsets / scale / BEND)`, written out as both libraries' asinh is slow."""
    xp, scaled = _library(offsets), offsets / (BEND * scale)
    return BEND * xp.copysign(xp.log(abs(scaled) + xp.sqrt(scaled * scaled + 1)), scaled)

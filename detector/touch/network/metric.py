"""The closed-form fit: whiten by the humans, then point at the examples.

Each pool has a whitening of its own, as a longer pool strays less by chance. Training
differentiates through this code, and workers run it as it is.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

BEND = 6.0
"""Standard deviations past which a dimension grows only logarithmically."""
_LOOKS_AT_ONCE = 128
"""So few that they stay in the processor's cache."""


@dataclass(frozen=True)
class Whitened:
    values: Tensor
    """[looks, pools, D]"""
    squares: Tensor
    """[looks, pools]: the squared Mahalanobis distance from the humans."""


@dataclass(frozen=True)
class Whitening:
    """Maps pools [looks, pools, D] to coordinates in which the humans are round."""

    centre: Tensor
    scale: Tensor
    """[pools, D] each"""
    matrix: Tensor
    """[pools, D, D], applied to standardised pools."""
    regulariser: Tensor
    """[2]: the constant and the weight of the residual, in what `project` divides by."""
    shrinkage: Tensor
    """[D]: how far one example may stray in a dimension by chance."""

    def standardise(self, pools: Tensor) -> Tensor:
        return _bend((pools - self.centre) / self.scale)

    def __call__(self, pools: Tensor) -> Whitened:
        pieces = torch.split(pools, _LOOKS_AT_ONCE)
        values = torch.cat([self._rotate(self.standardise(piece)) for piece in pieces])
        return Whitened(values, values.square().sum(-1))

    def direction(self, offsets: Tensor, shots: float | Tensor) -> Tensor:
        """Unit vectors [heads, pools, D] along examples' mean standardised offsets.

        A dimension counts for less where chance explains its offset.
        """
        evidence = offsets.square() * shots
        shrunk = offsets * evidence / (evidence + self.shrinkage)
        return nn.functional.normalize(self._rotate(shrunk), dim=-1)

    def project(self, whitened: Whitened, directions: Tensor) -> Tensor:
        """How far looks lie along directions [heads, pools, D], giving [looks, pools, heads].

        As in Student's t, this is divided by the residual distance from the axis. So a player who
        is odd in some other way than the examples scores low, however odd.
        """
        along = torch.einsum("lpd,hpd->lph", whitened.values, directions)
        residual = (whitened.squares[..., None] - along.square()).clamp(0)
        return along / (self.regulariser[0] + self.regulariser[1] * residual).sqrt()

    def _rotate(self, standardised: Tensor) -> Tensor:
        return torch.einsum("lpd,pde->lpe", standardised, self.matrix)


def _bend(values: Tensor) -> Tensor:
    """`BEND * asinh(values / BEND)`, written out because torch's asinh is seven times slower."""
    scaled = values / BEND
    sign = torch.ones_like(scaled).copysign(scaled.detach())
    return (BEND * sign) * (sign * scaled + (scaled.square() + 1).sqrt()).log()


class Metric(nn.Module):
    """What training learns of how people and their clients vary, to steady a game's whitening."""

    def __init__(self, dimensions: int, rank: int = 24) -> None:
        super().__init__()
        self.floor = nn.Parameter(torch.full((2, dimensions), -3.0))
        self.ridge = nn.Parameter(torch.full((2, dimensions), -0.5))
        self.factors = nn.Parameter(0.05 * torch.randn(dimensions, rank))
        self.clients = nn.Parameter(0.02 * torch.randn(dimensions, rank))
        """The directions in which a client moves an embedding, whatever the game."""
        self.shrinkage = nn.Parameter(torch.zeros(dimensions))
        self.regulariser = nn.Parameter(torch.tensor([-1.0, -5.0]))

    def forward(self, humans: Tensor, weights: Tensor, players: float) -> Whitening:
        """Fit pools [looks, pools, D] with weights [looks, pools]."""
        weights = (weights / weights.sum(0))[..., None]
        scarcity = 8 / players
        centre = (weights * humans).sum(0)
        variance = (weights * (humans - centre).square()).sum(0)
        scale = (variance + self.floor[0].exp() + scarcity * self.floor[1].exp()).sqrt()
        rows = (_bend((humans - centre) / scale) * weights.sqrt()).transpose(0, 1)
        ridge = self.ridge[0].exp() + scarcity * self.ridge[1].exp() + 0.01
        clients = self.clients / scale[..., None]
        prior = ridge.diag() + (0.2 + scarcity) * self.factors @ self.factors.T
        lower = torch.linalg.cholesky_ex(rows.mT @ rows + clients @ clients.mT + prior).L
        matrix = torch.linalg.solve_triangular(lower, torch.eye(len(ridge)), upper=False).mT
        return Whitening(centre, scale, matrix, self.regulariser.exp(), self.shrinkage.exp())

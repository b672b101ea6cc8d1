"""The closed-form fit: whiten by the humans, then point at the examples.

Training differentiates through this code, and workers run it on the frozen encoder.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

BEND = 6.0
"""Standard deviations past which a dimension grows only logarithmically."""
_ROWS_AT_ONCE = 512
"""Few enough to stay in the processor's cache."""


@dataclass(frozen=True)
class Whitening:
    """Embeddings [..., D] to coordinates in which the humans are round."""

    centre: Tensor
    scale: Tensor
    matrix: Tensor
    """[D, D], applied to standardised embeddings."""
    softness: Tensor
    """[2]: the constant and the weight of what `score` divides by."""
    doubt: Tensor
    """[D]: how far one example may stray in a dimension by chance."""

    def standardise(self, embeddings: Tensor) -> Tensor:
        return _bend((embeddings - self.centre) / self.scale)

    def __call__(self, embeddings: Tensor) -> Tensor:
        pieces = torch.split(embeddings.reshape(-1, embeddings.shape[-1]), _ROWS_AT_ONCE)
        whitened = torch.cat([self.standardise(piece) @ self.matrix for piece in pieces])
        return whitened.view(embeddings.shape)

    def aim(self, offset: Tensor, shots: float | Tensor) -> Tensor:
        """Whiten the examples' mean standardised offset [..., D], less what chance explains."""
        evidence = offset.square() * shots
        return (offset * evidence / (evidence + self.doubt)) @ self.matrix

    def score(self, whitened: Tensor, aims: Tensor) -> Tensor:
        """Score [..., D] against aims [heads, D], giving [..., heads].

        The projection is divided by the distance from its axis, as in Student's t. So a player
        who is odd in some other way than the examples scores low, however odd.
        """
        along = whitened @ nn.functional.normalize(aims, dim=-1).T
        aside = (whitened.square().sum(-1, keepdim=True) - along.square()).clamp(0)
        return along / (self.softness[0] + self.softness[1] * aside).sqrt()

    def oddness(self, embeddings: Tensor) -> Tensor:
        """Score each of [..., D] by a head of itself alone."""
        offsets = self.standardise(embeddings)
        aims = nn.functional.normalize(self.aim(offsets, 1), dim=-1)
        return ((offsets @ self.matrix) * aims).sum(-1)


def _bend(values: Tensor) -> Tensor:
    """`BEND * asinh(values / BEND)`, written out because torch's asinh is seven times slower."""
    scaled = values / BEND
    sign = torch.ones_like(scaled).copysign(scaled.detach())
    return (BEND * sign) * (sign * scaled + (scaled.square() + 1).sqrt()).log()


class Metric(nn.Module):
    """What meta-training learns about humans in general, to steady a small reference."""

    def __init__(self, dimensions: int, rank: int = 24) -> None:
        super().__init__()
        self.floor = nn.Parameter(torch.full((2, dimensions), -3.0))
        self.ridge = nn.Parameter(torch.full((2, dimensions), -0.5))
        self.factors = nn.Parameter(0.05 * torch.randn(dimensions, rank))
        self.doubt = nn.Parameter(torch.zeros(dimensions))
        self.softness = nn.Parameter(torch.tensor([-1.0, -5.0]))

    def forward(
        self, humans: Tensor, weights: Tensor, players: float, hidden: Tensor | None = None
    ) -> Whitening:
        """Fit embeddings [rows, D] with weights [rows], ignoring the `hidden` dimensions [D]."""
        weights = (weights / weights.sum())[:, None]
        scarcity = 8 / players
        centre = (weights * humans).sum(0)
        variance = (weights * (humans - centre).square()).sum(0)
        scale = (variance + self.floor[0].exp() + scarcity * self.floor[1].exp()).sqrt()
        if hidden is not None:
            scale = scale.masked_fill(hidden, torch.inf)
        rows = _bend((humans - centre) / scale)
        ridge = self.ridge[0].exp() + scarcity * self.ridge[1].exp() + 0.01
        prior = ridge.diag() + (0.2 + scarcity) * self.factors @ self.factors.T
        lower = torch.linalg.cholesky_ex((weights * rows).T @ rows + prior).L
        identity = torch.eye(len(lower), device=lower.device)
        matrix = torch.linalg.solve_triangular(lower, identity, upper=False).T
        return Whitening(centre, scale, matrix, self.softness.exp(), self.doubt.exp())

"""How held-out people score on each statistic, across games and clients."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from detector.core.calibration import Tail


@dataclass(frozen=True)
class Priors:
    machine: Tail
    macro: Tail
    """The log-odds of any machine, and of a macro."""
    distance: Tail
    """The log of the squared distance from the reference, over that of its own players."""
    projection: Tail
    """The projection on a pattern's direction."""
    least_typical: float = 0.0
    """A game's own players count as at least this far out, in the log of the squared distance.

    A client moves play by the same amount in any game, however alike that game's players are.
    """

    @classmethod
    def read(cls, notes: Mapping[str, Any]) -> Self:
        tails: dict[str, Any] = {k: Tail(**v) for k, v in notes.items() if isinstance(v, dict)}
        return cls(**{**notes, **tails})


MEASURED = Priors(
    machine=Tail(start=(-3.3, -5.0, -5.7, -6.0), decay=(1.1, 1.0, 1.0, 1.0)),
    macro=Tail(start=(-3.5, -4.3, -5.3, -5.8), decay=1.0),
    distance=Tail(start=0.45, decay=0.2),
    projection=Tail(start=(0.0, -0.4, -0.4, -0.4), decay=(1.05, 0.92, 0.9, 0.9)),
    least_typical=2.6,
)
"""On the shipped model's tuning players, with a margin for games that it has not met.

Every newly trained model is given these.
"""

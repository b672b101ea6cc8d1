"""What the heads say of some looks, and the rule by which one cheat draws one alert."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from detector.core.pooling import RECENT, Floats

_FADED = 0.5
"""A cheat has stopped when recent play scores under this share of its head's threshold."""


class Rank(IntEnum):
    """Of several heads that match, the first in this order names the alert."""

    OWN = 0
    RECORDING = 1
    SHIPPED = 2
    ANOMALY = 3


class RankedHead(Protocol):
    @property
    def rank(self) -> Rank: ...

    def threshold(self, budget: float) -> float:
        """`budget` is this head's share."""


@dataclass(frozen=True)
class Scores:
    patterns: tuple[str, ...]
    ranks: tuple[Rank, ...]
    limits: Floats
    """[patterns]: their thresholds."""
    scores: Floats
    """[rows, patterns]"""
    recent: Floats
    """The scores of the last few windows alone."""
    plain: NDArray[np.bool_]
    """[rows]: it is plainly a machine, whatever the game and its reference."""

    @classmethod
    def of(
        cls,
        heads: Mapping[str, RankedHead],
        pooled: Floats,
        plain: NDArray[np.bool_],
        budget: float,
    ) -> Self:
        """From each pool's scores [rows, SPANS, heads]. The heads share the budget equally."""
        limits = np.array(
            [head.threshold(budget / len(heads)) for head in heads.values()], np.float32
        )
        ranks = tuple(head.rank for head in heads.values())
        return cls(tuple(heads), ranks, limits, pooled.max(1), pooled[:, RECENT].max(1), plain)

    def fields(
        self,
    ) -> tuple[tuple[str, ...], tuple[Rank, ...], Floats, Floats, Floats, NDArray[np.bool_]]:
        """For a subclass to begin with."""
        return self.patterns, self.ranks, self.limits, self.scores, self.recent, self.plain

    @property
    def thresholds(self) -> Floats:
        """[rows, patterns]"""
        return np.broadcast_to(self.limits, self.scores.shape)

    @cached_property
    def margins(self) -> Floats:
        return self.scores - self.thresholds

    @cached_property
    def passed(self) -> NDArray[np.bool_]:
        return self.margins > 0

    def matches(self) -> Iterator[tuple[int, list[int]]]:
        """Yield each row that passes a threshold, with the columns that do, the best name first."""
        for row in np.flatnonzero(self.passed.any(1)).tolist():
            scores, columns = self.scores[row].tolist(), np.flatnonzero(self.passed[row]).tolist()
            yield row, sorted(columns, key=lambda column: (self.ranks[column], -scores[column]))

    def new_alert(self, row: int, matches: Sequence[int], alerted: Collection[str]) -> int | None:
        """The column that alerts now, if any, in a session that has `alerted` on these patterns.

        A further alert comes only when the game's own pattern names what a generic one had
        flagged, or when the earlier cheats have stopped and another has begun.
        """
        earlier = [column for column, name in enumerate(self.patterns) if name in alerted]
        named = any(self.ranks[column] is Rank.OWN for column in earlier)
        if not earlier or (self.ranks[matches[0]] is Rank.OWN and not named):
            return matches[0]
        recent, thresholds = self.recent[row], self.limits
        if any(recent[column] > _FADED * thresholds[column] for column in earlier):
            return None
        begun = (column for column in matches if recent[column] > thresholds[column])
        return next((column for column in begun if self.ranks[column] is not Rank.ANOMALY), None)

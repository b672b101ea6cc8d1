"""What the evaluation needs from a detector. Sessions are named by their index."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from detector.points import Points
from replay.data.strokes import Indices, Reals


@dataclass(frozen=True)
class Verdicts:
    """For each tested session: whether it was judged, and the events seen until its alert."""

    judged: NDArray[np.bool_]
    events: Reals
    """Infinite where there was no alert."""
    refused: bool = False
    """The method declined to make a head of these examples."""

    @property
    def flagged(self) -> NDArray[np.bool_]:
        return np.isfinite(self.events)


Episode = Callable[[Indices, Indices], Verdicts]
"""Learn a pattern from the examples, and judge the tests. The same arguments, the same result."""

Against = Callable[[Indices, Sequence[str]], Episode]
"""Take these human sessions, played by these players, as the reference."""


class Method(Protocol):
    @property
    def name(self) -> str: ...

    def read(self, sessions: Sequence[Points]) -> Against:
        """Do all the work on one data set that no label takes part in."""

"""What every method offers: a classifier over some sessions, which are named by their index."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from detector.generation.strokes import Indices, Reals
from detector.points import Points
from replay.paper.features import LEAST_EVENTS


@dataclass(frozen=True)
class Classifier:
    events: NDArray[np.int64]
    """[sessions]. One with too few events neither teaches nor is judged."""
    decide: Callable[[Indices, Indices, Indices], Reals]

    def score(self, examples: Indices, humans: Indices, tests: Indices) -> Reals:
        """Learn from examples and humans, and score the tests. Above zero is a cheat.

        A test that cannot be judged gets minus infinity.
        """
        judged = self.events >= LEAST_EVENTS
        examples, humans = examples[judged[examples]], humans[judged[humans]]
        if not len(examples) or not len(humans):
            return np.full(len(tests), -np.inf)
        return np.where(judged[tests], self.decide(examples, humans, tests), -np.inf)


class Method(Protocol):
    @property
    def name(self) -> str: ...

    def read(self, sessions: Sequence[Points]) -> Classifier:
        """Do all the work on these sessions that no label takes part in."""

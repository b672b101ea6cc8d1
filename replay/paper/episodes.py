"""The paper's episode: K examples against K humans, then one decision for each whole session."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from replay.data.strokes import Indices
from replay.evaluation.method import Against, Episode, Verdicts
from replay.paper.features import LEAST_EVENTS

Classify = Callable[[Indices, Indices, Indices], NDArray[np.bool_]]
"""Learn from examples and as many humans, and say which tests are cheats."""


def episodes(events: NDArray[np.int64], classify: Classify) -> Against:
    """`events` counts each session's. Those with too few neither teach nor are judged."""
    judged = events >= LEAST_EVENTS

    def against(reference: Indices, _players: Sequence[str]) -> Episode:
        pool = reference[judged[reference]]

        def episode(examples: Indices, tests: Indices) -> Verdicts:
            examples = examples[judged[examples]]
            if not len(examples) or not len(pool):
                return Verdicts(judged[tests], np.full(len(tests), np.inf), refused=True)
            rng = np.random.default_rng([len(pool), int(pool.sum()), *examples.tolist()])
            humans = np.resize(rng.permutation(pool), len(examples))
            flagged = classify(examples, humans, tests) & judged[tests]
            return Verdicts(judged[tests], np.where(flagged, events[tests], np.inf))

        return episode

    return against

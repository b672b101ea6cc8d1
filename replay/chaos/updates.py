"""Publishing patterns during the chaos run, and which of them must have judged what."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from detector.errors import RefusedError, TapwatchError
from detector.points import HUMAN, Recording
from replay.playback import traffic
from streams.lanes import Lane
from streams.patterns.heads import Heads
from streams.patterns.publisher import Publisher
from streams.state.records import InForce

_ATTEMPTS, _EXAMPLES, _HUMANS = 10, 5, 60


class Update(NamedTuple):
    heads: Heads
    settled: int
    """The time, in milliseconds, by which every running worker had these heads."""


class Updates:
    """It begins with a reference, and with the pattern that the drifted segment will match."""

    def __init__(self, publisher: Publisher, lane: Lane, seed: int) -> None:
        self._publisher, self._lane, self._rng = publisher, lane, np.random.default_rng([seed, 1])
        self.history: list[Update] = []
        publisher.publish_reference(
            Recording(name, name, HUMAN, traffic.play(lane, HUMAN, self._rng))
            for name in map(str, range(_HUMANS))
        )
        self.publish(lambda _: None, traffic.DRIFT_LABEL[lane])

    def publish(self, await_workers: Callable[[Heads], None], label: str | None = None) -> None:
        for _ in range(_ATTEMPTS):
            name = label or str(self._rng.choice(traffic.CHEATS[self._lane]))
            examples = [traffic.play(self._lane, name, self._rng) for _ in range(_EXAMPLES)]
            try:
                self._publisher.publish_pattern(name, examples, force=True)
            except RefusedError:
                continue
            await_workers(heads := self._publisher.in_force())
            return self.history.append(Update(heads, int(time.time() * 1000)))
        raise TapwatchError(f"{_ATTEMPTS} sets of simulated examples were refused")


def heads_at(history: list[Update], when: int, claim: InForce | None) -> Heads:
    """The heads that must judge what happens at a time.

    While an update spreads, a worker may have it or not, and only then is its `claim` heard.
    """
    settled = max(0, sum(update.settled < when for update in history) - 1)
    spreading = history[settled + 1 :]
    claimed = (each for each in spreading if claim and each.heads.versions == claim.versions)
    return next(claimed, history[settled]).heads

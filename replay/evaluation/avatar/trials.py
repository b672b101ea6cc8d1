"""The study's offline experiments: lengths of play, noise, maps, and the controls."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from detector.points import HUMAN
from replay.evaluation.avatar import traces as tr
from replay.evaluation.avatar.methods import Methods, Stretches
from replay.evaluation.avatar.rates import Trial, measure
from replay.evaluation.avatar.split import Split, Traces, deal_maps

LENGTHS = (10, 30, 60, 120, 240, 480)
SHORT, NOISY = 30, 60
"""Seconds of play in the controls, and under noise."""
NOISE = (0.01, 0.03, 0.1, 0.3)
"""Standard deviations, as shares of the distance usually covered in a second."""
LEAST_TRAINING = 6
"""Stretches of humans, and of bots, without which a trial is left out."""


@dataclass
class Trials:
    """Each experiment yields its trials, less those that the data are too few for."""

    split: Split
    seed: int
    _fitted: dict[int, Methods | None] = field(default_factory=dict)

    def methods(self, seconds: int) -> Methods | None:
        """Those fitted on the training traces as they were recorded."""
        if seconds not in self._fitted:
            self._fitted[seconds] = self._fit(self.split.train, seconds)
        return self._fitted[seconds]

    def by_length(self) -> Iterator[Trial]:
        for seconds in LENGTHS:
            yield from _test(f"{seconds} s", self.methods(seconds), self.split.test, seconds)

    def by_noise(self, smooth: bool) -> Iterator[tuple[Trial, Trial]]:
        """Each level twice: with noisy bots to train on, as in the study, and with clean ones."""
        rng, pace = np.random.default_rng([self.seed, smooth]), tr.usual_pace(self.split.train)
        for level in NOISE:
            noise, name = tr.add_noise(level * pace, smooth, rng), f"{level:.0%}"
            test = tr.alter(self.split.test, bots=noise)
            retrained = self._fit(tr.alter(self.split.train, bots=noise), NOISY)
            seen = list(_test(name, retrained, test, NOISY))
            yield from zip(seen, _test(name, self.methods(NOISY), test, NOISY), strict=False)

    def by_map(self) -> Iterator[Trial]:
        split, methods = self.split, self.methods(SHORT)
        yield from _test("Known maps", methods, split.known_maps, SHORT)
        yield from _test("New maps", methods, split.test, SHORT)
        for number, group in enumerate(deal_maps(split.train, 3), 1):
            name = f"From third {number}"
            yield from _test(name, self._fit(group, SHORT), split.test, SHORT)

    def controls(self) -> Iterator[Trial]:
        """Take away what might tell the recordings apart, rather than the players."""
        split, rng = self.split, np.random.default_rng(self.seed)
        yield from _test("As recorded", self.methods(SHORT), split.test, SHORT)
        ticks = {True: _usual_tick(split.train, True), False: _usual_tick(split.train, False)}
        swapped = tr.alter(
            split.test,
            humans=tr.resample(ticks[False], 0, rng),
            bots=tr.resample(ticks[True], 8, rng),
        )
        yield from _test("Tick rates swapped", self.methods(SHORT), swapped, SHORT)
        changes = {
            "All at 10 Hz": tr.resample(100, 8, rng),
            "Speed normalised": tr.normalise_speed,
            "Without height": tr.flatten,
        }
        for name, change in changes.items():
            train, test = (
                tr.alter(s, humans=change, bots=change) for s in (split.train, split.test)
            )
            yield from _test(name, self._fit(train, SHORT), test, SHORT)
        yield from _test("Sides exchanged", self._fit(split.test, SHORT), split.train, SHORT)

    def _fit(self, train: Traces, seconds: int) -> Methods | None:
        enough = Stretches.of(train, seconds).fewest() >= LEAST_TRAINING
        return Methods(train, seconds, self.seed) if enough else None


def _test(name: str, methods: Methods | None, traces: Traces, seconds: int) -> Iterator[Trial]:
    stretches = Stretches.of(traces, seconds)
    if methods and stretches.fewest():
        yield measure(name, methods, stretches)


def _usual_tick(traces: Traces, human: bool) -> float:
    own = [trace for trace in traces if (trace.label == HUMAN) == human]
    return max(float(np.median(np.concatenate([np.diff(t.points["t"]) for t in own]))), 1.0)

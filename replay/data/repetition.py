"""Simulated honest play that repeats: two hands, or one twice, doing what a game dictates."""

from collections.abc import Callable

import numpy as np

from detector.generation.strokes import Reals, Rng, Strokes, scatter
from detector.points import Points

Performance = Callable[[], Points]
"""Each call is one more try at the same thing."""


def song(taps: int, rng: Rng, *, lanes: int = 0, frame: float = 1000 / 120) -> Performance:
    """A skilled player hits notes within 10 ms: on the screen, or by keys in `lanes`."""
    beats = rng.choice([1, 2, 3, 4, 8, 1.5], taps, p=[0.5, 0.3, 0.05, 0.08, 0.02, 0.05])
    intervals = rng.uniform(140, 250) * beats
    holds = np.where(rng.random(taps) < 0.2, 0.75 * intervals, 75)
    notes = 200.0 * rng.integers(lanes, size=taps) if lanes else 300 * scatter(rng, taps)

    def perform() -> Points:
        starts = np.cumsum(intervals) - intervals + rng.normal(0, 10, taps)
        places = notes + (not lanes) * 12 * scatter(rng, taps)
        return _taps(starts, holds + rng.normal(0, 12, taps), places, frame, rng)

    return perform


def tutorial(taps: int, rng: Rng, *, aim: float = 10.0, frame: float = 1000 / 60) -> Performance:
    """Each button appears a fixed time after the last was pressed, and a quick player reacts."""
    waits, buttons = 200 + rng.lognormal(6.3, 0.8, taps), 300 * scatter(rng, taps)

    def perform() -> Points:
        starts = np.cumsum(waits + 250 * rng.lognormal(0, 0.2, taps))
        return _taps(
            starts, rng.normal(85, 12, taps), buttons + aim * scatter(rng, taps), frame, rng
        )

    return perform


def one_button(taps: int, rng: Rng, *, frame: float = 1000 / 60) -> Performance:
    """Even taps with a mouse that lies still."""

    def perform() -> Points:
        starts = np.cumsum(rng.normal(170, 12, taps))
        return _taps(starts, rng.normal(75, 8, taps), np.zeros(taps, complex), frame, rng)

    return perform


def _taps(starts: Reals, holds: Reals, places: np.ndarray, frame: float, rng: Rng) -> Points:
    downs, ups = np.ceil((rng.uniform(0, 1e6) + np.stack([starts, starts + holds])) / frame) * frame
    taps = Strokes.sampled(downs, np.maximum(ups - downs, 1), 1e6)
    return taps.moved(np.round(places)).points()

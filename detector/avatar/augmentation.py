"""Noise that a bot's author might add to its path, so that heads can expect it."""

from collections.abc import Iterator, Sequence

import numpy as np

from detector.avatar.gaussian import Doubles
from detector.points import Points

GAP_MS = 1100.0
"""A longer silence is not play: the avatar was not being tracked."""
AUGMENTATIONS = ((False, 0.02, 0.05), (False, 0.05, 0.25), (True, 0.065, 0.25))
"""Whether the noise is smooth, and its least and most, as shares of a second's travel."""


def play_time(points: Points) -> Doubles:
    """Milliseconds of play before each position."""
    with np.errstate(invalid="ignore"):
        ticks = np.diff(points["t"], prepend=points["t"][:1])
    return np.cumsum(np.where((ticks > 0) & (ticks <= GAP_MS), ticks, 0))


def with_noise(
    points: Points, sigma: float | Doubles, smooth: bool, rng: np.random.Generator
) -> Points:
    """Gaussian noise on the ground plane: at each position, or each second and interpolated."""
    noisy, clock = points.copy(), play_time(points)
    knots = np.arange(-rng.uniform(0, 1000), clock.max(initial=0) + 1000, 1000) if smooth else clock
    for axis in "xy":
        noise = rng.normal(size=len(knots))
        noisy[axis] += sigma * (np.interp(clock, knots, noise) if smooth else noise)
    return noisy


def augment(examples: Sequence[Points], pace: float) -> Iterator[list[Points]]:
    """The examples under each augmentation, its noise growing from their start to their end."""
    rng = np.random.default_rng(0)
    for smooth, least, most in AUGMENTATIONS:
        yield [
            with_noise(points, pace * np.geomspace(least, most, len(points)), smooth, rng)
            for points in examples
        ]

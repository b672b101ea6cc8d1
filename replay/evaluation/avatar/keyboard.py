"""A second simulated game, whose players move at one speed by keys and steer with a mouse.

Its honest play is straight and steady, so it lies far nearer to a bot's than the arena's does.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from detector.points import POINT, Points

_HZ, _SPEED, _JUMP_SECONDS = 60, 5.0, 0.6
_KEYS = np.append(np.exp(0.25j * np.pi * np.array([0, 1, -1, 2, -2, 4])), 0)
"""Ahead, the two diagonals, the two sides, back, and none."""


def play(seconds: float, rng: np.random.Generator, tick_ms: float = 50) -> Points:
    """One honest session, by a player with habits of their own."""
    moments = int(seconds * _HZ) + 1
    now = np.arange(moments) / _HZ

    def spells(usual_seconds: float) -> np.ndarray:
        lengths = usual_seconds * rng.lognormal(0, 0.7, int(2 * seconds / usual_seconds) + 20)
        return np.searchsorted(np.cumsum(lengths), now)

    held = spells(rng.uniform(0.5, 1.5))
    keys = rng.choice(_KEYS, held[-1] + 1, p=rng.dirichlet([24, 5, 5, 3, 3, 1.5, 5]))[held]
    sweeps = spells(rng.uniform(0.25, 0.6))
    rates = rng.laplace(0, rng.uniform(0.6, 1.6), sweeps[-1] + 1)
    rates *= rng.random(len(rates)) < rng.uniform(0.35, 0.85)
    bearing = np.cumsum(gaussian_filter1d(rates[sweeps], 3)) / _HZ
    velocity = lfilter([0.2], [1, -0.8], _SPEED * keys * np.exp(1j * bearing))
    ground = np.cumsum(velocity) / _HZ
    jumps = spells(rng.uniform(2, 15))
    aloft = now - now[np.searchsorted(jumps, jumps)]
    height = (10 * aloft * (_JUMP_SECONDS - aloft)).clip(0)
    points = np.zeros(int(seconds * 1000 / tick_ms), POINT)
    points["t"] = np.arange(len(points)) * tick_ms
    for axis, values in zip("xyz", (ground.real, ground.imag, height), strict=True):
        points[axis] = np.interp(points["t"] / 1000, now, values)
    return points

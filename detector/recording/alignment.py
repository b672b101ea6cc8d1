"""How a tool changed a passage: its speed, delay, scale and jitter, fitted despite stray strokes.

`earlier` and `later` are `Values` whose columns correspond.
"""

import math
from typing import Any

import numpy as np

from detector.core.kernels import kernel
from detector.recording.log import CHANNELS, CHORD, DURATION, INTERVAL, STEP

ALIGNMENT = np.dtype(
    [
        ("gain", "f8", (CHANNELS, 2)),
        ("delay", "f8"),
        ("unit", "f8", (CHANNELS,)),
        ("noise", "f8", (CHANNELS,)),
    ]
)
"""`later` is `gain` times `earlier`, and its intervals are longer by `delay`, within `noise`.

A channel's `unit` is a millisecond, or the usual length of the passage's steps and chords.
"""

_FASTEST = 1.55
"""One pass may be a fifth slower than the recording, and the other a fifth faster."""
_MOST_DELAY_MS = 45.0
_ROUNDING = np.array([0.008, 0.008, 0.02, 0.02])
"""By channel: the deviation that the log's own rounding adds, as a share of the value."""
_LEAST_NOISE = np.array([5.0, 4.0, 0.003, 0.002])
_MOST_NOISE = np.array([30.0, 16.0, 0.25, 0.02])
"""In units: what frames, added delays and moved strokes can explain."""
STRAY = 12.0
"""The squared error, in variances, past which a stroke is no copy."""
_ANNEALING = (0.4, 0.15, 0.06, 0.04)


@kernel
def align(earlier: Any, later: Any, start: int, stop: int, fit: Any) -> None:
    """Fit an `ALIGNMENT` to the columns from `start` to `stop`."""
    _fit_times(earlier, later, start, stop, fit)
    _fit_places(earlier, later, start, stop, fit)
    for channel in range(CHANNELS):
        most = (_MOST_NOISE[channel] * fit.unit[channel]) ** 2
        total = count = 0.0
        for i in range(start, stop):
            error = squared_error(earlier, later, channel, i, i, fit)
            own = rounding(later, channel, i)
            if error < STRAY * (own + most) / 2:
                # Small values show the noise best, as rounding hides it in large ones.
                weight = (most / (own + most)) ** 2
                total, count = total + weight * (error - own), count + weight
        variance = total / (count * axes(channel)) if count > 0 else most
        least = (_LEAST_NOISE[channel] * fit.unit[channel]) ** 2
        fit.noise[channel] = min(max(variance, least), most)


@kernel
def axes(channel: int) -> int:
    return 2 if channel >= STEP else 1


@kernel
def squared_size(values: Any, channel: int, i: int) -> float:
    return float(values[channel, 0, i] ** 2 + values[channel, 1, i] ** 2)


@kernel
def rounding(values: Any, channel: int, i: int) -> float:
    """The variance that two logs' rounding adds to one axis of a value."""
    return float(_ROUNDING[channel] ** 2 * squared_size(values, channel, i))


@kernel
def squared_error(earlier: Any, later: Any, channel: int, j: int, i: int, fit: Any) -> float:
    """How far stroke `i` of `later` lies from stroke `j` of `earlier`, played back."""
    x = later[channel, 0, i] - fit.gain[channel, 0] * earlier[channel, 0, j]
    y = later[channel, 1, i] - fit.gain[channel, 1] * earlier[channel, 1, j]
    return float((x - (channel == INTERVAL) * fit.delay) ** 2 + y * y)


@kernel
def _fit_times(earlier: Any, later: Any, start: int, stop: int, fit: Any) -> None:
    """Reweighted least squares, which trusts a narrower band in each round."""
    speed, delay = 1.0, 0.0
    for band in _ANNEALING:
        aa = ab = a1 = b1 = ones = 0.0
        for channel in (INTERVAL, DURATION):
            delayed = channel == INTERVAL
            for i in range(start, stop):
                a, b = earlier[channel, 0, i], later[channel, 0, i]
                if not math.isnan(a + b):
                    width, error = (band * (a + 600)) ** 2, (b - speed * a - delayed * delay) ** 2
                    weight = width / (width + error) ** 2
                    aa, ab = aa + weight * a * a, ab + weight * a * b
                    if delayed:
                        a1, b1, ones = a1 + weight * a, b1 + weight * b, ones + weight
        # The added term keeps the delay at zero where the intervals are all alike.
        ones += 1 / _MOST_DELAY_MS**2
        delay = (aa * b1 - a1 * ab) / (aa * ones - a1 * a1 + 1e-12)
        delay = min(max(delay, -_MOST_DELAY_MS), _MOST_DELAY_MS)
        speed = min(max((ab - delay * a1) / (aa + 1e-12), 1 / _FASTEST), _FASTEST)
    fit.delay = delay
    for channel in (INTERVAL, DURATION):
        fit.gain[channel, 0], fit.gain[channel, 1], fit.unit[channel] = speed, 0.0, 1.0


@kernel
def _fit_places(earlier: Any, later: Any, start: int, stop: int, fit: Any) -> None:
    """Each axis has its own scale, as another screen may have another shape."""
    unit, usual = _usual_size(earlier, later, start, stop)
    for axis in range(2):
        scale = usual
        for band in _ANNEALING:
            # The first terms keep an axis on which nothing moves at the other's scale.
            aa, ab = 1 / usual**2, 1 / usual
            for channel in (STEP, CHORD):
                for i in range(start, stop):
                    a, b = earlier[channel, axis, i], later[channel, axis, i]
                    width = (band * (usual * abs(a) + unit)) ** 2
                    weight = width / (width + (b - scale * a) ** 2) ** 2
                    aa, ab = aa + weight * a * a, ab + weight * a * b
            scale = min(max(ab / aa, usual / 2), usual * 2)
        fit.gain[STEP, axis] = fit.gain[CHORD, axis] = scale
    fit.unit[STEP] = fit.unit[CHORD] = unit


@kernel
def _usual_size(earlier: Any, later: Any, start: int, stop: int) -> tuple[float, float]:
    """The mean reach of the later strokes, and its ratio to the earlier ones'.

    A second round leaves out a leap that only one of the passages makes.
    """
    before = after = np.inf
    for _ in range(2):
        total_a = total_b = 1e-12
        for i in range(start, stop):
            a = math.sqrt(squared_size(earlier, STEP, i) + squared_size(earlier, CHORD, i))
            b = math.sqrt(squared_size(later, STEP, i) + squared_size(later, CHORD, i))
            if abs(a / before - b / after) < 0.25:
                total_a, total_b = total_a + a, total_b + b
        before, after = total_a, total_b
    return after / (stop - start), after / before

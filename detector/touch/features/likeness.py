"""Compare the shapes of a window's strokes, wherever they lie and however large they are.

A tool that bends a few recorded strokes to fit, or that draws them all by one formula, repeats its
shapes. A hand does not, but it draws alike strokes for alike moves. NaN means "does not apply".
"""

from math import log, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detector.core.kernels import kernel
from detector.touch.features.filling import HISTORY, TRACE, WINDOW
from detector.touch.features.shapes import CHANNELS, OUTLINE, STEPS

LIKENESS = ("nearest_shape", "nearest_outline", "nearest_profile", "shape_by_motion")
"""How near another stroke comes in all, in its outline and in its speeds, and how near the stroke
with the most similar move does. Each is the log of a share of the usual distance."""
_DX, _DY, _COUNT = map(TRACE.index, ("dx", "dy", "count"))
_SHAPE, _OUTLINE, _PROFILE, _MOTION = range(len(LIKENESS))
_LEAST_POINTS, _LEAST_STROKES = 5, 4
_PARTS = (0, STEPS, STEPS + OUTLINE, 2 * STEPS + OUTLINE, 2 * STEPS + OUTLINE + 2)
"""The rows in which the values of each of `LIKENESS` begin, and then their number."""


def describe_likeness(
    paths: NDArray[np.float32], outlines: NDArray[np.float32], traces: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Paths and outlines [windows, WINDOW, ...] to features [windows, WINDOW, LIKENESS]."""
    features = np.full((len(paths), WINDOW, len(LIKENESS)), np.nan, np.float32)
    courses = np.empty((_PARTS[-1], WINDOW), np.float32)
    apart = np.empty((len(LIKENESS), WINDOW), np.float32)
    _describe(paths, outlines, traces, features, (courses, apart, np.empty(WINDOW, np.int64)))
    return features


@kernel
def _describe(paths: Any, outlines: Any, traces: Any, features: Any, work: Any) -> None:
    courses, apart, events = work
    for window in range(len(paths)):
        trace = traces[window, HISTORY - WINDOW :]
        count = _gather(paths[window], outlines[window], trace, courses, events)
        for i in range(count if count >= _LEAST_STROKES else 0):
            _distances(courses, i, apart)
            for column in range(len(LIKENESS)):
                nearest, total = -1, 0.0
                measured = apart[_SHAPE if column == _MOTION else column]
                for k in range(count):
                    total += sqrt(measured[k])
                    if k != i and (nearest < 0 or apart[column, k] < apart[column, nearest]):
                        nearest = k
                share = sqrt(measured[nearest]) / (total / (count - 1) + 0.02)
                features[window, events[i], column] = log(share + 0.03)


@kernel
def _gather(paths: Any, outlines: Any, trace: Any, courses: Any, events: Any) -> int:
    """Fill a column for each stroke: its drifts, its outline, its distances, and its move."""
    count = 0
    for event in range(WINDOW):
        if np.isnan(outlines[event, 0]) or trace[event, _COUNT] < _LEAST_POINTS:
            continue
        drift = distance = np.float32(0)
        for step in range(STEPS):
            drift += paths[event, CHANNELS * step + 1]
            distance += paths[event, CHANNELS * step + 2]
            courses[step, count], courses[_PARTS[_PROFILE] + step, count] = drift, distance
        for knot in range(OUTLINE):
            courses[_PARTS[_OUTLINE] + knot, count] = outlines[event, knot]
        courses[_PARTS[_MOTION], count] = trace[event, _DX]
        courses[_PARTS[_MOTION] + 1, count] = trace[event, _DY]
        events[count], count = event, count + 1
    return count


@kernel
def _distances(courses: Any, i: int, apart: Any) -> None:
    """Fill [LIKENESS, WINDOW] with the squared distances from stroke `i`."""
    for column in range(len(LIKENESS)):
        for k in range(WINDOW):
            apart[column, k] = 0
        for row in range(_PARTS[column], _PARTS[column + 1]):
            for k in range(WINDOW):
                apart[column, k] += (courses[row, k] - courses[row, i]) ** 2
    for k in range(WINDOW):
        apart[_SHAPE, k] += apart[_PROFILE, k]

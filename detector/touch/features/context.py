"""Describe each event of a window among its neighbours: its timing, place, size and repetition.

Places and sizes are measured against the spread of the session's own recent events, so they need
no screen size and survive any shift, scale or quarter turn. NaN means "does not apply".
"""

from math import log, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detector.core.kernels import kernel
from detector.touch.features.filling import HISTORY, WINDOW

CONTEXT = (
    "pause",
    "interval",
    "duration",
    "overlaps",
    "continued",
    "hovers",
    "interval_change",
    "duration_change",
    "equal_intervals",
    "equal_durations",
    "equal_pauses",
    "offset",
    "size",
    "speed",
    "hop",
    "hop_speed",
    "hop_turn",
    "hop_aligned",
    "turn",
    "aligned",
    "speed_change",
    "nearest_start",
    "fifth_start",
    "same_start",
    "nearest_gesture",
    "nearest_motion",
    "loop_place",
    "loop_motion",
    "loop_interval",
    "loop_duration",
    "beat_interval",
)
BREAK_MS = 60_000.0
"""A longer jump of the clock, either way, says nothing about timing."""

_INTERVAL, _DURATION, _X, _Y, _DX, _DY, _LENGTH, _TYPE, _HELD, _CONTINUED = range(10)
_PAUSE = _TYPE  # The kernel's working copy has no use for the type.
_RECORD = np.dtype([(name, "f4") for name in CONTEXT])
_OLDER = HISTORY - WINDOW
_STARTS, _MOTIONS, _MOVES = range(3)
_FINEST = 5e-4
"""Distances under this share of the spread count as none."""


def describe_context(traces: NDArray[np.float32]) -> NDArray[np.float32]:
    """Traces [windows, HISTORY, TRACE] to features [windows, WINDOW, CONTEXT]."""
    features = np.full((len(traces), WINDOW, len(CONTEXT)), np.nan, np.float32)
    past = np.empty((_CONTINUED + 1, HISTORY), np.float32)
    pairs = np.empty((3, WINDOW, HISTORY), np.float32)
    _describe(traces, features.view(_RECORD)[..., 0], past, pairs, np.empty((2, HISTORY)))
    return features


@kernel
def _describe(traces: Any, features: Any, past: Any, pairs: Any, errors: Any) -> None:
    for window in range(len(traces)):
        first = _normalise(traces[window], past)
        _compare(past, pairs)
        loop, beat = _best_lags(past, pairs, first, errors)
        for i in range(_OLDER, HISTORY):
            row = features[window, i - _OLDER]
            _timing(past, first, i, row)
            _place(past, i, row)
            _nearest(past, pairs, first, i, row)
            _loop(past, _partner(i, loop, first), _partner(i, beat, first), i, row)


@kernel
def _normalise(trace: Any, past: Any) -> int:
    """Copy the trace by column, centred and scaled, and return its first real row."""
    first = 0
    while np.isnan(trace[first, _X]):
        first += 1
    count, x, y, spread = HISTORY - first, 0.0, 0.0, 0.0
    for i in range(first, HISTORY):
        x, y = x + trace[i, _X], y + trace[i, _Y]
    x, y = x / count, y / count
    for i in range(first, HISTORY):
        spread += (trace[i, _X] - x) ** 2 + (trace[i, _Y] - y) ** 2
        spread += 0.25 * np.float64(trace[i, _LENGTH]) ** 2
    scale = 1 / sqrt(spread / count) if spread > 1e-24 else 0.0
    for i in range(HISTORY):
        for column in range(len(past)):
            past[column, i] = trace[i, column]
        past[_X, i], past[_Y, i] = (trace[i, _X] - x) * scale, (trace[i, _Y] - y) * scale
        for column in range(_DX, _LENGTH + 1):
            past[column, i] = trace[i, column] * scale
        if abs(past[_INTERVAL, i]) > BREAK_MS or past[_CONTINUED, i]:
            past[_INTERVAL, i] = np.nan
        past[_PAUSE, i] = past[_INTERVAL, i] - trace[i - 1, _DURATION]
    return first


@kernel
def _ratio(a: float, b: float) -> float:
    """How far two times differ, relative to their size and to the clock's resolution."""
    return (abs(a - b) + 0.5) / (abs(a) + abs(b) + 20)


@kernel
def _apart(past: Any, column: int, i: int, k: int) -> float:
    """The distance between two events in a column and the next: starts, or motions."""
    dx, dy = past[column, i] - past[column, k], past[column + 1, i] - past[column + 1, k]
    return sqrt(dx * dx + dy * dy)


@kernel
def _compare(past: Any, pairs: Any) -> None:
    """Fill [3, WINDOW, HISTORY]: how far each event of the window is from every other event."""
    for row in range(WINDOW):
        i = _OLDER + row
        for k in range(HISTORY):
            pairs[_STARTS, row, k] = _apart(past, _X, i, k)
        for k in range(HISTORY):
            pairs[_MOTIONS, row, k] = _apart(past, _DX, i, k)
        for k in range(HISTORY):
            stretch = abs(past[_LENGTH, i] - past[_LENGTH, k])
            pairs[_MOVES, row, k] = pairs[_MOTIONS, row, k] + stretch


@kernel
def _share_equal(times: Any, first: int, i: int) -> float:
    if np.isnan(times[i]):
        return np.nan
    tolerance, equal = np.float32(1.5 + 0.03 * abs(times[i])), 0
    for k in range(HISTORY):  # Those before the first are NaN, and equal nothing.
        equal += abs(times[k] - times[i]) <= tolerance
    return sqrt((equal - 1) / (HISTORY - first - 1))


@kernel
def _timing(past: Any, first: int, i: int, row: Any) -> None:
    interval, duration, pause = past[_INTERVAL, i], past[_DURATION, i], past[_PAUSE, i]
    row.pause = log(abs(pause) + 10)
    row.interval = log(abs(interval) + 10)
    row.duration = log(duration + 10)
    row.overlaps = pause < 0
    row.continued = past[_CONTINUED, i]
    row.hovers = 1 - past[_HELD, i]
    row.interval_change = log(_ratio(interval, past[_INTERVAL, i - 1]) + 2e-3)
    row.equal_intervals = _share_equal(past[_INTERVAL], first, i)
    row.equal_pauses = _share_equal(past[_PAUSE], first, i)
    if duration > 0:
        row.duration_change = log(_ratio(duration, past[_DURATION, i - 1]) + 2e-3)
        row.equal_durations = _share_equal(past[_DURATION], first, i)


@kernel
def _cosine(x0: float, y0: float, x1: float, y1: float) -> float:
    norm = sqrt((x0 * x0 + y0 * y0) * (x1 * x1 + y1 * y1))
    return (x0 * x1 + y0 * y1) / norm if norm > _FINEST**2 else np.nan


@kernel
def _alignment(x: float, y: float) -> float:
    """Low for a direction along an axis or a diagonal."""
    norm = x * x + y * y
    return log(abs(x * y * (x * x - y * y)) / norm**2 + 5e-3) if norm > _FINEST**2 else np.nan


@kernel
def _place(past: Any, i: int, row: Any) -> None:
    x, y, dx, dy, length = past[_X], past[_Y], past[_DX], past[_DY], past[_LENGTH]
    row.offset = sqrt(x[i] ** 2 + y[i] ** 2)
    row.size = log(length[i] + 2e-3)
    if length[i] > 0:
        speed = length[i] / (past[_DURATION, i] + 5)
        row.speed = log(1000 * speed + 0.01)
        if length[i - 1] > 0:
            before = length[i - 1] / (past[_DURATION, i - 1] + 5)
            row.speed_change = log(abs(speed - before) / (speed + before) + 5e-3)
    if not past[_CONTINUED, i]:
        hop_x, hop_y = x[i] - x[i - 1] - dx[i - 1], y[i] - y[i - 1] - dy[i - 1]
        hop = sqrt(hop_x**2 + hop_y**2)
        row.hop = log(hop + 2e-3)
        row.hop_speed = log(1000 * hop / (abs(past[_PAUSE, i]) + 10) + 0.01)
        row.hop_turn = _cosine(
            x[i] - x[i - 1], y[i] - y[i - 1], x[i - 1] - x[i - 2], y[i - 1] - y[i - 2]
        )
        row.hop_aligned = _alignment(hop_x, hop_y)
    row.turn = _cosine(dx[i], dy[i], dx[i - 1], dy[i - 1])
    row.aligned = _alignment(dx[i], dy[i])


@kernel
def _nearest(past: Any, pairs: Any, first: int, i: int, row: Any) -> None:
    """How near the closest other events come, corrected for how many there are to choose from."""
    gesture = motion = nearest = second = third = fourth = fifth = np.float32(np.inf)
    starts, moves = pairs[_STARTS, i - _OLDER, first:], pairs[_MOVES, i - _OLDER, first:]
    for k in range(len(starts)):
        if first + k == i:
            continue
        start, moved = starts[k], moves[k]
        gesture, motion = min(gesture, start + moved), min(motion, moved)
        fifth, fourth = min(fifth, max(fourth, start)), min(fourth, max(third, start))
        third, second = min(third, max(second, start)), min(second, max(nearest, start))
        nearest = min(nearest, start)
    crowd = sqrt((HISTORY - first) / HISTORY)
    row.nearest_start = log(crowd * nearest + _FINEST)
    row.fifth_start = log(crowd * fifth + _FINEST)
    row.same_start = nearest < _FINEST
    row.nearest_gesture = log(crowd * gesture + _FINEST)
    if past[_LENGTH, i] > 0:
        row.nearest_motion = log(crowd * motion / past[_LENGTH, i] + 2e-3)


@kernel
def _partner(i: int, lag: int, first: int) -> int:
    """The event one loop earlier or, near the session's start, one loop later; else -1."""
    if i - lag >= first:
        return i - lag
    return i + lag if i + lag < HISTORY else -1


@kernel
def _best_lags(past: Any, pairs: Any, first: int, errors: Any) -> tuple[int, int]:
    """The lengths of the loops that best explain the window's places, and its intervals.

    `errors` is [2, HISTORY], the longest lag first, so that the inner loops run over neighbours.
    """
    for k in range(HISTORY):
        errors[0, k] = errors[1, k] = 0.0
    for i in range(_OLDER, HISTORY):
        starts, motions = pairs[_STARTS, i - _OLDER, first:i], pairs[_MOTIONS, i - _OLDER, first:i]
        places, beats = errors[0, HISTORY - i + first :], errors[1, HISTORY - i + first :]
        for k in range(len(starts)):
            places[k] += _capped(starts[k] + motions[k])
        intervals, interval = past[_INTERVAL, first:i], past[_INTERVAL, i]
        for k in range(len(intervals)):
            beats[k] += _capped(_ratio(interval, intervals[k]))
    return _least(errors[0], first), _least(errors[1], first)


@kernel
def _capped(miss: float) -> float:
    return miss if miss < 0.5 else 0.5


@kernel
def _least(errors: Any, first: int) -> int:
    best, least = 1, np.inf
    for lag in range(1, HISTORY - first - WINDOW // 2 + 1):
        compared = HISTORY - max(_OLDER, first + lag)
        error = errors[HISTORY - lag] / compared + 1e-4 * lag  # A tie goes to the shorter loop.
        if error < least:
            best, least = lag, error
    return best


@kernel
def _loop(past: Any, k: int, beat: int, i: int, row: Any) -> None:
    if k >= 0:
        row.loop_place = log(_apart(past, _X, i, k) + _FINEST)
        row.loop_interval = log(_ratio(past[_INTERVAL, i], past[_INTERVAL, k]) + 2e-3)
        if past[_LENGTH, i] > 0:
            both = past[_LENGTH, i] + past[_LENGTH, k]
            row.loop_motion = log(_apart(past, _DX, i, k) / both + 2e-3)
        if past[_DURATION, i] > 0:
            row.loop_duration = log(_ratio(past[_DURATION, i], past[_DURATION, k]) + 2e-3)
    if beat >= 0:
        row.beat_interval = log(_ratio(past[_INTERVAL, i], past[_INTERVAL, beat]) + 2e-3)

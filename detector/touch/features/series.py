"""Describe the latest presses as time series: how their times are spread, and what goes with what.

A tool that randomises its delays draws each one afresh from a flat or a bell curve. A hand's times
are skewed, drift, and depend on how far it has to travel. Twenty events are too few to show this,
so these features read a window's whole history. NaN means "does not apply".
"""

from math import log, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detector.core.kernels import kernel
from detector.touch.features.context import BREAK_MS
from detector.touch.features.filling import HISTORY, TRACE

_TIMES = ("interval", "pause", "hold")
_DISTRIBUTION = (
    *("variation", "upper_tail", "lower_tail", "extreme", "skew", "kurtosis"),
    *("ties", "resolution", "memory", "drift"),
)
_OTHERS = (
    *("hop_with_pause", "hold_with_next_pause", "hold_with_last_pause", "length_with_hold"),
    *("hold_by_place", "interval_by_route"),
    *("radius_variation", "radius_extreme", "boxiness", "elongation"),
    *("place_memory", "place_drift", "stays", "returns"),
    *("slides", "equal_slides", "slide_variation", "presses", "events"),
)
SERIES = (*(f"{time}_{name}" for time in _TIMES for name in _DISTRIBUTION), *_OTHERS)
_SHAPE = np.dtype([(name, "f4") for name in _DISTRIBUTION])
_RECORD = np.dtype([(time, _SHAPE) for time in _TIMES] + [(name, "f4") for name in _OTHERS])

_IN = np.dtype([(name, "f4") for name in TRACE])
_COLUMNS = 9
_INTERVAL, _PAUSE, _HOLD, _HOP, _LENGTH, _X, _Y, _DX, _DY = range(_COLUMNS)
"""The series of the chosen events. Those before `_X` are also ranked."""
_LEAST = 10
"""With fewer presses than this, all events are described instead."""
_SAME_MS = 1.5
_INFINITE = np.float32(np.inf).view(np.int32)


def describe_series(traces: NDArray[np.float32]) -> NDArray[np.float32]:
    """Traces [windows, HISTORY, TRACE] to features [windows, SERIES]."""
    features = np.full((len(traces), len(SERIES)), np.nan, np.float32)
    series, scratch = np.empty((2, _COLUMNS, HISTORY + 1), np.float32)
    ranks = np.empty((_X, HISTORY), np.int32)
    _describe(traces.view(_IN)[..., 0], features.view(_RECORD)[..., 0], series, ranks, scratch)
    return features


@kernel
def _describe(traces: Any, features: Any, series: Any, ranks: Any, scratch: Any) -> None:
    for window in range(len(traces)):
        row = features[window]
        count = _choose(traces[window], series, row)
        for column in range(_X):
            _rank(series[column, :count], ranks[column])
        _distribution(series[_INTERVAL, :count], ranks[_INTERVAL], scratch[0], row.interval)
        _distribution(series[_PAUSE, :count], ranks[_PAUSE], scratch[0], row.pause)
        _distribution(series[_HOLD, :count], ranks[_HOLD], scratch[0], row.hold)
        row.hop_with_pause = _correlation(ranks[_HOP], ranks[_PAUSE], count, 0)
        row.hold_with_next_pause = _correlation(ranks[_HOLD], ranks[_PAUSE], count, 1)
        row.hold_with_last_pause = _correlation(ranks[_HOLD], ranks[_PAUSE], count, 0)
        row.length_with_hold = _correlation(ranks[_LENGTH], ranks[_HOLD], count, 0)
        _landing(series, count, row)
        _neighbours(series, ranks, count, scratch, row)
        _slides(series, count, row)


@kernel
def _choose(trace: Any, series: Any, row: Any) -> int:
    """Fill `series` with the presses, and return their number. Times lead up to their event."""
    events = presses = 0
    for event in trace:
        events += event.held >= 0
        presses += event.held > event.continued
    row.presses, row.events = presses / events, log(presses if presses >= _LEAST else events)
    count, interval = 0, np.nan
    for event in trace[HISTORY - events :]:
        interval += event.interval
        if presses >= _LEAST and event.held <= event.continued:
            continue
        series[_INTERVAL, count] = interval if 0 <= interval <= BREAK_MS else np.nan
        series[_HOLD, count], series[_LENGTH, count] = event.duration, event.length
        series[_X, count], series[_Y, count] = event.x, event.y
        series[_DX, count], series[_DY, count] = event.dx, event.dy
        series[_PAUSE, count] = series[_HOP, count] = np.nan
        if count:
            last = series[:, count - 1]
            series[_PAUSE, count] = series[_INTERVAL, count] - last[_HOLD]
            hop_x, hop_y = event.x - last[_X] - last[_DX], event.y - last[_Y] - last[_DY]
            series[_HOP, count] = sqrt(hop_x**2 + hop_y**2)
        count, interval = count + 1, 0.0
    return count


@kernel
def _rank(values: Any, ranks: Any) -> None:
    """Ranks about their mean. Equal values share one, and NaN gets zero."""
    for i in range(len(values)):
        value, rank = values[i], np.int32(0)
        for k in range(len(values)):
            rank = np.int32(rank + np.int32(values[k] < value) - np.int32(values[k] > value))
        ranks[i] = rank


@kernel
def _sort(values: Any, ordered: Any) -> int:
    """Order the values that are not NaN, and count them. Counting beats branching at this size."""
    count = 0
    for i in range(len(values)):
        ordered[i] = np.nan
    for i in range(len(values)):
        value, place = values[i], np.int32(0)
        for k in range(len(values)):
            place = np.int32(place + np.int32(values[k] < value))
        if not np.isnan(value):
            ordered[place], count = value, count + 1
    for i in range(1, count):  # Equal values took one place, and left the next ones empty.
        ordered[i] = ordered[i - 1] if np.isnan(ordered[i]) else ordered[i]
    return count


@kernel
def _correlation(first: Any, second: Any, count: int, lag: int) -> float:
    """Of centred series, the second one `lag` events later."""
    squares = _dot(first, first, count) * _dot(second, second, count)
    return _dot(first, second[lag:], count - lag) / sqrt(squares)


@kernel
def _dot(first: Any, second: Any, count: int) -> float:
    total = np.int32(0)
    for i in range(count):
        total = np.int32(total + first[i] * second[i])
    return float(total)


@kernel
def _distribution(values: Any, ranks: Any, ordered: Any, row: Any) -> None:
    count = _sort(values, ordered)
    if count < _LEAST - 2:
        return
    low, middle, high = ordered[count // 4], ordered[count // 2], ordered[count - 1 - count // 4]
    least = 1 + 0.005 * abs(middle)
    width = high - low + least
    row.variation = log(width / (abs(middle) + 10))
    row.upper_tail = log((ordered[count - 1 - count // 16] - high + least) / width + 0.05)
    row.lower_tail = log((low - ordered[count // 16] + least) / width + 0.05)
    row.extreme = log(min((ordered[count - 1] - middle + least) / width, 100.0))
    _l_moments(ordered[:count], middle, 4 * width, row)
    ties, resolution = 0, np.inf
    for i in range(1, count):
        gap = ordered[i] - ordered[i - 1]
        ties += gap <= _SAME_MS
        resolution = min(resolution, gap) if gap > 2 * _SAME_MS else resolution
    row.ties, row.resolution = ties / (count - 1), log(min(resolution, 200.0))
    row.memory, drift = _correlation(ranks, ranks, len(values), 1), 0.0
    for lag in range(2, 6):
        drift += _correlation(ranks, ranks, len(values), lag) / 4
    row.drift = drift


@kernel
def _l_moments(ordered: Any, middle: float, reach: float, row: Any) -> None:
    """Hosking's L-skewness and L-kurtosis, which a flat curve lacks, without the long breaks."""
    count = 0
    for value in ordered:
        count += value <= middle + reach
    b0 = b1 = b2 = b3 = 0.0
    for i in range(count):
        term = max(ordered[i] - middle, -reach)
        b0 += term
        b1 += term * i / (count - 1)
        b2 += term * i * (i - 1) / ((count - 1) * (count - 2))
        b3 += term * i * (i - 1) * (i - 2) / ((count - 1) * (count - 2) * (count - 3))
    scale = 2 * b1 - b0
    if scale > 1e-3:
        row.skew = (6 * b2 - 6 * b1 + b0) / scale
        row.kurtosis = (20 * b3 - 30 * b2 + 12 * b1 - b0) / scale


@kernel
def _landing(series: Any, count: int, row: Any) -> None:
    """The cloud of the places where presses land. This leaves the places centred."""
    x, y = series[_X, :count], series[_Y, :count]
    centre_x = centre_y = 0.0
    for i in range(count):
        centre_x += x[i]
        centre_y += y[i]
    xx = yy = xy = xxyy = radii = furthest = 0.0
    for i in range(count):
        dx, dy = x[i] - centre_x / count, y[i] - centre_y / count
        x[i], y[i] = dx, dy
        xx += dx * dx
        yy += dy * dy
        xy += dx * dy
        xxyy += (dx * dy) ** 2
        radii += sqrt(dx * dx + dy * dy)
        furthest = max(furthest, dx * dx + dy * dy)
    squares = xx + yy
    if squares == 0:
        return
    row.radius_variation = log(max(count * squares / radii**2 - 1, 0.0) + 0.01)
    row.radius_extreme = 0.5 * log(count * furthest / squares)
    row.boxiness = log(count * xxyy / (xx * yy) + 0.05)
    row.elongation = sqrt((xx - yy) ** 2 + 4 * xy**2) / squares
    memory = drift = 0.0
    for i in range(1, count):
        memory += x[i] * x[i - 1] + y[i] * y[i - 1]
        for k in range(max(i - 5, 0), i - 1):
            drift += (x[i] * x[k] + y[i] * y[k]) / 4
    row.place_memory, row.place_drift = memory / squares, drift / squares


@kernel
def _neighbours(series: Any, ranks: Any, count: int, scratch: Any, row: Any) -> None:
    """Whether presses on one spot, or on one way between two spots, take alike times.

    A hand can stay on a pixel, but it cannot leave one and come back to it exactly.
    """
    x, y, holds, intervals = series[_X], series[_Y], ranks[_HOLD], ranks[_INTERVAL]
    by_place = by_route = hold_squares = interval_squares = 0.0
    stays = returns = 0
    apart, before, routes = scratch[0], scratch[1], scratch[2]
    for k in range(count + 1):  # Item `k + 1` is the distance from the last press to press `k`.
        before[k] = np.inf
    for i in range(count):
        for k in range(count):
            apart[k] = (x[i] - x[k]) ** 2 + (y[i] - y[k]) ** 2
        for k in range(count):
            routes[k] = apart[k] + before[k]
        for k in range(count):
            before[k + 1] = apart[k]
        apart[i] = routes[i] = np.inf
        place, route = _last_least(apart, count), _last_least(routes, count)
        by_place += holds[i] * holds[place]
        hold_squares += holds[i] ** 2
        by_route += intervals[i] * intervals[route]
        interval_squares += intervals[i] ** 2
        if i and apart[i - 1] == 0:
            stays += 1
        else:
            returned = False
            for k in range(i):
                returned |= apart[k] == 0
            returns += returned
    row.stays, row.returns = stays / (count - 1), returns / (count - 1)
    if stays < count - 1:
        row.hold_by_place = by_place / hold_squares
        row.interval_by_route = by_route / interval_squares


@kernel
def _last_least(distances: Any, count: int) -> int:
    """The last place of the least finite distance, or 0. Their bits sort as they do, and faster."""
    bits, least, place = distances.view(np.int32), _INFINITE, np.int32(0)
    for k in range(count):
        least = min(least, bits[k])
    for k in range(count):
        place = max(place, np.int32(k) if bits[k] == least else np.int32(0))
    return int(place) if least < _INFINITE else 0


@kernel
def _slides(series: Any, count: int, row: Any) -> None:
    """How presses move while they are held."""
    lengths = series[_LENGTH, :count]
    moved = equal = 0
    total = squares = 0.0
    for length in lengths:
        if length > 0:
            twins, tolerance = np.int32(0), 1e-3 * length
            for k in range(count):
                twins = np.int32(twins + np.int32(abs(lengths[k] - length) <= tolerance))
            moved += 1
            equal += int(twins) - 1
            total += log(length)
            squares += log(length) ** 2
    row.slides = moved / count
    if moved >= 4:
        row.equal_slides = sqrt(equal / (moved * (moved - 1)))
        row.slide_variation = sqrt(max(squares / moved - (total / moved) ** 2, 0.0))

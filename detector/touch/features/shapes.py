"""Measure each event on its own, in terms that no shift, scale or quarter turn changes."""

from math import atan2, hypot, log, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detector.core.kernels import kernel
from detector.touch.features.closing import MAX_OPEN_POINTS, Events

STEPS, CHANNELS = 8, 3
"""The path is resampled to equal times: each step has its advance, drift and distance."""

SHAPE = (
    "detour",
    "bulge",
    "turning",
    "one_way_turning",
    "speed_variation",
    "speed_change",
    "peak_time",
    "first_speed",
    "last_speed",
    "wobble",
    "wobble_memory",
    "step_change",
    "step_change_memory",
    "velocity_change",
    "equal_steps",
    "aligned_steps",
    "largest_step",
    "resting",
    "start_delay",
    "end_delay",
)
CADENCE = ("frame_time", "slow_frame_time", "frame_jitter", "short_frames", "long_frames")
"""These say more about a player's device than about the player."""
OUTLINE = 3
"""How far the path lies from its chord is kept at this many equal shares of its length."""

_ADVANCE, _DRIFT, _DISTANCE = range(CHANNELS)
_MEASURES = np.dtype(
    [("steps", "f8", (STEPS, CHANNELS))]
    + [(name, "f8") for name in (*SHAPE, *CADENCE)]
    + [("outline", "f8", (OUTLINE,))]
)
WIDTH = STEPS * CHANNELS + len(SHAPE) + len(CADENCE) + OUTLINE
FIXED_POINT, MISSING = 1000.0, -32768
"""Measures wait in session state as 16-bit thousandths."""


def measure_shapes(events: Events) -> tuple[NDArray[np.int16], NDArray[np.float32]]:
    """Return measures [events, WIDTH], and extents [events, 4]: duration, dx, dy and length."""
    measures = np.full((len(events.table), WIDTH), MISSING, np.int16)
    extents = np.empty((len(events.table), 4), np.float32)
    record = np.empty(1, _MEASURES)
    work = (record, record.view("f8"), np.empty((STEPS + 1, 3)), *np.empty((2, MAX_OPEN_POINTS)))
    _measure(events.table, events.paths, measures, extents, work)
    return measures, extents


@kernel
def unpack_measures(measures: Any, paths: Any, features: Any, outlines: Any) -> None:
    """Write measures [events, WIDTH] as numbers: steps, the first features, and outlines."""
    for event in range(len(measures)):
        for k in range(STEPS * CHANNELS):
            paths[event, k] = _unpack(measures[event, k])
        for k in range(STEPS * CHANNELS, WIDTH - OUTLINE):
            features[event, k - STEPS * CHANNELS] = _unpack(measures[event, k])
        for k in range(OUTLINE):
            outlines[event, k] = _unpack(measures[event, WIDTH - OUTLINE + k])


@kernel
def _unpack(packed: int) -> Any:
    return np.float32(np.nan) if packed == MISSING else np.float32(packed) / np.float32(FIXED_POINT)


@kernel
def _measure(table: Any, paths: Any, measures: Any, extents: Any, work: Any) -> None:
    record, numbers, knots, arc, scratch = work
    row = record[0]
    for i in range(len(table)):
        path = paths[table[i].start : table[i].start + table[i].count]
        arc[0] = 0.0
        for k in range(1, len(path)):
            dx, dy = path[k, 1] - path[k - 1, 1], path[k, 2] - path[k - 1, 2]
            arc[k] = arc[k - 1] + sqrt(dx * dx + dy * dy)
        length = arc[len(path) - 1]
        for axis in range(3):
            extents[i, axis] = path[-1, axis]
        extents[i, 3] = length
        if len(path) < 3 or length < 1e-12:
            continue
        for k in range(WIDTH):
            numbers[k] = np.nan
        _resample(path, arc, knots)
        _steps(knots, length, row)
        _outline(path, arc, row)
        _course(row)
        _rests(path, _cadence(path, scratch, row), row)
        if len(path) >= 6:
            _texture(path, arc, row)
        for k in range(WIDTH):
            if abs(numbers[k]) < 32:
                measures[i, k] = np.rint(numbers[k] * FIXED_POINT)


@kernel
def _resample(path: Any, arc: Any, knots: Any) -> None:
    """Fill `knots` with x, y and distance at equal times, or equal counts if no time passed."""
    last, k = len(path) - 1, 1
    for step in range(STEPS + 1):
        if path[last, 0] > 0:
            t = path[last, 0] * step / STEPS
            while k < last and step and (path[k, 0] <= t or step == STEPS):
                k += 1
            span = path[k, 0] - path[k - 1, 0]
            share = min((t - path[k - 1, 0]) / span, 1.0) if span > 0 else min(step, 1.0)
        else:
            k = min(int(last * step / STEPS) + 1, last)
            share = last * step / STEPS - (k - 1)
        knots[step, 0] = path[k - 1, 1] + share * (path[k, 1] - path[k - 1, 1])
        knots[step, 1] = path[k - 1, 2] + share * (path[k, 2] - path[k - 1, 2])
        knots[step, 2] = arc[k - 1] + share * (arc[k] - arc[k - 1])


@kernel
def _outline(path: Any, arc: Any, row: Any) -> None:
    """Unlike the steps, it is the same however the stroke was paced. Its unit is theirs."""
    last, k = len(path) - 1, 1
    chord = max(hypot(path[last, 1], path[last, 2]), 1e-30)
    for knot in range(OUTLINE):
        wanted = arc[last] * (knot + 1) / (OUTLINE + 1)
        while k < last and arc[k] < wanted:
            k += 1
        share = (wanted - arc[k - 1]) / max(arc[k] - arc[k - 1], 1e-30)
        x = path[k - 1, 1] + share * (path[k, 1] - path[k - 1, 1])
        y = path[k - 1, 2] + share * (path[k, 2] - path[k - 1, 2])
        row.outline[knot] = (path[last, 1] * y - path[last, 2] * x) / chord * STEPS / arc[last]


@kernel
def _steps(knots: Any, length: float, row: Any) -> None:
    """Write the steps, turned so that the path leads forward and bulges to one side."""
    x, y = 0.0, 0.0
    for step in range(STEPS + 1):
        x, y = x + step * knots[step, 0], y + step * knots[step, 1]
    norm = max(hypot(x, y), 1e-30)
    x, y, side, bulge = x / norm, y / norm, 0.0, 0.0
    for step in range(STEPS + 1):
        drift = x * knots[step, 1] - y * knots[step, 0]
        side, bulge = side + drift, max(bulge, abs(drift))
    scale, mirror = STEPS / length, -1.0 if side < 0 else 1.0
    for step in range(STEPS):
        dx, dy = knots[step + 1, 0] - knots[step, 0], knots[step + 1, 1] - knots[step, 1]
        row.steps[step, _ADVANCE] = (x * dx + y * dy) * scale
        row.steps[step, _DRIFT] = (x * dy - y * dx) * scale * mirror
        row.steps[step, _DISTANCE] = (knots[step + 1, 2] - knots[step, 2]) * scale
    row.detour = log(max(1 - hypot(knots[STEPS, 0], knots[STEPS, 1]) / length, 0) + 1e-3)
    row.bulge = log(bulge / length + 2e-3)


@kernel
def _course(row: Any) -> None:
    """Turning and the speed profile, from the resampled steps."""
    turned = net = variation = change = peak = weight = 0.0
    for step in range(STEPS):
        now, before = row.steps[step], row.steps[step - 1]
        speed = now[_DISTANCE]
        variation += (speed - 1) ** 2
        peak, weight = peak + speed**4 * step, weight + speed**4
        if step:
            x0, y0, x1, y1 = before[_ADVANCE], before[_DRIFT], now[_ADVANCE], now[_DRIFT]
            turn = atan2(x0 * y1 - y0 * x1, x0 * x1 + y0 * y1) * min(speed, before[_DISTANCE], 1.0)
            turned, net = turned + abs(turn), net + turn
            change += abs(speed - before[_DISTANCE])
    row.turning = log(turned + 0.02)
    row.one_way_turning = abs(net) / (turned + 0.02)
    row.speed_variation = log(sqrt(variation / STEPS) + 0.02)
    row.speed_change = log(change / STEPS + 0.02)
    row.peak_time = peak / (weight * (STEPS - 1) + 1e-9)
    row.first_speed = log(row.steps[0, _DISTANCE] + 0.03)
    row.last_speed = log(row.steps[-1, _DISTANCE] + 0.03)


@kernel
def _texture(path: Any, arc: Any, row: Any) -> None:
    """What happens from one sample to the next: tremor, added noise, or the lack of both."""
    last = len(path) - 1
    length = arc[last]
    wobble = wobble_pairs = wobble_squares = change = change_pairs = change_squares = 0.0
    velocity_change = velocities = equal = aligned = largest = 0.0
    dx0 = dy0 = step0 = sway0 = surge0 = velocity0 = 0.0
    for k in range(1, last + 1):
        dx, dy = path[k, 1] - path[k - 1, 1], path[k, 2] - path[k - 1, 2]
        step = arc[k] - arc[k - 1]
        velocity = step / max(path[k, 0] - path[k - 1, 0], 2.0)
        largest, velocities = max(largest, step), velocities + velocity
        tolerance = 2e-3 * step
        aligned += step * (min(abs(dx), abs(dy), abs(abs(dx) - abs(dy))) <= tolerance)
        if k > 1:
            sway, surge = 2 * (dx0 * dy - dy0 * dx) / (step + step0 + 1e-30), step - step0
            wobble, change = wobble + abs(sway), change + abs(surge)
            wobble_pairs, wobble_squares = wobble_pairs + sway * sway0, wobble_squares + sway**2
            change_pairs, change_squares = change_pairs + surge * surge0, change_squares + surge**2
            velocity_change += abs(velocity - velocity0)
            equal += abs(dx - dx0) + abs(dy - dy0) <= tolerance
            sway0, surge0 = sway, surge
        dx0, dy0, step0, velocity0 = dx, dy, step, velocity
    floor = 1e-4 * length**2 / last
    row.wobble = log(wobble / length + 3e-3)
    row.wobble_memory = wobble_pairs / (wobble_squares + floor)
    row.step_change = log(change / length + 0.01)
    row.step_change_memory = change_pairs / (change_squares + floor)
    row.velocity_change = log(velocity_change / velocities + 0.01)
    row.equal_steps = equal / (last - 1)
    row.aligned_steps = aligned / length
    row.largest_step = log(largest * last / length)


@kernel
def _cadence(path: Any, ordered: Any, row: Any) -> float:
    """Write the sampling cadence, and return the usual time between two points."""
    count = len(path) - 1
    for k in range(count):
        frame, at = path[k + 1, 0] - path[k, 0], k
        while at and ordered[at - 1] > frame:
            ordered[at], at = ordered[at - 1], at - 1
        ordered[at] = frame
    usual: float = ordered[count // 2]
    if count >= 4:
        slow = ordered[3 * count // 4]
        near = total = jitter = short = long = 0.0
        for k in range(count):
            off = ordered[k] - usual
            if abs(off) <= 0.25 * usual + 1:
                near, total, jitter = near + 1, total + ordered[k], jitter + abs(off)
            else:
                short, long = short + (off < 0), long + (off > 0)
        row.frame_time = log(total / near + 1)
        row.slow_frame_time = log(slow + 1)
        row.frame_jitter = log(jitter / near + 0.1)
        row.short_frames = short / count
        row.long_frames = long / count
    return usual


@kernel
def _rests(path: Any, usual: float, row: Any) -> None:
    resting = 0.0
    for k in range(1, len(path)):
        resting += max(path[k, 0] - path[k - 1, 0] - max(2 * usual, 50.0), 0.0)
    row.resting = resting / (path[-1, 0] + 1)
    row.start_delay = np.arcsinh((path[1, 0] - usual) / 20)
    row.end_delay = np.arcsinh((path[-1, 0] - path[-2, 0] - usual) / 20)

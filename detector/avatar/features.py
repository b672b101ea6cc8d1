"""Describe the newest window of a trail by plain statistics of its movement.

Distances are measured in the window's own brisk step, so only `pace` knows the game's units, and
nothing knows where on a map the avatar is or which way is north.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detector.core.kernels import compiled

WINDOW = 150
"""Steps that are described. The rest of the trail serves only to find repeated routes."""

FEATURES = {
    "pace": "runs at {} units a second",
    "pauses": "pauses {} of the time",
    "slow": "moves at under half its running speed {} of the time",
    "easy": "moves a little under its running speed {} of the time",
    "cruising": "moves at its running speed {} of the time",
    "bursts": "goes well above its running speed {} of the time",
    "jolts": "changes speed abruptly {} of the time",
    "dips": "brakes and sets off again at once {} of the time",
    "steady": "holds one speed for a stretch {} of the time",
    "gaining": "gains speed little by little {} of the time",
    "dead_straight": "goes dead straight {} of the time",
    "nearly_straight": "turns very slightly (1 to 5 degrees a step) {} of the time",
    "gentle_turns": "turns gently (5 to 15 degrees a step) {} of the time",
    "firm_turns": "turns firmly (15 to 45 degrees a step) {} of the time",
    "sharp_turns": "turns sharply (45 to 110 degrees a step) {} of the time",
    "reversals": "turns back on itself {} of the time",
    "arcs": "follows a smooth arc {} of the time",
    "long_arcs": "follows a long curve to one side {} of the time",
    "corners": "joins a straight line to a sudden corner {} of the time",
    "rulers": "follows a long straight line {} of the time",
    "fast_turns": "takes {} of its turns without slowing",
    "fast_straight": "goes straight {} of the time when it is running",
    "slow_straight": "goes straight {} of the time when it is moving slowly",
    "weaving": "weaves from side to side {} of the time",
    "kinks": "changes its rate of turn abruptly {} of the time",
    "sideways": "moves across its line of travel {} of the time",
    "direct_5": "takes paths that are {} direct over short stretches",
    "direct_15": "takes paths that are {} direct over longer stretches",
    "level": "stays at one height {} of the time",
    "airborne": "is in the air {} of the time",
    "hops": "jumps again as it lands {} of the time",
    "air_turns": "steers gently {} of the time when it is in the air",
    "air_pace": "keeps its running speed {} of the time when it is in the air",
    "air_gain": "gains speed {} of the time when it is in the air",
    "level_pace": "keeps its running speed {} of the time on level ground",
    "level_pauses": "pauses {} of the time on level ground",
    "level_straight": "goes straight {} of the time on level ground",
    "surges": "keeps up more than its running speed {} of the time",
    "jerks": "is jerked about {} of the time",
    "fast_corners": "takes {} of its sharp turns without slowing",
    "retraced": "retraces an earlier route {} of the time",
    "retraced_exactly": "retraces an earlier route exactly {} of the time",
}
"""Each feature's words in a reason. All but `pace` are shares, from 0 to 1."""
UNSEEN = 0.5
"""The share of something that had no occasion to happen, such as steering with no jump."""

_COUNT = len(FEATURES)
(
    PACE, _PAUSES, _SLOW, _EASY, _CRUISING, _BURSTS, _JOLTS, _DIPS, _STEADY, _GAINING,
    _DEAD_STRAIGHT, _, _, _, _, _, _ARCS, _LONG_ARCS, _CORNERS, _RULERS,
    _FAST_TURNS, _FAST_STRAIGHT, _SLOW_STRAIGHT, _WEAVING, _KINKS, _SIDEWAYS, _DIRECT_5, _DIRECT_15,
    _LEVEL, _AIRBORNE, _HOPS, _AIR_TURNS, _AIR_PACE, _AIR_GAIN, _LEVEL_PACE,
    _LEVEL_PAUSES, _LEVEL_STRAIGHT, _SURGES, _JERKS, _FAST_CORNERS, _RETRACED, _EXACTLY,
) = range(_COUNT)  # fmt: skip
_TURN_BOUNDS = (1.0, 5.0, 15.0, 45.0, 110.0, 181.0)
_MOVING = 0.15
"""In brisk steps: a shorter step has no heading."""


def describe(
    rows: NDArray[np.float32], lengths: NDArray[np.int64], step_ms: NDArray[np.float64]
) -> NDArray[np.float32]:
    """Turn trails [trails, steps, 4], each with its length and step, into [trails, FEATURES]."""
    features = np.empty((len(rows), _COUNT), np.float32)
    _describe(rows, np.ascontiguousarray(lengths), step_ms, features)
    return features


@compiled
def _describe(rows: Any, lengths: Any, step_ms: Any, features: Any) -> None:
    for trail in range(len(rows)):
        path = rows[trail, : lengths[trail]].astype(np.float64)
        first = max(len(path) - WINDOW, 0)
        run, pace, turn = _measure(path, step_ms[trail])
        paces = np.sort(pace[first:][run[first:] > 0])
        brisk = max(paces[int(0.7 * len(paces))] if len(paces) else 0.0, 1e-12)
        path /= brisk
        pace /= brisk
        tally = np.zeros((_COUNT, 2))
        for i in range(first, len(path)):
            if run[i] > 0:
                _tally_pace(tally, pace, run[i], i)
                _tally_turns(tally, pace, turn, i)
                _tally_travel(tally, path, pace, run[i], i)
                _tally_height(tally, path, pace, turn, run[i], i)
            if run[i] >= 4 and i % 2:
                _tally_routes(tally, path, run, i)
        for feature in range(_COUNT):
            features[trail, feature] = (tally[feature, 0] + UNSEEN) / (tally[feature, 1] + 1)
        features[trail, PACE] = brisk * 1000 / step_ms[trail]


@compiled
def _measure(path: Any, step_ms: float) -> Any:
    """For each row: steps since a break, its step's length, and degrees turned (or NaN)."""
    run, pace = np.zeros(len(path), np.int64), np.zeros(len(path))
    turn = np.full(len(path), np.nan)
    east = north = 0.0
    for i in range(1, len(path)):
        if path[i, 0] <= step_ms:
            x, y = path[i, 1] - path[i - 1, 1], path[i, 2] - path[i - 1, 2]
            run[i], pace[i] = run[i - 1] + 1, np.sqrt(x * x + y * y)
            if run[i] > 1:
                turn[i] = np.degrees(np.arctan2(east * y - north * x, east * x + north * y))
            east, north = x, y
    return run, pace, turn


@partial(compiled, inline="always")
def _count(tally: Any, feature: int, value: float) -> None:
    tally[feature, 0] += value
    tally[feature, 1] += 1


@compiled
def _tally_pace(tally: Any, pace: Any, run: int, i: int) -> None:
    now = pace[i]
    _count(tally, _PAUSES, now < _MOVING)
    _count(tally, _SLOW, _MOVING <= now < 0.5)
    _count(tally, _EASY, 0.5 <= now < 0.88)
    _count(tally, _CRUISING, 0.88 <= now < 1.12)
    _count(tally, _BURSTS, now > 1.25)
    if run >= 2:
        _count(tally, _JOLTS, abs(now - pace[i - 1]) > 0.35)
        _count(tally, _SURGES, now + pace[i - 1] > 2.2)
    if run >= 3:
        _count(tally, _DIPS, pace[i - 1] + 0.2 < min(now, pace[i - 2]))
    if run >= 5:
        low = high = now
        for back in range(1, 5):
            low, high = min(low, pace[i - back]), max(high, pace[i - back])
        _count(tally, _STEADY, high - low < 0.2 * high)
        gain = now + pace[i - 1] - pace[i - 3] - pace[i - 4]
        _count(tally, _GAINING, low > 0.7 and 0.15 < gain < 0.7)


@compiled
def _tally_turns(tally: Any, pace: Any, turn: Any, i: int) -> None:
    if min(pace[i], pace[i - 1]) < _MOVING:
        turn[i] = np.nan
    if np.isnan(turn[i]):
        return
    angle, slower, lower = abs(turn[i]), min(pace[i], pace[i - 1]), 0.0
    for band, upper in enumerate(_TURN_BOUNDS):
        _count(tally, _DEAD_STRAIGHT + band, lower <= angle < upper)
        lower = upper
    if 15 < angle < 90:
        _count(tally, _FAST_TURNS, slower > 0.8)
    if angle > 45:
        _count(tally, _FAST_CORNERS, slower > 0.7)
    _count(tally, _FAST_STRAIGHT if slower > 0.8 else _SLOW_STRAIGHT, angle < 3)
    if np.isnan(turn[i - 1]):
        return
    before, same_way = abs(turn[i - 1]), turn[i] * turn[i - 1] > 0
    _count(tally, _ARCS, same_way and max(angle, before) < min(45, 2.5 * min(angle, before)) > 5)
    _count(tally, _CORNERS, min(angle, before) < 3 and max(angle, before) > 20)
    _count(tally, _WEAVING, not same_way and min(angle, before) > 8)
    _count(tally, _KINKS, abs(turn[i] - turn[i - 1]) > 35)
    if not (np.isnan(turn[i - 2]) or np.isnan(turn[i - 3])):
        low = min(turn[i], turn[i - 1], turn[i - 2], turn[i - 3])
        high = max(turn[i], turn[i - 1], turn[i - 2], turn[i - 3])
        _count(tally, _LONG_ARCS, (low > 1.5 or high < -1.5) and max(high, -low) < 60)
        _count(tally, _RULERS, max(angle, before, abs(turn[i - 2])) < 3)


@compiled
def _tally_travel(tally: Any, path: Any, pace: Any, run: int, i: int) -> None:
    if run >= 3:
        x = path[i, 1] - 3 * (path[i - 1, 1] - path[i - 2, 1]) - path[i - 3, 1]
        y = path[i, 2] - 3 * (path[i - 1, 2] - path[i - 2, 2]) - path[i - 3, 2]
        _count(tally, _JERKS, x * x + y * y > 1.2**2)
    for feature, span in ((_DIRECT_5, 5), (_DIRECT_15, 15)):
        if run >= span:
            x, y = path[i, 1] - path[i - span, 1], path[i, 2] - path[i - span, 2]
            net, gone = np.sqrt(x * x + y * y), 1e-9
            for back in range(span):
                gone += pace[i - back]
            _count(tally, feature, net / gone)
            if span == 5 and pace[i - 2] > _MOVING:
                east, north = path[i - 2, 1] - path[i - 3, 1], path[i - 2, 2] - path[i - 3, 2]
                _count(tally, _SIDEWAYS, abs(east * y - north * x) > 0.5 * net * pace[i - 2])


@compiled
def _tally_height(tally: Any, path: Any, pace: Any, turn: Any, run: int, i: int) -> None:
    rise = path[i, 3] - path[i - 1, 3]
    _count(tally, _LEVEL, abs(rise) < 0.03)
    if abs(rise) < 0.03:
        _count(tally, _LEVEL_PACE, pace[i] > 0.8)
    if run < 2:
        return
    before, angle = path[i - 1, 3] - path[i - 2, 3], abs(turn[i])
    if max(abs(rise), abs(before)) < 0.03:
        _count(tally, _LEVEL_PAUSES, pace[i] < _MOVING)
        if not np.isnan(angle):
            _count(tally, _LEVEL_STRAIGHT, angle < 2)
    if rise < before - 0.2:  # Gravity is at work.
        _count(tally, _AIR_PACE, pace[i] > 0.8)
        _count(tally, _AIR_GAIN, pace[i] > pace[i - 1] + 0.01)
        if not np.isnan(angle):
            _count(tally, _AIR_TURNS, 2 < angle < 30)
    if run >= 3:
        earlier = path[i - 2, 3] - path[i - 3, 3]
        _count(tally, _AIRBORNE, rise < before - 0.1 and before < earlier - 0.1)
        _count(tally, _HOPS, rise > 0.1 and min(before, earlier) < -0.1)


@compiled
def _tally_routes(tally: Any, path: Any, run: Any, i: int) -> None:
    """Find the earlier stretch of four steps that is most like the one which ends at `i`."""
    x, y = path[i, 1] - path[i - 4, 1], path[i, 2] - path[i - 4, 2]
    if x * x + y * y < 4 or i < 20:
        return
    nearest = np.inf
    for j in range(4, i - 15):
        east, north = path[i, 1] - path[j, 1], path[i, 2] - path[j, 2]
        if east * east + north * north > 1 or run[j] < 4 or abs(path[i, 3] - path[j, 3]) > 1:
            continue
        # Two passes are never sampled at the same places, so only the distance aside counts.
        worst = 0.0
        for back in (0, 3):
            a, b = i - back, j - back
            along_x, along_y = path[b, 1] - path[b - 1, 1], path[b, 2] - path[b - 1, 2]
            east, north = path[a, 1] - path[b, 1], path[a, 2] - path[b, 2]
            aside = abs(east * along_y - north * along_x) / (np.hypot(along_x, along_y) + 1e-9)
            worst = max(worst, aside if east * east + north * north < 2 else np.inf)
        nearest = min(nearest, worst)
    _count(tally, _RETRACED, nearest < 0.5)
    _count(tally, _EXACTLY, nearest < 0.06)

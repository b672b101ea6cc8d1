"""Whether one run of strokes is a copy of another: the log-odds of a tool against a hand.

The hand is the best rival there is, one that repeats the same actions with a person's precision.
So a password or a tutorial proves nothing, however well it agrees. Nor does a value that the
player's other strokes share, such as a song's beat, a resting mouse's place or a coarse clock's
step: a copy counts only so far as it is nearer to its original than to those.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detector.core.kernels import kernel
from detector.recording.alignment import (
    ALIGNMENT,
    STRAY,
    align,
    axes,
    rounding,
    squared_error,
    squared_size,
)
from detector.recording.log import CHANNELS, STEP, Values, decode

SPAN = 128
"""The most strokes that one comparison weighs."""
_FLOOR = 7.0
"""A score under this is not worked out, and is given as zero."""
_TAIL = 1.5
"""How the scores thin out above the floor, among people who type the same passwords."""

_HAND_NOISE = np.array([22.0, 15.0, np.nan, 0.002])
_HAND_SHARE = np.array([0.25, 0.10, np.nan, 0.15])
"""By channel: how far a practised hand's two tries differ, in units and as a share of the value."""
_PACED = np.array([120.0, 25.0, np.nan, np.inf])
"""A time that the game sets, by a prompt or a note, is missed by no more however long it is."""
_STRAY_COST = 2.5
_TOLL = 0.12
"""Taken from every stroke, so that play which could be either does not drift up to an alert."""
_NEIGHBOURS = 48
"""The strokes on either side of an original that show what else its player does."""
_RESENT = 0.95
"""The share of equal stamps, bar those at its ends, that shows an upload to have come twice."""

MATCH = np.dtype(
    [("score", "f8"), ("start", "i8"), ("stop", "i8"), ("lag", "i8"), ("resent", "?")], align=True
)
"""The later strokes from `start` to `stop` copy the earlier ones `lag` places before them."""


class Scratch(NamedTuple):
    """Room for a comparison, as a kernel cannot allocate."""

    earlier: Values
    later: Values
    fit: NDArray[np.void]


def new_scratch() -> Scratch:
    earlier, later = np.empty((2, CHANNELS, 2, SPAN), np.float32)
    return Scratch(earlier, later, np.zeros(1, ALIGNMENT))


def surprise(score: Any) -> Any:
    """About one pair of honest sessions in e to this power has a match with such a score."""
    return np.maximum(score - _FLOOR, 0) / _TAIL


@kernel
def compare(
    earlier: Any, later: Any, lag: int, seed: tuple[int, int], scratch: Any, match: Any
) -> None:
    """Find the best passage around `seed`, a range of `later`, and describe it in `match`."""
    a, b, fit = scratch.earlier, scratch.later, scratch.fit[0]
    lowest, highest = max(lag, 0), min(len(later), len(earlier) + lag)
    first = max(lowest, min((seed[0] + seed[1] - SPAN) // 2, highest - SPAN))
    count = min(highest - first, SPAN)
    match.score, match.lag, match.resent = 0.0, lag, False
    start, stop = max(seed[0] - first, 0), min(seed[1] - first, count)
    if stop <= start:
        return
    decode(earlier[first - lag : first - lag + count], a)
    decode(later[first : first + count], b)
    align(a, b, start, stop, fit)
    bound, start, stop = _best_passage(a, b, count, (start, stop), fit, 0)
    if bound < _FLOOR:
        return
    align(a, b, start, stop, fit)
    # In a loop, the neighbours must not reach the original's own copies.
    reach = min(lag - 1, _NEIGHBOURS) if earlier is later else _NEIGHBOURS
    score, start, stop = _best_passage(a, b, count, (start, stop), fit, reach)
    match.start, match.stop = first + start, first + stop
    equal = 0
    for i in range(match.start, match.stop):
        equal += earlier[i - lag].stamp == later[i].stamp
    match.resent = score >= _FLOOR and equal >= _RESENT * (stop - start) - 2
    match.score = score if score >= _FLOOR and not match.resent else 0.0


@kernel
def _best_passage(
    a: Any, b: Any, count: int, seed: tuple[int, int], fit: Any, reach: int
) -> tuple[float, int, int]:
    """The run of strokes with the highest sum of log-odds, among those that touch the seed."""
    middle = (seed[0] + seed[1]) // 2
    best, total, start, found = 0.0, 0.0, 0, (middle, middle)
    for i in range(count):
        if total <= 0:
            if i >= seed[1]:
                break
            total, start = 0.0, i
        total += _log_odds(a, b, count, i, fit, reach)
        if total > best and i >= seed[0]:
            best, found = total, (start, i + 1)
    return best, found[0], found[1]


@kernel
def _log_odds(a: Any, b: Any, count: int, i: int, fit: Any, reach: int) -> float:
    odds, strays = 1.0, 0
    for channel in range(CHANNELS):
        error = squared_error(a, b, channel, i, i, fit)
        if math.isnan(error):
            continue
        tool = fit.noise[channel] + rounding(b, channel, i)
        if error > STRAY * tool:
            strays += 1
            continue
        if channel == STEP:
            continue  # Places must agree, but prove nothing: a key mapper makes them exact too.
        spread = min(_HAND_SHARE[channel] ** 2 * squared_size(b, channel, i), _PACED[channel] ** 2)
        hand = max((_HAND_NOISE[channel] * fit.unit[channel]) ** 2 + spread, tool)
        by_hand = _bell(error / hand) * math.sqrt(tool / hand) ** axes(channel)
        if reach:
            near = (max(i - reach, 0), min(i + reach + 1, count))
            by_hand = max(by_hand, _by_habit(a, b, near, channel, i, fit, (tool, hand, by_hand)))
        odds *= _bell(error / tool) / by_hand
    return math.log(odds) - _STRAY_COST * strays - _TOLL


@kernel
def _by_habit(
    a: Any, b: Any, near: tuple[int, int], channel: int, i: int, fit: Any, given: tuple[float, ...]
) -> float:
    """How well the original's neighbours, where they resemble it, would have served as well."""
    tool, hand, by_hand = given
    weights, total = 1.0, by_hand
    for j in range(*near):
        error = squared_error(a, b, channel, j, i, fit)
        if j != i and error < 4 * hand:
            weights, total = weights + _bell(error / hand / 2), total + _bell(error / tool)
    return total / weights


@kernel
def _bell(squared: float) -> float:
    """Nearly a Gaussian, with a longer tail and no exponential to work out."""
    root = 1 / (1 + squared / 7)
    return (root * root) ** 2

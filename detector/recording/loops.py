"""Find a recording that starts over within its session."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detector.core.kernels import kernel
from detector.recording.comparison import Scratch, compare, new_scratch
from detector.recording.log import CAPACITY, heading

SHORTEST_LOOP = 20
"""A shorter round of strokes is a macro's, and the named patterns report it."""
_SEED = 20
"""The latest strokes, which are sought among the earlier ones: all that a look can add."""
_BETTER = 0.8
"""A loop is tried only if its rough cost is under this share of any shorter round's."""
_FRAME_COST = 140
"""A new frame clock explains a rough cost up to this, so a short round that has one is exact."""
_OUTLINES = 4
_MOST_COST, _RULED_OUT = 12, np.iinfo(np.int16).max


class Search(NamedTuple):
    """Room for a search. `outlines` is [_OUTLINES, strokes], and `costs` is [strokes]."""

    comparison: Scratch
    outlines: NDArray[np.int8]
    costs: NDArray[np.int16]


def new_search() -> Search:
    outlines, costs = np.empty((_OUTLINES, CAPACITY), np.int8), np.empty(CAPACITY, np.int16)
    return Search(new_scratch(), outlines, costs)


@kernel
def find_loop(log: Any, search: Any, match: Any) -> None:
    """Describe in `match` the best earlier passage that the log's latest strokes copy."""
    match.score, seed = 0.0, (len(log) - _SEED, len(log))
    if seed[0] < SHORTEST_LOOP:
        return
    costs = search.costs[: seed[0]]
    _rough_costs(log, search.outlines, costs)
    origin = _least(costs, 0, len(costs) - SHORTEST_LOOP + 1)
    bar, costs[origin] = max(costs[origin] / _BETTER, _FRAME_COST), _RULED_OUT
    # A short round also fits close to the seed itself, and close to each of its earlier passes.
    for near in (len(costs), origin):
        rival = _least(
            costs, max(near - SHORTEST_LOOP + 1, 0), min(near + SHORTEST_LOOP, len(costs))
        )
        if costs[rival] <= bar:
            return
    compare(log, log, seed[0] - origin, seed, search.comparison, match)


@kernel
def _rough_costs(log: Any, outlines: Any, costs: Any) -> None:
    """How unlike the seed is each earlier run of strokes, by its first stroke.

    Times are compared by their changes, which a new speed hardly alters, and vectors by their
    angles. All is in bytes, so that the processor takes many runs at once.
    """
    for i in range(len(log)):
        stroke, before = log[i], log[max(i - 1, 0)]
        outlines[0, i] = np.int64(stroke.interval) - np.int64(before.interval)
        outlines[1, i] = np.int64(stroke.duration) - np.int64(before.duration)
        outlines[2, i], outlines[3, i] = heading(stroke.step), heading(stroke.chord)
    costs[:] = 0
    for row in range(_OUTLINES):
        for k in range(_SEED):
            wanted, others = outlines[row, len(costs) + k], outlines[row, k:]
            for origin in range(len(costs)):
                apart = np.uint8(others[origin] - wanted)
                costs[origin] += min(apart, np.uint8(-apart), np.uint8(_MOST_COST))


@kernel
def _least(costs: Any, start: int, stop: int) -> int:
    least = start
    for i in range(start, stop):
        if costs[i] < costs[least]:
            least = i
    return least

"""Short keys of a log's passages, which a copy is likely to share and other play is not.

A window of strokes is taken around each long pause, so that any two passes choose the same ones.
Its key is the signs of fixed random projections (SimHash: Charikar, STOC 2002). A lookup also
tries the keys whose least certain bits are flipped (multi-probe: Lv et al., VLDB 2007).

Keys are stored, so a change to anything here needs a migration that indexes the logs again.
"""

import hashlib
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from detector.core.kernels import kernel
from detector.recording.alignment import axes
from detector.recording.log import CHANNELS, DURATION, INTERVAL, STEP, Log

WINDOW = 16
_REACH = 3
"""A window's middle stroke follows the longest interval within this many strokes."""
COARSE, FINE = 40, 62
"""Bits in a key. The fine one is for play so common that too many share its coarse key."""
_FLIPPED = 4
_ROWS = 6
_KNEE_MS, _LONG_PAUSE_MS = 150.0, 30_000.0
_FLOORS = np.array([0.15, 0.08, 0.3, 0.05])
"""By channel: variety that jitter could drown. A row with no more than this counts for little."""
_WEIGHTS = np.array([1.0, 0.9, 0.7, 1.0])
"""Places count for less, as everyone who presses the same buttons shares them."""
_LEAST_VARIETY = 0.3
"""A window whose times vary less than this, where 2 is the most, has no key."""

_SIGNS = hashlib.shake_128(b"tapwatch fingerprints").digest(_ROWS * WINDOW * FINE)
_PLANES = (np.frombuffer(_SIGNS, np.uint8) - np.float32(127.5)).reshape(_ROWS * WINDOW, FINE)
_FLIPS = np.arange(2**_FLIPPED)[:, None] >> np.arange(_FLIPPED) & 1


@dataclass(frozen=True)
class Fingerprints:
    """`starts` [windows] counts from the log's first stroke. `projections` is [windows, FINE]."""

    starts: NDArray[np.int64]
    projections: NDArray[np.float32]

    def select(self, windows: NDArray[np.bool_]) -> Self:
        return type(self)(self.starts[windows], self.projections[windows])

    def keys(self, bits: int) -> NDArray[np.int64]:
        """[windows]: the keys to store. A leading 1 keeps those of different lengths apart."""
        keys: NDArray[np.int64] = (self.projections[:, :bits] > 0) @ (1 << np.arange(bits))
        return keys | 1 << bits

    def probes(self, bits: int) -> NDArray[np.int64]:
        """[windows, probes]: the keys to look up. A window's own is first."""
        doubtful = np.argsort(np.abs(self.projections[:, :bits]), axis=1)[:, :_FLIPPED]
        probes: NDArray[np.int64] = self.keys(bits)[:, None] ^ ((1 << doubtful) @ _FLIPS.T)
        return probes


def fingerprint(log: Log) -> Fingerprints:
    room = len(log) // (_REACH + 1) + 1
    starts, windows = np.empty(room, np.int64), np.empty((room, _ROWS, WINDOW), np.float32)
    count = _describe(np.nan_to_num(log.values(), nan=_LONG_PAUSE_MS), starts, windows)
    return Fingerprints(starts[:count], windows[:count].reshape(count, len(_PLANES)) @ _PLANES)


@kernel
def _describe(values: Any, starts: Any, windows: Any) -> int:
    """Fill `starts` and `windows` [room, _ROWS, WINDOW], and return how many there are."""
    intervals, count = values[INTERVAL, 0], 0
    for start in range(1, len(intervals) - WINDOW + 1):
        middle, longest = start + WINDOW // 2, True
        for step in range(1, _REACH + 1):
            longest &= intervals[middle - step] < intervals[middle] >= intervals[middle + step]
        if longest and _standardise(values, start, windows[count]) >= _LEAST_VARIETY:
            starts[count] = start
            count += 1
    return count


@kernel
def _standardise(values: Any, start: int, window: Any) -> float:
    """Take away speed and scale, and return the variety of the window's times."""
    size = 1e-30
    for channel in range(STEP, CHANNELS):
        for i in range(start, start + WINDOW):
            size += math.hypot(values[channel, 0, i], values[channel, 1, i]) / WINDOW
    row, variety = 0, 0.0
    for channel in range(CHANNELS):
        for axis in range(axes(channel)):
            total = squares = 0.0
            for i in range(WINDOW):
                value = values[channel, axis, start + i]
                value = math.log(value + _KNEE_MS) if channel <= DURATION else value / size
                window[row, i], total, squares = value, total + value, squares + value * value
            variance = max(squares / WINDOW - (total / WINDOW) ** 2, 0.0)
            padded = variance + _FLOORS[channel] ** 2
            for i in range(WINDOW):
                window[row, i] -= total / WINDOW
                window[row, i] *= _WEIGHTS[channel] / math.sqrt(padded)
            row, variety = row + 1, variety + (channel <= DURATION) * variance / padded
    return variety

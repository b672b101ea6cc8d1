"""The pools of live sessions. A young session's longer pools are all alike, and are kept once."""

from typing import Any

import numpy as np

from detector.core.intrinsics import move_bytes
from detector.core.kernels import kernel
from detector.core.pooling import SPANS, Floats, Integers
from detector.core.strings import Strings, start_of

_POOLS = len(SPANS)


class Pools:
    """Each slot has pools [SPANS, D], which start as zeros, and a counter of the lane's own."""

    def __init__(self, dimensions: int) -> None:
        self.counters, self.pool_bytes = np.zeros(0, np.int64), 4 * dimensions
        self.stored_bytes = self.counters.itemsize + _POOLS * self.pool_bytes
        self._rows, self._dimensions = Strings(f"V{self.pool_bytes}", 0, _POOLS), dimensions

    def read(self, slots: Integers) -> Floats:
        """Return [slots, SPANS, D]."""
        values = np.zeros((len(slots), _POOLS, self._dimensions), np.float32)
        _copy_out(self._flat, self._rows.spans, slots, values.reshape(-1), self._dimensions)
        return values

    def write(self, slots: Integers, values: Floats) -> None:
        """No slot may be named twice."""
        differs = (values[:, 1:] != values[:, :-1]).any(2)
        sizes = 1 + (differs * np.arange(1, _POOLS)).max(1, initial=0)
        self._rows.reserve(slots, np.maximum(sizes - self._rows.spans["size"][slots], 0))
        self._rows.spans["size"][slots] = sizes
        _copy_in(self._flat, self._rows.spans, slots, values.reshape(-1), self._dimensions)

    def dump(self, slot: int) -> bytes:
        rows = self._rows[slot] or bytes(self.pool_bytes)
        repeats = rows[-self.pool_bytes :] * (_POOLS - len(rows) // self.pool_bytes)
        return b"".join((self.counters.item(slot).to_bytes(8, "little"), rows, repeats))

    def load(self, slot: int, stored: bytes) -> None:
        rows, size = stored[8:], self.pool_bytes
        while rows[-size:] == rows[-2 * size : -size]:
            rows = rows[:-size]
        self.counters[slot] = int.from_bytes(stored[:8], "little")
        self._rows[slot] = b"" if rows == bytes(size) else rows

    def clear(self, slot: int) -> None:
        self.counters[slot], self._rows[slot] = 0, b""

    def grow(self, slots: int) -> None:
        self.counters.resize(slots, refcheck=False)
        self._rows.grow(slots)

    @property
    def _flat(self) -> Floats:
        return self._rows.items.view(np.float32)


@kernel
def _copy_out(rows: Any, spans: Any, slots: Any, values: Any, width: int) -> None:
    for i in range(len(slots)):
        span = spans[slots[i]]
        for pool in range(_POOLS if span.size else 0):
            row = start_of(span) + min(pool, span.size - 1)
            move_bytes(values, (i * _POOLS + pool) * width, rows, row * width, 4 * width)


@kernel
def _copy_in(rows: Any, spans: Any, slots: Any, values: Any, width: int) -> None:
    for i in range(len(slots)):
        span = spans[slots[i]]
        move_bytes(rows, start_of(span) * width, values, i * _POOLS * width, 4 * width * span.size)

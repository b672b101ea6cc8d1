"""A string of any length for each slot, all in one array, so that kernels can change them."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from detector.core.intrinsics import move_bytes
from detector.core.kernels import kernel

_SPAN = np.dtype([("base", "i8")] + [(n, "i4") for n in ("skipped", "size", "room", "wanted")])
"""A string owns `room` items from `base`. It has `size` items, which follow the `skipped` ones."""
_LEAST_BYTES, _SPARE = 2**18, 0.1
"""The array is packed when it is full, and is then left with at least this much to spare."""
_SLACK_BYTES = 64
"""The room that a string gets beyond a quarter more than it needs."""
_LONGEST = 2**31 - 1

Integers = NDArray[np.int64]


class Strings:
    """A kernel takes `items` and `spans`, and may add to a string what has been reserved."""

    def __init__(self, item: DTypeLike, slots: int = 0, longest: int = _LONGEST) -> None:
        self.spans, self.items = np.zeros(slots, _SPAN), np.zeros(0, item)
        self._bytes, self._used, self._width = self.items.view(np.uint8), 0, self.items.itemsize
        self._longest = longest

    def __getitem__(self, slot: int) -> bytes:
        base, skipped, size, _, _ = self.spans.item(slot)
        start = (base + skipped) * self._width
        return self._bytes[start : start + size * self._width].tobytes()

    def __setitem__(self, slot: int, data: bytes | memoryview) -> None:
        self.spans[slot] = 0, 0, 0, 0, 0
        if size := len(data) // self._width:
            self._make_room(size)
            self._bytes.data[self._used * self._width : (self._used + size) * self._width] = data
            self.spans[slot] = self._used, 0, size, size, 0
            self._used += size

    def grow(self, slots: int) -> None:
        self.spans.resize(slots, refcheck=False)

    def reserve(self, slots: Integers, counts: Integers) -> int:
        """Make room for more items in these slots, which may repeat. Returns how many they hold."""
        distinct = np.empty(len(slots), np.int64)
        distinct = distinct[: _note_wishes(self.spans, slots, counts, distinct)]
        held, needed = _tally(self.spans, distinct, self._longest, self._width)
        while self._make_room(needed):
            needed = _tally(self.spans, distinct, self._longest, self._width)[1]
        self._used = _relocate(
            self.spans, distinct, self._longest, self._used, self._bytes, self._width
        )
        return held

    def _make_room(self, count: int) -> bool:
        """Say whether strings had to move. No other view of the array outlives a call."""
        if self._used + count <= len(self.items):
            return False
        self._used = _pack(self.spans, np.argsort(self.spans["base"]), self._bytes, self._width)
        # Packing visits every slot, so the more there are, the longer it must last.
        least = (_LEAST_BYTES + _SLACK_BYTES * len(self.spans)) // self._width
        size = self._used + count + max(int(_SPARE * (self._used + count)), least)
        if not size <= len(self.items) <= 2 * size:
            self.items.resize(size, refcheck=False)
            self._bytes = self.items.view(np.uint8)
        return True


@kernel
def start_of(span: Any) -> int:
    """Where a string begins among the items. Whoever adds to it sets `span.size`."""
    return int(span.base + span.skipped)


@kernel
def keep_last(span: Any, size: int) -> None:
    if size < span.size:
        span.skipped, span.size = span.skipped + span.size - size, size


@kernel
def _ample(size: int, longest: int, width: int) -> int:
    return min(size + size // 4 + _SLACK_BYTES // width, longest)


@kernel
def _note_wishes(spans: Any, slots: Any, counts: Any, distinct: Any) -> int:
    """List the slots once each, and return how many there are. `wanted` counts from 1."""
    listed = 0
    for i in range(len(slots)):
        span = spans[slots[i]]
        distinct[listed], new = slots[i], span.wanted == 0
        listed, span.wanted = listed + new, span.wanted + counts[i] + new
    return listed


@kernel
def _tally(spans: Any, slots: Any, longest: int, width: int) -> tuple[int, int]:
    """The items that these strings hold, and the new room that they need."""
    items = needed = 0
    for slot in slots:
        span = spans[slot]
        size = min(span.size + span.wanted - 1, longest)
        items += span.size
        needed += _ample(size, longest, width) * _must_move(span, size)
    return items, needed


@kernel
def _must_move(span: Any, size: int) -> bool:
    """Sliding back to its base will do instead, unless it would soon have to slide again."""
    return bool(span.skipped + size > span.room and size + size // 16 > span.room)


@kernel
def _relocate(spans: Any, slots: Any, longest: int, used: int, data: Any, width: int) -> int:
    for slot in slots:
        span = spans[slot]
        size, span.wanted = min(span.size + span.wanted - 1, longest), 0
        if _must_move(span, size):
            _move(span, used, data, width)
            span.room = _ample(size, longest, width)
            used += span.room
        elif span.skipped + size > span.room:
            _move(span, span.base, data, width)
    return used


@kernel
def _pack(spans: Any, order: Any, data: Any, width: int) -> int:
    """Close the gaps, and take room back from the strings that have too much."""
    used = 0
    for slot in order:
        span = spans[slot]
        _move(span, used, data, width)
        span.room = min(span.room, _ample(span.size, _LONGEST, width))
        used += span.room
    return used


@kernel
def _move(span: Any, base: int, data: Any, width: int) -> None:
    move_bytes(data, base * width, data, start_of(span) * width, span.size * width)
    span.base, span.skipped = base, 0

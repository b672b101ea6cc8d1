"""The sessions that have had messages lately, in a hash table that a kernel can search.

A visit lasts from a session's message until it ends, or until the table is cleared. In that time
its further messages cost Python nothing.
"""

import secrets
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from detector.core.intrinsics import load_word
from detector.core.kernels import inlined, kernel
from streams.kafka.columns import Records

_VISIT = np.dtype(
    [(name, "i8") for name in ("offset", "time", "labels")]
    + [("key", "i4"), ("size", "i2"), ("ended", "?")],
    align=True,
)
"""`offset` and `time` are of its latest message. Its key starts at word `key` of all the keys."""
_SEED = secrets.randbits(62)
"""It differs in each process, so that keys cannot be chosen to fall into one bucket."""
_FIRST_SIZE, _BUCKETS_EACH, _EMPTY = 64, 2, -1
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

Integers = NDArray[np.int64]


class Visits:
    """Visits are numbered from 0, in the order in which they begin. The caller fills `slots`."""

    def __init__(self) -> None:
        self.slots, self._visits = np.zeros(_FIRST_SIZE, np.int64), np.zeros(_FIRST_SIZE, _VISIT)
        self._keys, self._used = np.zeros(_FIRST_SIZE, np.int64), np.zeros(3, np.int64)
        self._index(0)

    def note(self, records: Records, labels: Integers, ends: Any) -> tuple[Integers, Integers]:
        """Return each record's visit, and the records that begin, relabel or end one."""
        numbers, noted = np.empty((2, len(records)), np.int64)
        given, done = (records.octets, records.table, labels, ends), 0
        out, self._used[2] = (self._used, numbers, noted), 0
        while (done := _note(*given, done, *self._table, *out)) < len(records):
            self._grow()
        return numbers, noted[: self._used[2]]

    def reach(self, records: Records, most: int) -> int:
        """How many of the records come before more than `most` of them lack a visit."""
        return _reach(records.octets, records.table, most, *self._table)

    def latest(self, number: int) -> tuple[int, int]:
        """The offset and the time of a visit's latest message."""
        return cast(tuple[int, int], self._visits.item(number)[:2])

    def clear(self) -> None:
        self._used[:] = 0
        self._buckets.fill(_EMPTY)

    @property
    def _table(self) -> tuple[Any, ...]:
        return self._buckets, self._visits, self._keys, _SEED

    def _grow(self) -> None:
        if self._used[0] < len(self._visits):
            self._keys = np.resize(self._keys, 2 * len(self._keys))
            return
        size = 2 * len(self._visits)
        self.slots, self._visits = np.resize(self.slots, size), np.resize(self._visits, size)
        self._index(size // 2)

    def _index(self, count: int) -> None:
        self._buckets = np.full(_BUCKETS_EACH * len(self._visits), _EMPTY, np.int32)
        _fill(self._keys.view(np.uint8), count, *self._table)


@inlined
def _word(data: Any, at: int, left: int) -> int:
    """The next eight bytes, or as many as are left."""
    word: int = load_word(data, at)
    return word if left >= 8 else word & (1 << 8 * left) - 1


@inlined
def digest(data: Any, at: int, size: int, seed: int) -> int:
    """A hash of some bytes, which must not be the very last of `data`."""
    mixed = np.uint64(seed << 16 ^ size) * _MULTIPLIER
    for i in range(0, size, 8):
        mixed = (mixed ^ np.uint64(_word(data, at + i, size - i))) * _MULTIPLIER
        mixed = (mixed ^ mixed >> np.uint64(32)) * _MULTIPLIER + np.uint64(seed)
        mixed ^= mixed >> np.uint64(29)
    return np.int64((mixed * _MULTIPLIER) >> np.uint64(2))  # type: ignore[return-value]


@inlined
def _find(data: Any, at: int, size: int, buckets: Any, visits: Any, keys: Any, seed: int) -> int:
    """The bucket that holds this key's visit, or else the empty one where it belongs."""
    bucket = digest(data, at, size, seed) >> 30 & len(buckets) - 1
    while buckets[bucket] != _EMPTY:
        visit = visits[buckets[bucket]]
        same = visit.size == size
        for i in range(0, size * same, 8):
            same &= keys[visit.key + i // 8] == _word(data, at + i, size - i)
        if same:
            break
        bucket = bucket + 1 & len(buckets) - 1
    return bucket


@kernel
def _note(data: Any, table: Any, labels: Any, ends: Any, start: int, *rest: Any) -> int:
    """Returns how far it came before the table was full. `used` is [visits, key words, noted]."""
    buckets, visits, keys, seed, used, numbers, noted = rest
    for i in range(start, len(table)):
        record = table[i]
        at, size = record.key, record.key_size
        bucket = _find(data, at, size, buckets, visits, keys, seed)
        number = np.int64(buckets[bucket])
        new = number == _EMPTY or visits[number].ended
        if new:
            if used[0] == len(visits) or used[1] + (size + 7) // 8 > len(keys):
                return i
            number = buckets[bucket] = used[0]
            visits[number].key, visits[number].size, visits[number].labels = used[1], size, 0
            for k in range(0, size, 8):
                keys[used[1]] = _word(data, at + k, size - k)
                used[1] += 1
            used[0] += 1
        visit, numbers[i] = visits[number], number
        visit.offset, visit.time, visit.ended = record.offset, record.timestamp, ends[i]
        if new or ends[i] or (labels[i] and labels[i] != visit.labels):
            visit.labels, noted[used[2]] = labels[i] or visit.labels, i
            used[2] += 1
    return len(table)


@kernel
def _reach(data: Any, table: Any, most: int, *rest: Any) -> int:
    buckets, visits, keys, seed = rest
    for i in range(len(table)):
        at, size = table[i].key, table[i].key_size
        number = buckets[_find(data, at, size, buckets, visits, keys, seed)]
        most -= number == _EMPTY or visits[number].ended
        if most < 0:
            return i
    return len(table)


@kernel
def _fill(data: Any, count: int, buckets: Any, visits: Any, keys: Any, seed: int) -> None:
    """`data` is the keys as bytes. Of one key's visits, the latest takes its bucket."""
    for number in range(count):
        at, size = 8 * visits[number].key, visits[number].size
        buckets[_find(data, at, size, buckets, visits, keys, seed)] = number

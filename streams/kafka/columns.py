"""Fetched records as arrays. No record becomes an object, unless something asks for it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from detector.core.kernels import kernel
from detector.errors import TapwatchError

ATTRIBUTES_AT, _FIRST_TIME_AT, _LAST_TIME_AT, COUNT_AT = 22, 27, 35, 57
"""Places in the header of a record batch of Kafka's format 2."""
HEADER_BYTES, _LOG_APPEND_TIME = 61, 8
_POSITIVE, _USUAL_BYTES = 2**63 - 1, 80
PADDING = bytes(32)
"""It follows the last record, so that kernels can read whole words without looking for the end."""

RECORD = np.dtype(
    [("offset", "i8"), ("timestamp", "i8")]
    + [(name, "i4") for name in ("key", "key_size", "value", "value_size")]
)
"""Where a record's key and value start in the data. A size of -1 stands for null."""


class Record(NamedTuple):
    key: bytes | None
    value: bytes | None
    offset: int
    timestamp: int


class Piece(NamedTuple):
    """A record batch without compression, how many records it holds, and its last offset."""

    data: bytes
    records: int
    offset: int
    length: int = 0
    """Of the value of its only record, if that was over the size limit and has been cut short."""

    @property
    def weight(self) -> int:
        """Its bytes, but no fewer than usual for a record, as each may open a session."""
        return max(len(self.data), _USUAL_BYTES * self.records)

    @classmethod
    def of(cls, record: Record, length: int = 0) -> Self:
        from aiokafka.record.default_records import DefaultRecordBatchBuilder

        builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 2**30)
        builder.append(0, record.timestamp, record.key, record.value, [])
        return cls(record.offset.to_bytes(8) + builder.build()[8:], 1, record.offset, length)


@dataclass(frozen=True)
class Records:
    """Some records of one partition, in order."""

    data: bytes = PADDING
    table: NDArray[np.void] = field(default_factory=lambda: np.zeros(0, RECORD))
    lengths: Mapping[int, int] = field(default_factory=dict)
    """By offset: the true lengths of the values that have been cut short."""

    @classmethod
    def join(cls, pieces: Sequence[Piece], start: int = 0) -> Self:
        """Those from the offset `start`: the broker sends a batch whole, wherever a fetch began."""
        data = b"".join([*(piece.data for piece in pieces), PADDING])
        table = np.empty(sum(piece.records for piece in pieces), RECORD)
        ends = np.cumsum([len(piece.data) for piece in pieces], dtype=np.int64)
        if (count := _locate(np.frombuffer(data, np.uint8), ends, start, table)) < 0:
            raise TapwatchError(f"the broker sent a damaged record, at or after offset {start}")
        return cls(data, table[:count], {p.offset: p.length for p in pieces if p.length})

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: slice | NDArray[Any] | list[int]) -> Self:
        return type(self)(self.data, self.table[rows], self.lengths)

    def __iter__(self) -> Iterator[Record]:
        data = self.data
        for offset, timestamp, key, key_size, value, value_size in self.table.tolist():
            yield Record(
                None if key_size < 0 else data[key : key + key_size],
                None if value_size < 0 else data[value : value + value_size],
                offset,
                timestamp,
            )

    @property
    def octets(self) -> NDArray[np.uint8]:
        """`data`, for kernels."""
        return np.frombuffer(self.data, np.uint8)

    @property
    def offsets(self) -> NDArray[np.int64]:
        return self.table["offset"]


@kernel
def _locate(data: Any, ends: Any, start: int, table: Any) -> int:
    """Fill the table from the batches that stop at `ends`. Returns its size, or -1."""
    count = at = 0
    for end in ends:
        base, records = _big_endian(data, at, 8), _big_endian(data, at + COUNT_AT, 4)
        appended = data[at + ATTRIBUTES_AT] & _LOG_APPEND_TIME
        time = _big_endian(data, at + (_LAST_TIME_AT if appended else _FIRST_TIME_AT), 8)
        at += HEADER_BYTES
        for _ in range(records):
            size, at = _varint(data, at)
            if not 0 < size <= end - at or count == len(table):
                return -1
            row, stop = table[count], at + size
            later, at = _varint(data, at + 1)  # The record's attributes are unused.
            further, at = _varint(data, at)
            row.timestamp, row.offset = time if appended else time + later, base + further
            row.key, row.key_size, at = _field(data, at, stop)
            row.value, row.value_size, at = _field(data, at, stop)
            if at > stop:
                return -1
            count, at = count + (row.offset >= start), stop  # Workers read no headers.
        at = end
    return count


@kernel
def _field(data: Any, at: int, stop: int) -> tuple[int, int, int]:
    """A key's or a value's start, size and end. Kafka takes any negative size for null."""
    size, start = _varint(data, min(at, stop))
    size = min(max(size, -1), stop)
    return start, size, start + max(size, 0)


@kernel
def _big_endian(data: Any, at: int, size: int) -> int:
    number = 0
    for i in range(at, at + size):
        number = number << 8 | data[i]
    return number


@kernel
def _varint(data: Any, at: int) -> tuple[int, int]:
    """A zigzag-encoded number of variable length, and where it ends."""
    number = 0
    for shift in range(0, 64, 7):
        byte, at = data[np.uint64(at)], at + 1
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return (number >> 1 & _POSITIVE) ^ -(number & 1), at

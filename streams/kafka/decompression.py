"""Unpacking a batch of records in bounded memory, however far its compression would expand it.

An ordinary batch is unpacked whole. A larger one is read as a stream, one record at a time, and of
a record that is over the size limit only the start is kept.
"""

import io
import struct
from collections.abc import Iterator
from typing import IO, Any

import cramjam
from aiokafka.codec import snappy_decode

from streams.kafka.columns import COUNT_AT, HEADER_BYTES, Piece, Record
from streams.messages import MAX_MESSAGE_BYTES

_CODECS = {1: "gzip", 3: "lz4", 4: "zstd"}
_SNAPPY = 2
"""Snappy cannot expand a batch more than about twentyfold, so it needs no bound."""
_WHOLE_BYTES, _WHOLE_RECORDS = 2 * 2**20, 20_000
"""The largest batch that is unpacked whole. Producers make none over 1 MB by default."""
_LOG_APPEND_TIME = 1


class Unpacker:
    """It reuses one buffer, so only one thread may use it."""

    def __init__(self) -> None:
        self._buffer = memoryview(bytearray(_WHOLE_BYTES))

    def pieces(self, batch: Any, raw: bytes) -> Iterator[Piece]:
        """`batch` is aiokafka's view of the bytes `raw`."""
        (count,) = struct.unpack_from(">i", raw, COUNT_AT)
        plain = self._decompress(raw, batch.compression_type) if count <= _WHOLE_RECORDS else None
        if plain is None:
            yield from _stream(batch, raw, count)
        else:
            yield Piece(plain, count, batch.next_offset - 1)

    def _decompress(self, raw: bytes, codec: int) -> bytes | None:
        """Return the same batch without compression, or None if it would be too large."""
        if not codec:
            return raw if len(raw) <= _WHOLE_BYTES else None
        packed = memoryview(raw)[HEADER_BYTES:]
        if codec == _SNAPPY:
            body = memoryview(snappy_decode(bytes(packed)))
        else:
            try:
                size = getattr(cramjam, _CODECS[codec]).decompress_into(packed, self._buffer)
            except cramjam.DecompressionError:
                return None
            body = self._buffer[:size]
        return b"".join((raw[:HEADER_BYTES], body)) if len(body) <= _WHOLE_BYTES else None


def _stream(batch: Any, raw: bytes, count: int) -> Iterator[Piece]:
    with _open(raw[HEADER_BYTES:], batch.compression_type) as body:
        for _ in range(count):
            size = _varint(body)
            record = _Record(body, size)
            record.read(1)  # Its attributes are unused.
            timestamp = batch.first_timestamp + _varint(record)
            if batch.timestamp_type == _LOG_APPEND_TIME:
                timestamp = batch.max_timestamp
            offset = batch.base_offset + _varint(record)
            (key, _), (value, length) = record.field(), record.field()
            record.skip(record.left)  # Workers read no headers.
            yield Piece.of(Record(key, value, offset, timestamp), length)


def _open(packed: bytes, codec: int) -> IO[bytes]:
    if codec not in _CODECS:
        return io.BytesIO(snappy_decode(packed) if codec else packed)
    import pyarrow  # It has a streaming reader for each codec, and is slow to import.

    return io.BufferedReader(pyarrow.input_stream(pyarrow.py_buffer(packed), _CODECS[codec]))


class _Record:
    """The bytes of one record in a stream."""

    def __init__(self, body: IO[bytes], size: int) -> None:
        self._body, self.left = body, size

    def read(self, size: int) -> bytes:
        self.left -= size
        return self._body.read(size)

    def skip(self, size: int) -> None:
        for start in range(0, size, _WHOLE_BYTES):
            self.read(min(_WHOLE_BYTES, size - start))

    def field(self) -> tuple[bytes | None, int]:
        """Read a key or a value, with its length if it is cut short. A negative size is null."""
        if (size := _varint(self)) <= MAX_MESSAGE_BYTES:
            return None if size < 0 else self.read(size), 0
        start = self.read(MAX_MESSAGE_BYTES + 1)
        self.skip(size - len(start))
        return start, size


def _varint(source: IO[bytes] | _Record) -> int:
    """Read a zigzag-encoded number of variable length."""
    value = shift = 0
    while True:
        (byte,) = source.read(1)
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            return (value >> 1) ^ -(value & 1)

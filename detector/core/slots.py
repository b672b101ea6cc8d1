"""The state of live sessions in numbered slots, and its stored form. Both detectors use it."""

import struct
import zlib
from collections.abc import Sequence

import numpy as np
from cramjam import DecompressionError, lz4

from detector.errors import FormatError

FORMAT = 1
_HEADER = struct.Struct("<B16sI")
"""The format, the model's hash, and the checksum of the LZ4 block that follows."""


class Slots:
    """A slot is a record in each of `arrays`, and a string of any length in each of `strings`.

    Only the last array depends on the model. A free slot is all zeros and empty strings.
    """

    def __init__(
        self, model: str, arrays: Sequence[np.ndarray], strings: Sequence[list[bytes]] = ()
    ) -> None:
        self._model, self._arrays, self._strings = model.encode(), arrays, strings
        self._lengths = struct.Struct(f"<{len(strings)}I")
        self._free: list[int] = []
        self._views: list[tuple[memoryview, int]] = []

    def open(self) -> int:
        if not self._free:
            self._grow()
        return self._free.pop()

    def close(self, slot: int) -> None:
        for record in self._records(slot):
            record[:] = bytes(len(record))
        for strings in self._strings:
            strings[slot] = b""
        self._free.append(slot)

    def dump(self, slot: int) -> bytes:
        own = [strings[slot] for strings in self._strings]
        data = b"".join([self._lengths.pack(*map(len, own)), *own, *self._records(slot)])
        block = lz4.compress_block(data)
        return _HEADER.pack(FORMAT, self._model, zlib.crc32(block)) + block

    def load(self, state: bytes) -> int:
        ours, data = self._unpack(state)
        lengths, at = self._lengths.unpack_from(data), self._lengths.size
        kept = self._arrays if ours else self._arrays[:-1]
        size = at + sum(lengths) + sum(array.itemsize for array in kept)
        if len(data) < size or (ours and len(data) > size):
            raise FormatError(f"session state is damaged: it holds {len(data)} bytes")
        slot = self.open()
        for strings, length in zip(self._strings, lengths, strict=True):
            strings[slot], at = bytes(data[at : at + length]), at + length
        for record in self._records(slot)[: len(kept)]:
            record[:], at = data[at : at + len(record)], at + len(record)
        if not ours:
            self._take_over(slot)
        return slot

    def _take_over(self, slot: int) -> None:
        """A session came from another model. Its last record, meaningless here, was left out."""

    def _unpack(self, state: bytes) -> tuple[bool, memoryview]:
        """Whether this model wrote the state, and what it holds."""
        if state and state[0] > FORMAT:
            raise FormatError(
                f"session state has format {state[0]}, but this release reads {FORMAT}; upgrade"
            )
        try:
            _, model, checksum = _HEADER.unpack_from(state)
            if zlib.crc32(block := state[_HEADER.size :]) != checksum:
                raise FormatError("session state is damaged: its checksum is wrong")
            return model == self._model, memoryview(lz4.decompress_block(block))
        except (struct.error, DecompressionError) as error:
            raise FormatError(f"session state is damaged: {error}") from error

    def _records(self, slot: int) -> list[memoryview]:
        return [view[slot * size : (slot + 1) * size] for view, size in self._views]

    def _grow(self) -> None:
        """Grow in place, which spares a second copy. No other view of an array outlives a call."""
        size = len(self._arrays[0])
        larger = size + min(max(64, size // 16), 1024)
        for array in self._arrays:
            array.resize(larger, refcheck=False)
        self._views = [(array.view(np.uint8).data, array.itemsize) for array in self._arrays]
        for strings in self._strings:
            strings.extend([b""] * (larger - size))
        self._free.extend(reversed(range(size, larger)))

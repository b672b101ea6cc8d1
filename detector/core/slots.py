"""The state of live sessions in numbered slots, and its stored form. Both detectors use it."""

import struct
import zlib
from collections.abc import Sequence

import numpy as np
from cramjam import DecompressionError, lz4

from detector.core.pools import Pools
from detector.core.serialisation import check_format
from detector.core.strings import Strings
from detector.errors import FormatError

FORMAT = 3
_HEADER = struct.Struct("<B16sI")
"""The format, the model's hash, and the checksum of the LZ4 block that follows."""
_DAMAGE = (struct.error, DecompressionError, IndexError, OverflowError, ValueError)


def are_counts(*numbers: int) -> bool:
    """Whether none is negative, or so large that counting on could overflow."""
    return min(numbers) >= 0 and max(numbers) < 2**53


class Slots:
    """A slot is a record in each of `arrays`, and a string of any length in each of `strings`.

    It also has its `pools`, and only they depend on the model. A free slot is all zeros and empty
    strings. To keep more of a session, append a string: older state opens with it empty.
    """

    def __init__(
        self, model: str, width: int, arrays: Sequence[np.ndarray], strings: Sequence[Strings] = ()
    ) -> None:
        self._model, self._arrays, self._strings = model.encode(), arrays, strings
        self.pools = Pools(width)
        self._lengths = struct.Struct(f"<B{len(strings)}I")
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
        self.pools.clear(slot)
        self._free.append(slot)

    def dump(self, slot: int) -> bytes:
        own = [strings[slot] for strings in self._strings]
        lengths = self._lengths.pack(len(own), *map(len, own))
        data = b"".join([lengths, *own, *self._records(slot), self.pools.dump(slot)])
        block = lz4.compress_block(data, mode="fast", acceleration=8)
        return _HEADER.pack(FORMAT, self._model, zlib.crc32(block)) + block

    def load(self, state: bytes) -> int:
        slot = self.open()
        try:
            self._fill(slot, *self._unpack(state))
        except FormatError:
            self.close(slot)
            raise
        except _DAMAGE as error:
            self.close(slot)
            raise FormatError(f"session state is damaged: {error}") from error
        return slot

    def _fill(self, slot: int, ours: bool, data: memoryview) -> None:
        lengths, at = struct.unpack_from(f"<{data[0]}I", data, 1), 1 + 4 * data[0]
        size = at + sum(lengths) + sum(array.itemsize for array in self._arrays)
        size += self.pools.stored_bytes if ours else 0
        if len(data) < size or (ours and len(data) > size) or len(lengths) > len(self._strings):
            raise ValueError(f"it holds {len(data)} bytes")
        for strings, length in zip(self._strings, lengths, strict=False):
            if length % strings.items.itemsize:
                raise ValueError("a string stops within an item")
            strings[slot], at = data[at : at + length], at + length
        for record in self._records(slot):
            record[:], at = data[at : at + len(record)], at + len(record)
        if ours:
            self.pools.load(slot, bytes(data[at:]))
        else:
            self._take_over(slot)
        if not self._counts_agree(slot):
            raise ValueError("its counts do not agree with what it holds")

    def _counts_agree(self, slot: int) -> bool:
        """Whether the kernels can trust a loaded session's counts, as they check no bounds."""
        return True

    def _take_over(self, slot: int) -> None:
        """A session came from another model. Its pools, meaningless here, were left out."""

    def _unpack(self, state: bytes) -> tuple[bool, memoryview]:
        """Whether this model wrote the state, and what it holds."""
        check_format("session state", state[0] if state else 0, FORMAT)
        version, model, checksum = _HEADER.unpack_from(state)
        if zlib.crc32(block := state[_HEADER.size :]) != checksum:
            raise ValueError("its checksum is wrong")
        data = memoryview(lz4.decompress_block(block))
        data = self._from_format_1(data) if version < 2 else data
        return model == self._model, self._from_format_2(data) if version < 3 else data

    def _from_format_2(self, data: memoryview) -> memoryview:
        return data

    def _from_format_1(self, data: memoryview) -> memoryview:
        """Its pools stopped short of the whole session's, which starts from the longest."""
        strings, records, pools = self._split_format_1(bytes(data))
        lengths = struct.pack(f"<B{len(strings)}I", len(strings), *map(len, strings))
        return memoryview(
            b"".join([lengths, *strings, records, pools, pools[-self.pools.pool_bytes :]])
        )

    def _split_format_1(self, data: bytes) -> tuple[list[bytes], bytes, bytes]:
        """The strings and records of format 2, and the pools."""
        size = sum(array.itemsize for array in self._arrays)
        return [], data[:size], data[size:]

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
            strings.grow(larger)
        self.pools.grow(larger)
        self._free.extend(reversed(range(size, larger)))

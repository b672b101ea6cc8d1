"""What is kept of a session after it ends: enough to score it again, and a look at its points."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress
from typing import Any, Self

import numpy as np
from cramjam import DecompressionError, zstd

from detector.core.embeddings import Embeddings
from detector.core.pooling import SPANS, Floats
from detector.core.serialisation import check_format
from detector.errors import FormatError
from detector.points import POINT, Points

FORMAT = 1
EXCERPT = struct.Struct("<BI5d")
"""The format, the count of points, the first one's t, x, y and z, and the unit of places."""
TICKS_A_MS, PLANES = 8, 41
_LENGTHS = struct.Struct("<BI")


@dataclass(frozen=True)
class Sketch:
    """It can stand wherever a session's points can: as an example, or in a reference."""

    embedding: bytes
    """The pools of its last look, for the model that made them. Empty if it had no look."""
    excerpt: bytes
    """Its last events, packed. Another model reads these instead."""
    session: str = ""
    player: str = ""
    strokes: bytes = b""
    """The log of its strokes, in which recordings are sought. Avatars have none."""

    def points(self) -> Points:
        return unpack_excerpt(self.excerpt)

    def to_bytes(self) -> bytes:
        """Its embedding and its excerpt, which are all that an example needs."""
        return _LENGTHS.pack(FORMAT, len(self.embedding)) + self.embedding + self.excerpt

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        if len(data) < _LENGTHS.size:
            raise FormatError("a session's sketch is damaged")
        version, length = _LENGTHS.unpack_from(data)
        check_format("a session's sketch", version, FORMAT)
        return cls(data[_LENGTHS.size :][:length], data[_LENGTHS.size + length :])


Play = Points | Sketch
"""A whole session, or what was kept of one."""


@dataclass(frozen=True)
class Sketches(Sequence[Sketch]):
    """Many without names, as columns. A search would spend seconds making an object of each."""

    embeddings: Sequence[bytes]
    excerpts: Sequence[bytes | None]

    def __len__(self) -> int:
        return len(self.embeddings)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return Sketches(self.embeddings[row], self.excerpts[row])
        return Sketch(self.embeddings[row], self.excerpts[row] or b"")


@cache
def _record(dimensions: int) -> np.dtype[np.void]:
    header = [("format", "u1"), ("model", "S16"), ("resolution", "u1"), ("depth", "<u4")]
    return np.dtype([*header, ("pools", "<f2", (len(SPANS), dimensions))])


def pack_embedding(model: str, pools: Floats, depth: int, resolution: int = 0) -> bytes:
    """Pack one look's pools [SPANS, D]. Avatars are described at several resolutions."""
    record = np.array((FORMAT, model, resolution, depth, pools), _record(pools.shape[1]))
    return record.tobytes() if depth else b""


def is_embedded(play: Play, model: str) -> bool:
    """Whether this model can score it without reading any point."""
    return isinstance(play, Sketch) and play.embedding[:17] == bytes([FORMAT]) + model.encode()


def embed_plays(
    plays: Sequence[Play],
    model: str,
    dimensions: int,
    embed: Callable[[list[Points]], Embeddings],
    resolution: int = 0,
) -> Embeddings:
    """Take the embeddings that sketches have of this model, and `embed` the points of the rest."""
    record, prefix = _record(dimensions), bytes([FORMAT]) + model.encode() + bytes([resolution])
    blobs = (
        plays.embeddings
        if isinstance(plays, Sketches)
        else [play.embedding if isinstance(play, Sketch) else b"" for play in plays]
    )
    ready = np.fromiter(map(len, blobs), np.int64) == record.itemsize
    ready &= np.array(blobs, f"S{len(prefix)}") == prefix  # This type cuts each one short.
    kept, rest = np.flatnonzero(ready), np.flatnonzero(~ready)
    records = np.frombuffer(b"".join(compress(blobs, ready.tolist())), record)
    pools, depths = widen(records["pools"]), records["depth"].astype(np.int64)
    sketched = Embeddings(pools, depths, np.ones(len(kept), np.int64))
    if not len(rest):
        return sketched
    read = embed([points_of(plays[i]) for i in rest.tolist()])
    return Embeddings.join([sketched, read]).select(np.argsort(np.concatenate([kept, rest])))


def widen(halves: np.ndarray) -> Floats:
    """Finite float16 as float32, exactly. numpy's own cast takes four times as long."""
    bits = halves.view("<i2").astype(np.int32)
    bits <<= 13
    bits &= ~0x7000_0000  # The sign was extended into the exponent.
    floats = bits.view(np.float32)
    floats *= 2.0**112  # The difference between the two exponents' biases.
    return floats


def points_of(play: Play) -> Points:
    return play.points() if isinstance(play, Sketch) else play


def unpack_excerpt(excerpt: bytes) -> Points:
    if not excerpt:
        return np.zeros(0, POINT)
    check_format("a session's excerpt", excerpt[0], FORMAT)
    try:
        _, count, *first, unit = EXCERPT.unpack_from(excerpt)
        data = np.frombuffer(bytes(zstd.decompress(excerpt[EXCERPT.size :])), np.uint8).reshape(
            PLANES, count
        )
    except (struct.error, DecompressionError, ValueError) as error:
        raise FormatError(f"a session's excerpt is damaged: {error}") from error
    folded = np.ascontiguousarray(data[:40].reshape(5, 8, count).transpose(0, 2, 1)).view("<u8")[
        ..., 0
    ]
    columns = ((folded >> 1).astype(np.int64) ^ -(folded & 1).astype(np.int64)).cumsum(1)
    points, units = np.zeros(count, POINT), (1 / TICKS_A_MS, unit, unit, unit)
    for axis, start, scale, column in zip("txyz", first, units, columns, strict=False):
        points[axis] = start + scale * column
    points["pointer"], points["action"], points["type"] = columns[4], data[40] // 8, data[40] % 8
    return points

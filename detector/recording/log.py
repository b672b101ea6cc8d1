"""A session's log: its latest strokes in the order of their starts, at seven bytes each.

Times are kept to about 2% and vectors to about 4% of their length, on any screen. A stroke's
place is its step from the one before, so a shift of the screen changes nothing.
"""

import math
import struct
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from detector.core.kernels import kernel
from detector.errors import FormatError

CAPACITY = 1120
"""The longest recording, 1,000 strokes, with the strokes that show it starting over."""

STROKE = np.dtype(
    [("step", "<u2"), ("chord", "<u2"), ("interval", "u1"), ("duration", "u1"), ("stamp", "u1")]
)
"""`interval` and `step` run from the previous stroke's start, and `chord` to this one's end.

`stamp` is a hash of the stroke's exact times, by which an upload that came twice is known.
"""

INTERVAL, DURATION, STEP, CHORD = range(4)
CHANNELS = 4
Values = NDArray[np.float32]
"""[CHANNELS, 2, strokes]: decoded strokes. A time has one axis, and is NaN where it is unknown."""

FORMAT = 1
_HEADER = struct.Struct("<BQ")

UNKNOWN = 255
"""The code of a time that is negative or over half a minute."""
_KNEE_MS, _TIME_STEP = 200.0, 0.02
_ANGLES, _LENGTHS, _PER_OCTAVE, _SHORTEST_OCTAVE = 128, 512, 16, -12

_TIMES = np.append(_KNEE_MS * np.expm1(_TIME_STEP * np.arange(UNKNOWN)), np.nan).astype(np.float32)
_RADII = np.exp2(np.arange(_LENGTHS) / _PER_OCTAVE + _SHORTEST_OCTAVE).astype(np.float32)
_RADII[0] = 0
_COSINES = np.cos(np.arange(_ANGLES) * 2 * np.pi / _ANGLES).astype(np.float32)
_SINES = np.sin(np.arange(_ANGLES) * 2 * np.pi / _ANGLES).astype(np.float32)


@dataclass(frozen=True)
class Log:
    """`strokes` is an array of `STROKE`, and `first` counts the session's strokes before them."""

    strokes: NDArray[np.void]
    first: int = 0

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Open a stored log. No bytes are an empty one. Raises FormatError."""
        if not data:
            return cls(np.empty(0, STROKE))
        if data[0] > FORMAT:
            raise FormatError(
                f"the stroke log has format {data[0]}, but this release reads {FORMAT}; upgrade"
            )
        count, rest = divmod(len(data) - _HEADER.size, STROKE.itemsize)
        if rest or not 0 <= count <= CAPACITY:
            raise FormatError(f"the stroke log is damaged: it holds {len(data)} bytes")
        strokes = np.frombuffer(bytearray(data[_HEADER.size :]), STROKE)
        return cls(strokes, _HEADER.unpack_from(data)[1])

    def to_bytes(self) -> bytes:
        return _HEADER.pack(FORMAT, self.first) + self.strokes.tobytes() if len(self) else b""

    def __len__(self) -> int:
        return len(self.strokes)

    @property
    def stop(self) -> int:
        """How many strokes the session had made by the log's end."""
        return self.first + len(self)

    def between(self, start: int, stop: int) -> Self:
        """The part that holds these strokes of the session."""
        skipped = max(start - self.first, 0)
        return type(self)(self.strokes[skipped : stop - self.first], self.first + skipped)

    def values(self) -> Values:
        values = np.empty((CHANNELS, 2, len(self)), np.float32)
        decode(self.strokes, values)
        return values


def time_resolution(ms: NDArray[np.float32]) -> NDArray[np.float32]:
    """How far apart two times can be, and yet be logged as the same."""
    return _TIME_STEP * (ms + _KNEE_MS)


@kernel
def encode_time(ms: float) -> int:
    if not ms >= 0:
        return UNKNOWN
    return int(min(math.log1p(ms / _KNEE_MS) / _TIME_STEP + 0.5, UNKNOWN))


@kernel
def encode_vector(x: float, y: float) -> int:
    """Nine bits of the length's logarithm, and then seven of the angle."""
    if x == 0 and y == 0:
        return 0
    length = (0.5 * math.log2(x * x + y * y) - _SHORTEST_OCTAVE) * _PER_OCTAVE
    angle = int(math.atan2(y, x) / (2 * math.pi) * _ANGLES + _ANGLES + 0.5) % _ANGLES
    return int(min(max(length + 0.5, 0.0), _LENGTHS - 1)) * _ANGLES + angle


@kernel
def heading(code: int) -> int:
    """A vector's angle, in 256ths of a turn."""
    return code % _ANGLES * (256 // _ANGLES)


@kernel
def decode(strokes: Any, values: Any) -> None:
    """Fill the first columns of `values`."""
    for i in range(len(strokes)):
        stroke = strokes[i]
        values[INTERVAL, 0, i], values[INTERVAL, 1, i] = _TIMES[stroke.interval], 0.0
        values[DURATION, 0, i], values[DURATION, 1, i] = _TIMES[stroke.duration], 0.0
        for channel, code in ((STEP, stroke.step), (CHORD, stroke.chord)):
            radius, angle = _RADII[code // _ANGLES], code % _ANGLES
            values[channel, 0, i] = radius * _COSINES[angle]
            values[channel, 1, i] = radius * _SINES[angle]

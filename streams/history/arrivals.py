"""When a session's events reached Kafka, which a client cannot choose as it can its own clock.

A mark is a count of events, and the broker's time by which that many had arrived. A session keeps
one for each of its latest looks.
"""

import struct

_MARK = struct.Struct("<Iq")
_MOST_BYTES = 64 * _MARK.size
"""A look comes every 20 events, so these marks cover all that a log of strokes holds."""


def with_mark(marks: bytes, events: int, time: int) -> bytes:
    return (marks + _MARK.pack(min(events, 2**32 - 1), time))[-_MOST_BYTES:]


def arrived_by(marks: bytes, events: int, otherwise: int) -> int:
    """A time by which this many events had arrived. It is never too early."""
    whole = marks[: len(marks) - len(marks) % _MARK.size]
    return next((time for count, time in _MARK.iter_unpack(whole) if count >= events), otherwise)

"""The record of the session topic: a MessagePack map, under the session's key."""

from typing import Annotated

import msgspec
from msgspec import Meta

from streams.base.formats import decode_record
from streams.lanes import Lane
from streams.messages import MAX_KEY_BYTES, MAX_NAME_LENGTH

FORMAT = 1

_Count = Annotated[int, Meta(ge=0, le=2**62)]
_Name = Annotated[str, Meta(max_length=MAX_NAME_LENGTH)]


class SessionFacts(msgspec.Struct, kw_only=True, frozen=True, gc=False):
    """Who played, when, and how it was judged. Times are Kafka's, in milliseconds."""

    lane: Lane
    key: Annotated[bytes, Meta(max_length=MAX_KEY_BYTES)]
    partition: _Count
    first: _Count
    """The offset of the key's first message, which is part of its alerts' ids."""
    opened: _Count
    """The same, unless this is play that was sent after an `end`. That is a session of its own."""
    last: _Count
    started: _Count
    time: _Count
    """Of the latest message."""
    player: _Name | None
    segment: _Name | None
    device: _Name | None
    ended: bool
    points: _Count
    events: _Count
    unjudged: _Name | None
    """Why it has not been judged, as a key of `detector.interface.UNJUDGED`."""
    model: _Name
    reference_version: _Count
    pattern: _Name | None
    """The live pattern whose threshold it came closest to, or passed furthest."""
    pattern_version: _Count | None
    score: float | None
    threshold: float | None
    surprise: float | None
    """About e^-surprise of honest sessions come as close to an alert, by any pattern."""
    alerted: tuple[_Name, ...]
    """The labels of the alerts that its worker raised."""

    @property
    def session(self) -> str:
        return self.key.decode(errors="backslashreplace")


class SessionSummary(SessionFacts, kw_only=True, frozen=True, gc=False):
    """A session so far. The byte strings are those of its `Sketch`, and carry their own formats."""

    format: int = FORMAT
    embedding: bytes
    excerpt: bytes
    strokes: bytes = b""
    arrivals: bytes = b""
    """See `streams.history.arrivals`."""


def encode_summary(summary: SessionSummary) -> bytes:
    return msgspec.msgpack.encode(summary)


def decode_summary(value: bytes) -> SessionSummary:
    return decode_record("a session's summary", value, SessionSummary, FORMAT, msgspec.msgpack)

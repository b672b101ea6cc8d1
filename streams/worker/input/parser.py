"""Reading any one message, or saying what is wrong with it."""

import json
import struct
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec import UNSET

from detector.points import ACTIONS, EVENT_TYPES, POINT, Points, map_code
from streams.lanes import Lane
from streams.messages import (
    BARE_POINT,
    FRAME_BYTES,
    MAX_KEY_BYTES,
    MAX_MESSAGE_BYTES,
    Message,
    PositionMessage,
    TouchMessage,
)

Decode = Callable[[bytes], Message]
_decode_touch = msgspec.json.Decoder(TouchMessage).decode
_decode_position = msgspec.json.Decoder(PositionMessage).decode
_ACTIONS = {name: int(code) for name, code in [(None, 0), *ACTIONS.items()]}
_TYPES = {name: int(code) for name, code in [(None, 0), *EVENT_TYPES.items()]}
_pack_touch = struct.Struct("=dddq4xBB2x").pack
"""Packs the bytes of a `POINT` that has no `z`."""


class RejectError(Exception):
    """`reason` is one of a few words, fit for a metric's label. `detail` is for a person."""

    def __init__(self, reason: str, detail: str) -> None:
        self.reason, self.detail = reason, detail[:300]


def parse(key: bytes | None, value: bytes | None, lane: Lane) -> Message:
    """Raises RejectError."""
    if not key or not value or len(key) > MAX_KEY_BYTES or len(value) > MAX_MESSAGE_BYTES:
        raise _misfit(key, value)
    try:
        message = _READERS[lane](value)
    except (ValueError, RecursionError):
        message = _parse_dialects(value, _READERS[lane])
    if message.points is None and (message.t is UNSET or message.x is UNSET or message.y is UNSET):
        if not message.end or (message.x, message.y) != (UNSET, UNSET):
            raise RejectError("invalid", "a message needs t, x and y, or points, or end")
        message.points = []
    return message


def points_in(message: Message) -> Sequence[Any]:
    """A message that holds a single point in its own fields stands for that point."""
    return (message,) if message.points is None else message.points


def to_array(points: Sequence[Any], lane: Lane) -> Points:
    """A null number becomes NaN."""
    return _touches(points) if lane is Lane.TOUCHES else _positions(points)


def _touches(points: Sequence[Any]) -> Points:
    try:
        rows = [
            _pack_touch(p.t, p.x, p.y, p.pointer or 0, _ACTIONS[p.action], _TYPES[p.type])
            for p in points
        ]
    except struct.error:  # Some number is null, or is NaN in quotes.
        for p in points:
            p.t, p.x, p.y = (float("nan" if each is None else each) for each in (p.t, p.x, p.y))
        return _touches(points)
    return np.frombuffer(bytearray().join(rows), POINT)


def _positions(points: Sequence[Any]) -> Points:
    array = np.zeros(len(points), POINT)
    array["t"] = np.array([point.t for point in points], np.float64)
    array["x"] = np.array([point.x for point in points], np.float64)
    array["y"] = np.array([point.y for point in points], np.float64)
    with np.errstate(over="ignore"):  # An overflow is infinite, and is dropped like NaN.
        array["z"] = np.array([point.z for point in points], np.float64)
    maps = [point.map for point in points]
    codes = {name: name if isinstance(name, int) else map_code(name) for name in set(maps)}
    array["pointer"] = np.array([codes[name] for name in maps], np.int64)
    return array


def _read_touch(value: bytes) -> TouchMessage:
    message = _decode_touch(value)
    if message.has_bare_point():
        raise RejectError("invalid", BARE_POINT)
    return message


def _read_position(value: bytes) -> PositionMessage:
    message = _decode_position(value)
    if message.points is None:
        if message.z is UNSET and message.x is not UNSET:
            raise RejectError("invalid", "a position needs t, x, y and z")
    elif message.map is not None:
        for point in message.points:
            if point.map is None:
                point.map = message.map
    return message


_READERS: dict[Lane, Decode] = {
    Lane.TOUCHES: _read_touch,
    Lane.POSITIONS: _read_position,
}


def _misfit(key: bytes | None, value: bytes | None) -> RejectError:
    if not key:
        return RejectError("no_key", "the key must be the session id")
    if not value:
        return RejectError("not_json", "the value is empty")
    limits = f"{MAX_KEY_BYTES} bytes of key and {MAX_MESSAGE_BYTES} of value"
    return RejectError("too_large", f"the limits are {limits}")


def _parse_dialects(value: bytes, read: Decode) -> Message:
    """Read a Schema Registry frame, a byte order mark and bare NaN; or say what is wrong."""
    body = value[FRAME_BYTES:] if value[0] == 0 else value
    try:
        try:
            return read(body)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            return read(msgspec.json.encode(json.loads(body.decode("utf-8-sig"))))
    except msgspec.ValidationError as error:
        raise RejectError("invalid", str(error)) from None
    except RecursionError:
        raise RejectError("too_deep", "the JSON is nested too deeply") from None
    except ValueError as error:
        raise RejectError("not_json", str(error)) from None

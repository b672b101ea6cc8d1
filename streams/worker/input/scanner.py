"""Reading ordinary touch messages from a fetch's bytes straight into arrays."""

from functools import partial
from typing import Any

import numpy as np

from detector.core.kernels import compiled, inlined, kernel
from detector.points import ACTIONS, EVENT_TYPES
from streams.messages import FRAME_BYTES, MAX_KEY_BYTES, MAX_MESSAGE_BYTES, MAX_NAME_LENGTH
from streams.state.visits import digest
from streams.worker.input.lexer import (
    BACKSLASH,
    QUOTE,
    UNREAD,
    byte,
    integer,
    number,
    skip_space,
    string,
    vocabulary,
    word,
)

LEAST_POINT_BYTES = len('{"t":0,"x":0,"y":0}')
_NAMES = (
    *("t", "x", "y", "action", "player", "pointer"),
    *("type", "segment", "device", "end", "points"),
)
_T, _X, _Y, _ACTION, _PLAYER, _POINTER, _TYPE, _SEGMENT, _DEVICE, _END, _POINTS = range(len(_NAMES))
_FIELDS = vocabulary({f'"{name}"': code for code, name in enumerate(_NAMES)})
_PLACED = 1 << _T | 1 << _X | 1 << _Y
_NULL, _LITERALS = 2, vocabulary({"false": 0, "true": 1, "null": 2})
_NO_NUMBERS = vocabulary({"null": 0, '"NaN"': 0})
_OPEN, _CLOSE, _OPEN_LIST, _CLOSE_LIST, _COLON, _COMMA = b"{}[]:,"


def _spellings(codes: dict[str, Any]) -> Any:
    """In small letters, and as Java names its constants."""
    capitals = {name.upper().replace("-", "_"): code for name, code in codes.items()}
    quoted = {f'"{name}"': code for name, code in (codes | capitals).items()}
    return vocabulary(quoted | {"null": 0})


_ACTIONS, _TYPES = _spellings(ACTIONS), _spellings(EVENT_TYPES)


@partial(compiled, nogil=False, error_model="numpy", _nrt=False)
def scan_touches(data: Any, table: Any, points: Any, *out: Any) -> int:
    """Fill `points`, and return how many there are. `out` is (counts, ends, labels, scratch).

    A message that is left unread gets the count `UNREAD`. There must be a point to spare.
    """
    counts, ends, labels, scratch = out
    used = 0
    for i in range(len(table)):
        record = table[i]
        at, stop = record.value, record.value + record.value_size
        counts[i], ends[i], labels[i] = UNREAD, False, 0
        if 0 < record.key_size <= MAX_KEY_BYTES and 0 < record.value_size <= MAX_MESSAGE_BYTES:
            at += 0 if byte(data, at) else FRAME_BYTES
            counts[i], ends[i], labels[i] = _message(data, at, stop, points, used, scratch)
            used += max(counts[i], 0)
    return used


@inlined
def _message(
    data: Any, at: int, stop: int, points: Any, first: int, scratch: Any
) -> tuple[int, bool, int]:
    """Returns its count of points, whether it ends its session, and a digest of its labels.

    `seen` has a bit for each field of the object that is being read, and `outer` keeps the
    message's own while that object is a point of its list.
    """
    at, point = skip_space(data, at, stop), _blank(points, first)
    count = seen = outer = labels = 0
    end, listing, sound = False, False, byte(data, at) == _OPEN
    while sound:  # Here `at` stands on the brace or the comma before a field.
        name = skip_space(data, at + 1, stop)
        at, field = word(data, name, _FIELDS)
        if field == UNREAD:
            at = _unknown_name(data, name, stop)
        elif seen >> field & 1:
            break
        at = stop if at == UNREAD else skip_space(data, at, stop)
        if at >= stop or byte(data, at) != _COLON:
            break
        start = skip_space(data, at + 1, stop)
        seen |= 0 if field == UNREAD else 1 << field
        if _T <= field <= _Y:
            at, value = number(data, start, scratch)
            if at == UNREAD:
                at, value = word(data, start, _NO_NUMBERS)[0], np.nan
            if field == _T:
                point.t = value
            elif field == _X:
                point.x = value
            else:
                point.y = value
        elif field == _ACTION:
            at, point.action = word(data, start, _ACTIONS)
        elif field == _POINTER:
            at, point.pointer = integer(data, start)
        elif field == _TYPE:
            at, point.type = word(data, start, _TYPES)
        elif field == UNREAD or listing:
            at = _unknown_value(data, start, stop, scratch)
        elif field == _END:
            at, literal = word(data, start, _LITERALS)
            end = literal == 1
        elif field == _POINTS:
            at = skip_space(data, start + 1, stop)
            sound = byte(data, start) == _OPEN_LIST and byte(data, at) == _OPEN
            point, outer, seen, listing = _blank(points, first), seen, 0, True
            continue
        else:
            at = _label(data, start, stop)
            labels += digest(data, start, at - start, field)
        if not 0 <= at < stop:
            break
        at = skip_space(data, at, stop)
        if listing and byte(data, at) == _CLOSE and _is_touch(point, seen):
            count, at = count + 1, skip_space(data, at + 1, stop)
            point = _blank(points, first + count)
            if byte(data, at) == _COMMA:
                at, seen = skip_space(data, at + 1, stop), 0
                sound = byte(data, at) == _OPEN
                continue
            if byte(data, at) != _CLOSE_LIST:
                break
            at, seen, listing = skip_space(data, at + 1, stop), outer, False
        if byte(data, at) == _COMMA:
            continue
        if listing or byte(data, at) != _CLOSE or skip_space(data, at + 1, stop) != stop:
            break
        if count or _is_touch(point, seen):
            return max(count, 1), end, labels
        return 0 if end and not seen & _PLACED else UNREAD, end, labels
    return UNREAD, False, 0


@inlined
def _blank(points: Any, index: int) -> Any:
    point = points[index]
    point.pointer = point.z = point.action = point.type = 0
    return point


@inlined
def _is_touch(point: Any, seen: int) -> bool:
    return bool(seen & _PLACED == _PLACED and point.action | point.type)


@inlined
def _label(data: Any, at: int, stop: int) -> int:
    end = string(data, at, stop) if byte(data, at) == QUOTE else _other_label(data, at)
    return end if end - at <= MAX_NAME_LENGTH + 2 else UNREAD


@kernel
def _other_label(data: Any, at: int) -> int:
    end, literal = word(data, at, _LITERALS)
    return end if literal == _NULL else integer(data, at)[0]


@kernel
def _unknown_name(data: Any, at: int, stop: int) -> int:
    """One with an escape could spell a known name."""
    end = string(data, at, stop)
    for i in range(at, end):
        if byte(data, i) == BACKSLASH:
            return UNREAD
    return end


@kernel
def _unknown_value(data: Any, at: int, stop: int, scratch: Any) -> int:
    """A game's own fields are passed over, unless they are objects or lists."""
    if byte(data, at) == QUOTE:
        return string(data, at, stop)
    return max(word(data, at, _LITERALS)[0], number(data, at, scratch)[0])

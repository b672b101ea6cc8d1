"""Kernels that read one JSON value from `data[at]`.

Each returns where the value ends, or `UNREAD` for anything that it is not sure of. None finds
fault with a message: that is left to msgspec, which reads whatever these do not.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from detector.core.intrinsics import load_word, multiply_add
from detector.core.kernels import inlined, kernel

UNREAD = -1
QUOTE, BACKSLASH, _MINUS, _PLUS, _DOT, _ZERO, _SPACE = b'"\\-+.0 '
_TAB, _NEWLINE, _RETURN, _E, _U, _D = b"\t\n\reud"
_ESCAPES = np.frombuffer(b'"\\/bfnrt', np.uint8)
_HEX = np.frombuffer(b"0123456789abcdefABCDEF", np.uint8)
_LOWER = 0x20

_POWERS = np.array([float(10**n) for n in range(21)])
_MOST_DIGITS, _EXACT = 18, 2**53
_python_float: Any = types.ExternalFunction(
    "PyOS_string_to_double", types.float64(types.uintp, types.uintp, types.uintp)
)


def vocabulary(codes: Mapping[str, int]) -> NDArray[np.int64]:
    """For `word`: each text, of 16 bytes at most, as two words with their masks."""
    rows = []
    for text, code in codes.items():
        padded = (each.ljust(16, b"\0") for each in (text.encode(), b"\xff" * len(text)))
        rows.append([*np.frombuffer(b"".join(padded), np.int64), len(text), code])
    return np.array(rows, np.int64)


@inlined
def byte(data: Any, at: int) -> int:
    return np.int64(data[np.uint64(at)])  # type: ignore[return-value]


@inlined
def word(data: Any, at: int, known: Any) -> tuple[int, int]:
    """Also returns the code of the text in the `vocabulary` that stands here."""
    first, second = load_word(data, at), load_word(data, at + 8)
    end = code = UNREAD
    for i in range(len(known)):
        if first & known[i, 2] == known[i, 0] and second & known[i, 3] == known[i, 1]:
            end, code = at + known[i, 4], known[i, 5]
            break
    return end, code


@inlined
def skip_space(data: Any, at: int, stop: int) -> int:
    while byte(data, at) <= _SPACE and at < stop:
        if byte(data, at) not in (_SPACE, _TAB, _NEWLINE, _RETURN):
            break
        at += 1
    return at


@inlined
def _digits(data: Any, at: int, number: int) -> tuple[int, int]:
    """Append the digits that stand here to a number, which may overflow."""
    while _ZERO <= byte(data, at) <= _ZERO + 9:
        number, at = 10 * number + byte(data, at) - _ZERO, at + 1
    return at, number


@inlined
def integer(data: Any, at: int) -> tuple[int, int]:
    negative = byte(data, at) == _MINUS
    start = at + negative
    end, value = _digits(data, start, 0)
    sound = 0 < end - start <= _MOST_DIGITS and (byte(data, start) != _ZERO or end == start + 1)
    return end if sound else UNREAD, -value if negative else value


@inlined
def number(data: Any, at: int, scratch: Any) -> tuple[int, float]:
    """The same float that Python reads. `scratch` is room for an address."""
    negative = byte(data, at) == _MINUS
    start = at + negative
    end, digits = _digits(data, start, 0)
    sound = end > start and (byte(data, start) != _ZERO or end == start + 1)
    count, decimals = end - start, 0
    if byte(data, end) == _DOT:
        point = end + 1
        end, digits = _digits(data, point, digits)
        decimals = end - point
        sound &= decimals > 0
    if count + decimals > _MOST_DIGITS or byte(data, end) | _LOWER == _E:
        end, value = _rare_number(data, at, scratch) if sound else (UNREAD, 0.0)
    else:
        value = _quotient(digits, _POWERS[decimals])
        value = -value if negative and (digits or decimals) else value
    return end if sound else UNREAD, value


@kernel
def _quotient(digits: int, power: float) -> float:
    """Correctly rounded. What a float cannot hold of the digits goes into the remainder."""
    high = float(digits)
    value = high / power
    if digits > _EXACT:
        value += (multiply_add(-value, power, high) + (digits - int(high))) / power
    return value


@kernel
def _rare_number(data: Any, at: int, scratch: Any) -> tuple[int, float]:
    """Python reads this one, so the calling kernel must hold the interpreter's lock."""
    value = _python_float(data.ctypes.data + np.uintp(at), scratch.ctypes.data, np.uintp(0))
    return scratch[0] - np.int64(data.ctypes.data) if abs(value) < np.inf else UNREAD, value


@inlined
def string(data: Any, at: int, stop: int) -> int:
    at = at + 1 if byte(data, at) == QUOTE else stop
    while at < stop:
        first = byte(data, at)
        if first == QUOTE:
            return at + 1
        plain = _SPACE <= first < 0x80 and first != BACKSLASH
        at = at + 1 if plain else _rare_character(data, at, stop)
    return UNREAD


@kernel
def _rare_character(data: Any, at: int, stop: int) -> int:
    """Where an escape or a sequence of UTF-8 ends, or else `stop`. Surrogates are not read."""
    first, second = byte(data, at), byte(data, at + 1)
    if first == BACKSLASH and second == _U:
        sound = byte(data, at + 2) | _LOWER != _D or _ZERO <= byte(data, at + 3) < _ZERO + 8
        for i in range(at + 2, at + 6):
            sound &= _is_among(byte(data, i), _HEX)
        return at + 6 if sound else stop
    if first == BACKSLASH:
        return at + 2 if _is_among(second, _ESCAPES) else stop
    least = 0xA0 if first == 0xE0 else 0x90 if first == 0xF0 else 0x80
    most = 0x9F if first == 0xED else 0x8F if first == 0xF4 else 0xBF
    sound, size = 0xC2 <= first <= 0xF4 and least <= second <= most, 2
    for bound in (0xE0, 0xF0):
        if first >= bound:
            sound, size = sound and 0x80 <= byte(data, at + size) <= 0xBF, size + 1
    return at + size if sound else stop


@kernel
def _is_among(value: int, some: Any) -> bool:
    found = False
    for each in some:
        found |= each == value
    return found

"""The rule for every stored format: a newer one is refused, by name."""

from typing import Any, TypeVar

import msgspec

from detector.errors import FormatError

T = TypeVar("T")


class _Versioned(msgspec.Struct):
    format: int = 1


def require_format(what: str, found: int, newest: int) -> None:
    if found > newest:
        raise FormatError(f"{what} has format {found}, but this release reads {newest}; upgrade")


def decode_record(
    what: str, value: bytes, kind: type[T], newest: int, codec: Any = msgspec.json
) -> T:
    """Raises FormatError for a newer format, and ValueError for a record of another kind."""
    try:
        require_format(what, codec.decode(value, type=_Versioned).format, newest)
        record: T = codec.decode(value, type=kind)
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error
    return record

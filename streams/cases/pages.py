"""Pages of a long list. Each starts from a row's key, so a deep one costs what the first does."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec
import sqlalchemy as sa

from detector.errors import TapwatchError

T = TypeVar("T")
SIZE = 50


@dataclass(frozen=True)
class Page(Generic[T]):
    """`next` and `previous` are cursors, and None at the list's ends."""

    rows: list[T]
    next: str | None = None
    previous: str | None = None


def page_of_query(
    db: sa.Connection,
    query: sa.Select[*tuple[Any, ...]],
    key: Sequence[sa.Column[Any]],
    read: Callable[[sa.Row[*tuple[Any, ...]]], T],
    cursor: str | None = None,
    size: int = SIZE,
) -> Page[T]:
    """The highest `key` first. Its columns must be unique together, and among the query's."""
    onward, start = True, None
    if cursor:
        onward, start = _decode(cursor, tuple(column.type.python_type for column in key))
        place, bound = sa.tuple_(*key), sa.tuple_(*map(sa.literal, start, (c.type for c in key)))
        query = query.where(place < bound if onward else place > bound)
    order = (column.desc() if onward else column for column in key)
    found = db.execute(query.order_by(*order).limit(size + 1)).all()
    rows, more = found[:size] if onward else found[:size][::-1], len(found) > size
    if not rows:
        return Page([], previous=encode_cursor(False, start) if start and onward else None)
    first, last = ([row._mapping[column] for column in key] for row in (rows[0], rows[-1]))
    return Page(
        list(map(read, rows)),
        encode_cursor(True, last) if more or not onward else None,
        encode_cursor(False, first) if (start if onward else more) else None,
    )


def page_of_list(rows: Sequence[T], cursor: str | None = None, size: int = SIZE) -> Page[T]:
    start = max(_decode(cursor, (int,))[1][0], 0) if cursor else 0
    return Page(
        list(rows[start : start + size]),
        encode_cursor(True, [start + size]) if start + size < len(rows) else None,
        encode_cursor(True, [start - size]) if start else None,
    )


def encode_cursor(onward: bool, key: Sequence[Any]) -> str:
    return base64.urlsafe_b64encode(msgspec.json.encode([onward, key])).decode().rstrip("=")


def _decode(cursor: str, kinds: tuple[type, ...]) -> tuple[bool, Any]:
    try:
        shape: Any = tuple[bool, tuple[kinds]]  # type: ignore[valid-type]
        onward, key = msgspec.json.decode(base64.urlsafe_b64decode(cursor + "=="), type=shape)
        if any("\0" in each if isinstance(each, str) else abs(each) >= 2**63 for each in key):
            raise ValueError("no row has such a key")
    except ValueError:
        raise TapwatchError("this is not a cursor of this list; start at its first page") from None
    return onward, key

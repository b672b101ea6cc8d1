"""The columns `t`, `x`, `y` and `z` as numbers, however they were written."""

import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from detector.files.rows import NUMERIC, Rows

_MISSING = pa.array(["", "nan", "null", "none", "na", "n/a", "#n/a", r"\n"])
_FRACTION = r"^[-+]?\d*[.,]\d+(e[-+]?\d+)?$"
# No screen is ten thousand units wide, so 311,500 is a fraction unless it is a time.
_MAYBE_THOUSANDS = dict.fromkeys("xyz", r"^[-+]?[1-9][.,]\d{3}$")
_MAYBE_THOUSANDS["t"] = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_ROUNDED = r"^\d([.,]\d{1,5})?e\+1[1-9]$"
_AMBIGUOUS = "which could be a fraction or thousands; save without thousands separators"


class NumberReader:
    """Reads one file's numbers. The first fraction that settles the decimal mark fixes it."""

    def __init__(self) -> None:
        self._mark: str | None = None

    def read(self, rows: Rows) -> dict[str, NDArray[np.float64]]:
        """Return `t` in milliseconds and the coordinates, with NaN for a missing number."""
        columns = {name: rows.columns[name] for name in NUMERIC if name in rows.columns}
        text = {name: _tidy(cells) for name, cells in columns.items() if not _is_typed(cells)}
        self._mark = self._mark or _decimal_mark(text)
        columns |= {name: self._parse(rows, name, cells) for name, cells in text.items()}
        numbers = {name: _to_floats(cells) for name, cells in columns.items()}
        if _are_day_numbers(numbers["t"]):
            cause = "a spreadsheet's count of days; export milliseconds or ISO 8601 times"
            raise rows.cell_error(int(np.argmax(np.isfinite(numbers["t"]))), "t", cause)
        return numbers

    def _parse(self, rows: Rows, column: str, cells: pa.Array) -> pa.Array:
        first = next(iter(cells.drop_null()[:1].to_pylist()), "") if column == "t" else ""
        if re.match(r"\d{4}-\d\d-\d\d[t ]", first):
            return _parse_dates(rows, cells)
        if re.match(_ROUNDED, first) and pc.all(pc.match_substring_regex(cells, _ROUNDED)).as_py():
            cause = "which a spreadsheet has rounded; export it again with all its digits"
            raise rows.cell_error(_find(cells, "."), column, cause)
        unsettled = rows.semicolons and not self._mark and not _are_whole(cells)
        if unsettled and (row := _find(cells, _MAYBE_THOUSANDS[column])) >= 0:
            raise rows.cell_error(row, column, _AMBIGUOUS)
        plain = cells
        if self._mark == "comma":  # A point must now fail to parse.
            plain = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
        return _cast(rows, column, plain, pa.float64(), lambda at: self._why_not(column, cells[at]))

    def _why_not(self, column: str, cell: pa.Scalar) -> str:
        if re.match(_MAYBE_THOUSANDS[column], cell.as_py()):
            return _AMBIGUOUS
        if self._mark and re.match(_FRACTION, cell.as_py()):
            return f"but other numbers have a decimal {self._mark}; use one of the two"
        also = " or an ISO 8601 time" if column == "t" else ""
        return f"not a plain number (no units, no thousands separators){also}"


def _is_typed(cells: pa.Array) -> bool:
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_timestamp, pa.types.is_duration)
    return any(is_kind(cells.type) for is_kind in kinds)


def _tidy(cells: pa.Array) -> pa.Array:
    """Return trimmed lower-case text, with null for each way of writing a missing value."""
    text = cells.cast(pa.string())
    if _hold_only(text, "-.0123456789") and pc.min(pc.binary_length(text)).as_py():
        return text
    text = pc.ascii_lower(pc.utf8_trim_whitespace(text))
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    return pc.if_else(pc.is_in(text, _MISSING), None, text)


def _find(cells: pa.Array, pattern: str) -> int:
    """Return the first row that matches, or -1."""
    return int(pc.index(pc.match_substring_regex(cells, pattern), True).as_py())


def _are_whole(cells: pa.Array) -> bool:
    """Whole numbers can skip the regular expressions, which cost more than parsing does."""
    return _hold_only(cells, "-0123456789")


def _hold_only(cells: pa.Array, characters: str) -> bool:
    return not pc.max(pc.binary_length(pc.ascii_ltrim(cells, characters))).as_py()


def _decimal_mark(text: dict[str, pa.Array]) -> str | None:
    """Name the mark of the first number that can only be a fraction."""
    firsts = []
    for column, cells in text.items():
        if not _are_whole(cells):
            sure = pc.if_else(pc.match_substring_regex(cells, _MAYBE_THOUSANDS[column]), "", cells)
            if (row := _find(sure, _FRACTION)) >= 0:
                firsts.append((row, "comma" if "," in cells[row].as_py() else "point"))
    return min(firsts)[1] if firsts else None


def _are_day_numbers(t: NDArray[np.float64]) -> bool:
    """These are days since 1900, from 2009 to 2091. As milliseconds they are under 1 µs apart."""
    t = t[np.isfinite(t)]
    if not len(t) or t.min() < 40_000 or t.max() > 70_000:
        return False
    steps = np.diff(np.unique(t))
    return len(steps) > 1 and bool(np.median(steps) < 1e-3)


def _parse_dates(rows: Rows, cells: pa.Array) -> pa.Array:
    """A time without a zone counts as UTC, since only differences matter."""
    zoned = pc.match_substring_regex(cells, r"(z|[-+]\d\d(:?\d\d)?)$")
    text = pc.if_else(zoned, cells, pc.binary_join_element_wise(cells, "z", ""))
    text, kind = pc.ascii_upper(pc.replace_substring(text, ",", ".")), pa.timestamp("ns", "UTC")
    return _cast(rows, "t", text, kind, lambda _: "not an ISO 8601 time like the first")


def _cast(
    rows: Rows, column: str, text: pa.Array, kind: pa.DataType, why: Callable[[int], str]
) -> pa.Array:
    """Let pyarrow parse the cells. If it fails, go through them to find the one at fault."""
    with suppress(pa.ArrowInvalid):
        return text.cast(kind)
    with suppress(pa.ArrowInvalid):
        for row in range(len(text)):
            text[row].cast(kind)
    raise rows.cell_error(row, column, why(row))


def _to_floats(cells: pa.Array) -> NDArray[np.float64]:
    values = cells.to_numpy(zero_copy_only=False)
    if pa.types.is_timestamp(cells.type):
        values = values - np.datetime64(0, "ms")
    if pa.types.is_temporal(cells.type):
        # A float cannot hold nanoseconds since 1970 exactly, but it can hold microseconds.
        values = values.astype("timedelta64[us]") / np.timedelta64(1, "ms")
    return np.asarray(values, dtype=np.float64)

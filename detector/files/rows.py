"""A batch of a table's rows, whatever format they came from, and the names of its columns."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from detector.errors import TapwatchError

NUMERIC = ("t", "x", "y", "z")
PER_SESSION = ("player", "label", "device")
_REQUIRED = ("session", "t", "x", "y")
_TOUCH, _POSITION = ("action", "type", "pointer"), ("z", "map")
COLUMNS = (*_REQUIRED, *PER_SESSION, *_TOUCH, *_POSITION)


@dataclass(frozen=True)
class Rows:
    """Cells by column, as the file has them, and where each row stands in the file."""

    path: Path
    columns: Mapping[str, pa.Array]
    lines: Sequence[int]
    unit: str = "line"
    semicolons: bool = False
    """The file separates fields as spreadsheets do where a point groups thousands."""

    def error(self, row: int, cause: str) -> TapwatchError:
        return TapwatchError(f"{self.path}, {self.unit} {self.lines[row]}: {cause}")

    def cell_error(self, row: int, column: str, cause: str) -> TapwatchError:
        cell = self.columns[column][row].as_py()
        return self.error(row, f"{column} is {quote('' if cell is None else cell)}, {cause}")


def quote(value: object, limit: int = 60) -> str:
    """Show a user's text on one line, with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= limit else text[:limit] + "...")


def keyword(text: str) -> str:
    """Reduce a header or a keyword to its plain spelling."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def match_columns(header: Iterable[str], where: str) -> dict[str, str]:
    """Map each known column to its spelling in `header`. `where` starts any error message.

    A `z` column means avatar positions. The columns of the other kind of point are ignored.
    """
    names = list(header)
    positions = "z" in map(keyword, names)
    found: dict[str, str] = {}
    for name in names:
        column = keyword(name)
        if column in found:
            raise TapwatchError(f"{where}: two columns are named {column}; remove one")
        if column in COLUMNS and column not in (_TOUCH if positions else _POSITION):
            found[column] = name
    missing = [column for column in _REQUIRED if column not in found]
    if not positions and "action" not in found and "type" not in found:
        missing.append("action (or type, or z for avatar positions)")
    if missing:
        present = ", ".join(map(quote, names[:20])) or "none"
        raise TapwatchError(f"{where}: missing column {', '.join(missing)}; found {present}")
    return found

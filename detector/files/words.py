"""The columns that hold names and keywords. Each distinct cell of a batch is read once."""

import re
import unicodedata
import zlib
from collections.abc import Callable, Mapping

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from detector.files.rows import Rows, keyword
from detector.points import HUMAN

MAX_NAME_CHARACTERS = 256
_ROUNDED_BY_SPREADSHEET = re.compile(r"\d[.,]\d{1,5}E\+\d\d")


def read(rows: Rows, column: str, parse: Callable[[str], int]) -> NDArray[np.int64]:
    """Parse a column's cells. `parse` raises ValueError to say why a cell is wrong.

    It sees cells in order of first appearance, and a missing column or cell as empty text.
    """
    if column not in rows.columns:
        return np.full(len(rows.lines), parse(""), np.int64)
    cells = rows.columns[column].cast(pa.string()).fill_null("").dictionary_encode()
    places, values = cells.indices.to_numpy(), np.empty(len(cells.dictionary), np.int64)
    for place, cell in enumerate(cells.dictionary.to_pylist()):
        try:
            values[place] = parse(cell)
        except ValueError as error:
            raise rows.cell_error(int(np.argmax(places == place)), column, str(error)) from None
    return np.asarray(values[places])


def choice(choices: Mapping[str, int], cell: str) -> int:
    """Read a keyword in any letter case. An empty cell is 0."""
    word = keyword(cell).replace("_", "-").replace(" ", "-")
    if word and word not in choices:
        raise ValueError(f"not one of {', '.join(choices)}")
    return choices.get(word, 0)


def pointer(cell: str) -> int:
    """Pointer ids are opaque, so one that is not a whole number stands for itself by its hash."""
    number = re.fullmatch(r"(-?[0-9]{1,18})([.,]0*)?", cell.strip())
    return int(number[1]) if number else zlib.crc32(cell.strip().encode())


def clean(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip().rstrip("\0")


def name(cell: str) -> str:
    text = clean(cell)
    if len(text) > MAX_NAME_CHARACTERS:
        raise ValueError(f"longer than {MAX_NAME_CHARACTERS} characters")
    if _ROUNDED_BY_SPREADSHEET.fullmatch(text):
        raise ValueError("an id that a spreadsheet has rounded; export the column as text")
    return text


def label(cell: str) -> str:
    """`Human` is honest play too, and must never become the name of a pattern."""
    return HUMAN if keyword(cell) == HUMAN else name(cell)

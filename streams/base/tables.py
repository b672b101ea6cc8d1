"""Tables for the terminal. Each row is one line, so that grep works, and cells stay plain text."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from rich.cells import cell_len

from streams.base.text import printable

_WIDEST = 80
"""A longer cell is printed whole, but does not widen its column."""


class TablePrinter:
    """Prints a table one page at a time, with the header first. Columns only ever grow.

    Columns after the first `text_columns` hold numbers: they are aligned right, and their headers
    break at the first space. None is an empty cell.
    """

    def __init__(self, header: Sequence[str], text_columns: int | None = None) -> None:
        self.started = False
        self._widths = [0] * len(header)
        self._text_columns = len(header) if text_columns is None else text_columns
        names = (name.split(" ", int(n >= self._text_columns)) for n, name in enumerate(header))
        self._header = list(zip_longest(*map(reversed, names)))[::-1]

    def print(self, rows: Iterable[Sequence[object]]) -> None:
        page = [*(() if self.started else self._header), *rows]
        lines = [["" if cell is None else printable(str(cell)) for cell in row] for row in page]
        self.started = True
        for place, cells in enumerate(zip_longest(*lines, fillvalue="")):
            self._widths[place] = max(self._widths[place], min(max(map(cell_len, cells)), _WIDEST))
        for line in lines:
            print("".join(self._pad(*cell) for cell in enumerate(line)).rstrip())

    def _pad(self, place: int, cell: str) -> str:
        room = " " * (self._widths[place] - cell_len(cell))
        if place >= self._text_columns:
            return f" {room}{cell}"
        return f"  {cell}{room}" if place else cell + room


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int | None = None
) -> None:
    TablePrinter(header, text_columns).print(rows)

"""Parquet and CSV files as batches of rows.

pyarrow reads text a block at a time. It names no line and takes no ragged rows or mixed types, so
a block that is not one regular row a line is rescanned, which reads it or locates its fault.
"""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from io import StringIO
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv
from pyarrow import parquet

from detector.errors import TapwatchError
from detector.files.rows import COLUMNS, Rows, keyword, match_columns, quote
from detector.files.text import count_lines, open_text, read_block

HEADER_LINES = 100
"""A CSV file's header may be this far down."""


def read_parquet(path: Path) -> Iterator[Rows]:
    with parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
        names = match_columns(file.schema_arrow.names, str(path))
        first = 1
        for batch in file.iter_batches(columns=list(names.values())):
            columns = {column: batch[name] for column, name in names.items()}
            yield Rows(path, columns, range(first, first + len(batch)), unit="row")
            first += len(batch)


def read_csv(path: Path) -> Iterator[Rows]:
    with open_text(path) as file:
        top = list(islice(file, HEADER_LINES))
        if not "".join(top).strip():
            return
        above, delimiter = _find_header(top)
        below = iter(top[above:])
        found, line = _scan_csv(chain(below, file), 1, delimiter, path, above + 1)
        header = found[above + 1]
        names = match_columns(header, f"{path}, line {above + 1}")
        places = {column: header.index(name) for column, name in names.items()}
        while block := "".join(below) + read_block(file):
            count = count_lines(encoded := block.encode())
            lines: Sequence[int] = range(line, line + count)
            cells = _split_csv(encoded, delimiter, len(header))
            if cells and len(cells[0]) == count and not _has_blanks(cells[places["session"]]):
                line += count
            else:
                # A quoted cell may run past the end of the block.
                found, line = _scan_csv(chain(StringIO(block), file), count, delimiter, path, line)
                _check_widths(found, max(places.values()) + 1, len(header), path)
                lines, cells = list(found), list(map(pa.array, zip(*found.values(), strict=False)))
            if lines:
                columns = {column: cells[place] for column, place in places.items()}
                yield Rows(path, columns, lines, semicolons=delimiter == ";")


def _find_header(top: list[str]) -> tuple[int, str]:
    """Return the line (from 0) and the delimiter that give the most known column names."""

    def fit(candidate: tuple[int, str]) -> tuple[int, bool]:
        line, delimiter = top[candidate[0]], candidate[1]
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        return len(set(map(keyword, cells)) & set(COLUMNS)), bool("".join(cells).strip())

    return max(((at, mark) for at in range(len(top)) for mark in ",;\t|"), key=fit)


def _split_csv(block: bytes, delimiter: str, width: int) -> list[pa.Array] | None:
    # pyarrow passes over a stray quote in silence, so every quote must enclose a whole cell.
    regular = f'^(("([^"\n]|"")*"|[^"\n{delimiter}]*)([\n{delimiter}]|$))*$'
    if b'"' in block and not pc.match_substring_regex(block, regular).as_py():
        return None
    types = {str(place): pa.string() for place in range(width)}
    with suppress(pa.ArrowInvalid):
        table = arrow_csv.read_csv(
            pa.BufferReader(block),
            arrow_csv.ReadOptions(use_threads=False, column_names=[*types]),
            arrow_csv.ParseOptions(delimiter=delimiter),
            arrow_csv.ConvertOptions(column_types=types, check_utf8=False),
        )
        return [column.combine_chunks() for column in table.columns]
    return None


def _has_blanks(cells: pa.Array) -> bool:
    return bool(pc.any(pc.equal(pc.utf8_trim_whitespace(cells), "")).as_py())


def _scan_csv(
    text: Iterable[str], count: int, delimiter: str, path: Path, first: int
) -> tuple[dict[int, tuple[str, ...]], int]:
    """Return by line the filled rows that start in the next `count` lines, and the line after."""
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
    found = {}
    while (line := first + reader.line_num) < first + count:
        try:
            cells = tuple(next(reader))
        except csv.Error as error:
            raise TapwatchError(f"{path}, line {line}: {error}; is a quote left open?") from None
        if "".join(cells).strip():
            found[line] = cells
    return found, line


def _check_widths(found: dict[int, tuple[str, ...]], least: int, most: int, path: Path) -> None:
    for line, cells in found.items():
        if len(cells) < least or "".join(cells[most:]).strip():
            cause = f"the header has {most} fields and this row has {len(cells)}"
            raise TapwatchError(f"{path}, line {line}: {cause}, starting with {quote(cells[0])}")

"""JSON Lines files as batches of rows.

As with CSV, pyarrow reads a block at a time, and one that it cannot read is rescanned. Its parsing
is most of the time that a file takes, so the next blocks are parsed meanwhile on other threads.
"""

import json
from collections import deque
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import json as arrow_json

from detector.errors import TapwatchError
from detector.files.rows import COLUMNS, NUMERIC, Rows, keyword, match_columns, quote
from detector.files.text import count_lines, open_text, parse_json, read_block

_AHEAD = 3
_AS_WRITTEN = json.JSONDecoder(parse_float=str.encode, parse_int=str.encode, parse_constant=str)
"""Numbers stay as written, as in CSV. They are bytes, which tells them from strings."""

Types = dict[str, pa.DataType]


def read_json_lines(path: Path) -> Iterator[Rows]:
    """Rescans find the keys and their types, so pyarrow never guesses that an id is a date.

    The first block is always rescanned, and is short for that reason.
    """
    line, types = 1, Types()
    ahead: deque[tuple[str, Future[tuple[int, pa.Table | None]]]] = deque()
    with open_text(path) as file, ThreadPoolExecutor(_AHEAD) as pool:
        while True:
            while len(ahead) < (_AHEAD if types else 1) and (block := read_block(file, not types)):
                ahead.append((block, pool.submit(_split_json, block, types)))
            if not ahead:
                return
            block, parsing = ahead.popleft()
            count, table = parsing.result()
            if table and len(table) == count:
                names = match_columns(table.column_names, f"{path}, line {line}")
                columns = {column: table[key].combine_chunks() for column, key in names.items()}
                yield Rows(path, columns, range(line, line + count))
            elif found := dict(_scan_json(block, path, line)):
                types = _json_types(found.values())
                names = match_columns(types, f"{path}, line {min(found)}")
                columns = {column: _json_column(found, key, path) for column, key in names.items()}
                yield Rows(path, columns, list(found))
            line += count


def _split_json(block: str, types: Types) -> tuple[int, pa.Table | None]:
    """Return the number of lines, and their table if they all have these keys and types."""
    count = count_lines(encoded := block.encode())
    with suppress(pa.ArrowInvalid):
        return count, arrow_json.read_json(
            pa.BufferReader(encoded),
            arrow_json.ReadOptions(use_threads=False, block_size=1 << 19),
            arrow_json.ParseOptions(pa.schema(types), unexpected_field_behavior="error"),
        )
    return count, None


def _scan_json(block: str, path: Path, first: int) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, text in enumerate(map(str.strip, block.split("\n")), first):
        if text.startswith("["):
            raise TapwatchError(f"{path}, line {line}: an array; write one object a line")
        if text:
            if not isinstance(value := parse_json(_AS_WRITTEN, text, path, line), dict):
                raise TapwatchError(f"{path}, line {line}: not a JSON object")
            yield line, value


def _json_types(records: Collection[dict[str, Any]]) -> Types:
    """Give each key the type of its last value. An id must be whole, so that it loses no digit."""
    values = {key: cell for record in records for key, cell in record.items() if cell is not None}
    types = dict.fromkeys(chain(*records), pa.string())
    for key, value in values.items():
        number = pa.int64() if keyword(key) in {*COLUMNS} - {*NUMERIC} else pa.float64()
        types[key] = {bytes: number, bool: pa.bool_()}.get(type(value), pa.string())
    return types


def _json_column(found: dict[int, dict[str, Any]], key: str, path: Path) -> pa.Array:
    cells = [record.get(key) for record in found.values()]
    with suppress(pa.ArrowTypeError):
        return pa.array(cells, pa.string())
    line = next(at for at in found if isinstance(found[at].get(key), bool | list | dict))
    shown = quote(json.dumps(found[line][key], default=bytes.decode))
    raise TapwatchError(f"{path}, line {line}: {keyword(key)} is {shown}, not a number or a string")

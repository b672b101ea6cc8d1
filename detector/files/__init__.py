"""Recorded sessions from files: tables of points, and NetEase's layout."""

import csv
import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from detector.errors import TapwatchError
from detector.files import netease
from detector.files.grouping import fill_points, group_by_session
from detector.files.json_lines import read_json_lines
from detector.files.numeric import NumberReader
from detector.files.rows import Rows, match_columns
from detector.files.tables import read_csv, read_parquet
from detector.files.text import open_text
from detector.points import POINT, Points, Recording

__all__ = ["read_recordings", "read_rows"]

_TABLES = {
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".csv", ".tsv", ".txt"), read_csv),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json_lines),
}


def read_recordings(path: Path | str) -> Iterator[Recording]:
    """Yield the sessions of a file or a NetEase folder, in order of first appearance.

    A table is checked to its last row before its first session is yielded. Memory holds one
    session at a time. Raises TapwatchError, which names the file, the line and the cause.
    """
    path = Path(path).expanduser()
    root, files = (path, netease.list_files(path)) if path.is_dir() else (path.parent, [path])
    for file in files:
        yield from _read_file(file, root)


def read_rows(mappings: Iterable[Mapping[str, Any]]) -> Points:
    """Read a session's points from mappings like `{"t": 1712, "x": 3, "y": 8, "action": "up"}`."""
    rows = list(mappings)
    points = np.zeros(len(rows), POINT)
    if rows:
        names = match_columns(dict.fromkeys(chain(["session"], *rows)), "points")
        columns = {
            column: pa.array([None if row.get(key) is None else str(row[key]) for row in rows])
            for column, key in names.items()
        }
        fill_points(
            points, Rows(Path("points"), columns, range(len(rows)), "index"), NumberReader()
        )
    return points


def _read_file(path: Path, root: Path) -> Iterator[Recording]:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    try:
        path.stat()
        if suffix == ".json" and not _starts_with_object(path):
            yield netease.read_file(path, root)
        elif suffix in _TABLES:
            yield from group_by_session(path, _TABLES[suffix](path))
        else:
            kinds = f"the name must end in {', '.join(_TABLES)}; text may add .gz"
            raise TapwatchError(f"{path}: not a kind of file that can be read ({kinds})")
    except FileNotFoundError:
        raise TapwatchError(f"{path}: no such file or folder") from None
    except UnicodeError:
        raise TapwatchError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (OSError, EOFError, zlib.error, csv.Error, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise TapwatchError(f"{path}: cannot be read: {cause}") from error


def _starts_with_object(path: Path) -> bool:
    """A `.json` file that starts with an object is JSON Lines, as pandas and Spark name it."""
    with open_text(path) as text:
        return text.read(4096).lstrip().startswith("{")

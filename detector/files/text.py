"""Text files, and the JSON in them."""

import gzip
import json
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from detector.errors import TapwatchError

BLOCK_CHARACTERS = 2 << 20


def open_text(path: Path) -> TextIO:
    """Open UTF-8 text, with or without a BOM, gzipped if its name says so."""
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding="utf-8-sig")
    return path.open(encoding="utf-8-sig")


def read_block(file: TextIO, short: bool = False) -> str:
    """Read as many whole lines as make one batch, or a tenth of one."""
    return file.read(BLOCK_CHARACTERS // (10 if short else 1)) + file.readline()


def count_lines(block: bytes) -> int:
    """NumPy counts several times as fast as `bytes.count` does."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8)[:-1] == ord("\n"))) + 1


def parse_json(decoder: json.JSONDecoder, text: str, path: Path, line: int = 1) -> Any:
    """Parse one JSON value that starts on `line` of the file."""
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        where = f"{path}, line {line + error.lineno - 1}"
        raise TapwatchError(f"{where}: not JSON: {error.msg} (column {error.colno})") from None
    except (RecursionError, ValueError):
        raise TapwatchError(f"{path}, line {line}: JSON too deep or too long to read") from None

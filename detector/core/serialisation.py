"""Arrays and their notes as versioned safetensors bytes: model files and references."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from detector.errors import FormatError

FORMAT = 3
Arrays = dict[str, np.ndarray]


def check_format(what: str, found: int, newest: int) -> None:
    if found > newest:
        raise FormatError(f"{what} has format {found}, but this release reads {newest}; upgrade")


def pack(kind: str, arrays: Mapping[str, np.ndarray], notes: Mapping[str, Any]) -> bytes:
    text = json.dumps({**notes, "kind": kind, "format": FORMAT}, ensure_ascii=False)
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return save({"notes": np.frombuffer(text.encode(errors="replace"), np.uint8), **contiguous})


def unpack(kind: str | None, data: bytes) -> tuple[Arrays, dict[str, Any]]:
    """A `kind` of None takes any."""
    try:
        arrays = load(data)
        notes = json.loads(arrays.pop("notes").tobytes())
    except (SafetensorError, KeyError, ValueError) as error:
        raise FormatError(f"not a Tapwatch {kind or 'file'}, or a damaged one: {error}") from error
    if kind and notes["kind"] != kind:
        raise FormatError(f"expected a {kind}, found a {notes['kind']}")
    check_format(f"the {notes['kind']}", notes["format"], FORMAT)
    return arrays, notes

"""Arrays and their notes as versioned safetensors bytes: model files and references."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from detector.errors import FormatError

FORMAT = 1
Arrays = dict[str, np.ndarray]


def pack(kind: str, arrays: Mapping[str, np.ndarray], notes: Mapping[str, Any]) -> bytes:
    text = json.dumps({"kind": kind, "format": FORMAT, **notes}).encode()
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return save({"notes": np.frombuffer(text, np.uint8), **contiguous})


def unpack(kind: str, data: bytes) -> tuple[Arrays, dict[str, Any]]:
    try:
        arrays = load(data)
        notes = json.loads(arrays.pop("notes").tobytes())
    except (SafetensorError, KeyError, ValueError) as error:
        raise FormatError(f"not a Tapwatch {kind}, or a damaged one: {error}") from error
    if notes["kind"] != kind:
        raise FormatError(f"expected a {kind}, found a {notes['kind']}")
    if notes["format"] > FORMAT:
        raise FormatError(
            f"the {kind} has format {notes['format']}, but this release reads {FORMAT}; upgrade"
        )
    return arrays, notes

"""Points as JSON-ready columns, named as in messages: the `trajectory` of an alert's evidence."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from detector.errors import FormatError
from detector.points import ACTIONS, EVENT_TYPES, POINT, Points, are_positions

_WORDS: dict[str, Mapping[Any, int]] = {
    "action": {None: 0, **ACTIONS},
    "type": {None: 0, **EVENT_TYPES},
}


def to_trajectory(points: Points) -> dict[str, list[Any]]:
    axes = "xyz" if are_positions(points) else "xy"
    extent = max(float(np.ptp(points[axis])) for axis in axes) if len(points) else 0.0
    decimals = 7 - int(np.ceil(np.log10(extent))) if 0 < extent < np.inf else 6
    columns = {"t": points["t"].round(2).tolist(), "pointer": points["pointer"].tolist()}
    columns |= {axis: points[axis].astype(float).round(decimals).tolist() for axis in axes}
    if "z" not in axes:
        for name, words in _WORDS.items():
            columns[name] = np.array(list(words), object)[points[name]].tolist()
    return columns


def from_trajectory(columns: Mapping[str, Any]) -> Points:
    try:
        points = np.zeros(len(columns["t"]), POINT)
        for name in {"t", "x", "y"} | columns.keys() & {"z", "pointer"}:
            points[name] = columns[name]
        for name in columns.keys() & _WORDS.keys():
            points[name] = [_WORDS[name][word] for word in columns[name]]
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise FormatError(f"not an alert's trajectory: {error!r}") from error
    return points

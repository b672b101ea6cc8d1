"""Model files of format 1, which did not describe their own network."""

from typing import Any

import numpy as np

from detector.core.serialisation import Arrays
from detector.touch.features.shapes import CADENCE
from detector.touch.features.windows import FEATURES

_FEATURES = FEATURES[:56]
_ARCHITECTURE = {
    "features": _FEATURES,
    "inputs": [name for name in _FEATURES if name not in CADENCE],
    "series": (),
    "path_layers": 2,
    "layers": 2,
    "output_width": 192,
}
_PRIORS = {
    "machine": {"start": -2.5, "decay": 1.0},
    "macro": {"start": -1.5, "decay": 1.0},
    "distance": {"start": 4.5, "decay": 0.2},
    "projection": {"start": 0.0, "decay": 0.8},
}
"""Their training met no coarse clock and no slow phone, which lie far from any reference."""


def from_format_1(arrays: Arrays, notes: dict[str, Any]) -> tuple[Arrays, dict[str, Any]]:
    nothing = np.zeros(0, np.float32)
    added = {
        "encoder.series.centre": nothing,
        "encoder.series.scale": nothing,
        "metric.clients": np.zeros_like(arrays["metric.factors"]),
        "metric.shrinkage": arrays["metric.doubt"],
        "metric.regulariser": arrays["metric.softness"],
    }
    return arrays | added, notes | {"architecture": _ARCHITECTURE, "priors": _PRIORS}

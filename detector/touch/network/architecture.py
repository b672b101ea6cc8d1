"""What a model file says of its encoder, and the arrays that the encoder is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from detector.core.pooling import Floats, Integers
from detector.errors import FormatError
from detector.touch.features.series import SERIES
from detector.touch.features.shapes import CHANNELS, STEPS
from detector.touch.features.windows import FEATURES, Windows

LEARNED = 32
"""An embedding begins with this many learned values. Plain statistics follow."""
MACHINE, MACRO = 0, 1
"""The log-odds that any machine is playing, and that one of the shipped patterns is."""
CLUSTER_EMBEDDING = slice(20, LEARNED)
"""Learned values that are trained to keep each cheat's sessions together, and apart from others."""
LEAST_VARIANCE = 0.01
"""It is added to a feature's variance before the log is taken."""
_FINITE = np.float32(-1e30)


class Inputs(NamedTuple):
    """Windows with no NaN, and with only the model's own features. Stored graphs read these."""

    steps: Floats
    """[STEPS, CHANNELS, paths]. A tap or a two-point flick has no path."""
    paths: Integers
    """[windows, WINDOW]: the number of each event's path, from 1; 0 if it has none."""
    types: Integers
    """[windows, WINDOW]"""
    features: Floats
    has_features: Floats
    """[windows, WINDOW, features] each. Where the second is 0, the first means nothing."""
    series: Floats
    has_series: Floats
    """[windows, series] each"""


@dataclass(frozen=True)
class Architecture:
    """The defaults are those of a newly trained encoder."""

    features: Sequence[str] = FEATURES
    """Each has its mean and its spread in the embedding."""
    inputs: Sequence[str] = FEATURES
    """Those features that the network also reads."""
    optional: Sequence[str] = ("detour", "wobble", "pause_in_context", "equal_durations_in_context")
    """The network is told whether an event has these."""
    series: Sequence[str] = SERIES
    path_width: int = 16
    path_layers: int = 1
    width: int = 48
    layers: int = 1
    output_width: int = 256

    def __post_init__(self) -> None:
        if missing := {*self.features} - {*FEATURES} or {*self.series} - {*SERIES}:
            raise FormatError(f"the model needs the feature {min(missing)}; upgrade")

    @cached_property
    def dimensions(self) -> tuple[str, ...]:
        return (
            *("machine", "macro", *(f"learned_{i}" for i in range(2, LEARNED))),
            *(f"{kind}_{name}" for kind in ("mean", "spread") for name in self.features),
            *self.series,
        )

    def read(self, windows: Windows) -> Inputs:
        paths = windows.paths.reshape(-1, STEPS * CHANNELS)
        moving = ~np.isnan(paths[:, 0])
        steps = np.ascontiguousarray(paths.compress(moving, 0).T, np.float32)
        features, series = self._columns
        return Inputs(
            steps.reshape(STEPS, CHANNELS, -1),
            (moving.cumsum() * moving).reshape(windows.types.shape),
            windows.types.astype(np.int64),
            *_with_presence(windows.features[..., features]),
            *_with_presence(windows.series[:, series]),
        )

    @cached_property
    def _columns(self) -> tuple[list[int] | slice, list[int] | slice]:
        return columns(self.features, FEATURES), columns(self.series, SERIES)


def columns(wanted: Sequence[str], known: Sequence[str]) -> list[int] | slice:
    return slice(None) if tuple(wanted) == tuple(known) else [known.index(n) for n in wanted]


def _with_presence(values: np.ndarray) -> tuple[Floats, Floats]:
    values = np.asarray(values, np.float32)
    return np.fmax(values, _FINITE), (values == values).astype(np.float32)  # NaN equals nothing.

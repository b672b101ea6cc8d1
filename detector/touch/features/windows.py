"""Windows as the encoder reads them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from detector.interface import Uploads
from detector.points import Points
from detector.touch.features.closing import OPEN_EVENTS, close_events
from detector.touch.features.context import CONTEXT, describe_context
from detector.touch.features.filling import RECENT_EVENTS, TRACE, WINDOW, Filled, fill_windows
from detector.touch.features.likeness import LIKENESS, describe_likeness
from detector.touch.features.series import describe_series
from detector.touch.features.shapes import (
    CADENCE,
    CHANNELS,
    OUTLINE,
    SHAPE,
    STEPS,
    WIDTH,
    unpack_measures,
)

FEATURES = (*SHAPE, *CADENCE, *(f"{name}_in_context" for name in CONTEXT), *LIKENESS)
"""What is measured of each event. Model files name these, so none may change its meaning."""
_IN_CONTEXT = slice(len(SHAPE) + len(CADENCE), len(FEATURES) - len(LIKENESS))


@dataclass(frozen=True)
class Windows:
    """Each array has a row for each window, and NaN where a feature does not apply."""

    paths: NDArray[Any]
    """[windows, WINDOW, STEPS * CHANNELS]"""
    features: NDArray[Any]
    """[windows, WINDOW, FEATURES]"""
    types: NDArray[np.uint8]
    """[windows, WINDOW]"""
    series: NDArray[Any]
    """[windows, SERIES]"""

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.types)

    def __getitem__(self, rows: slice | NDArray[np.int64]) -> Self:
        return type(self)(*(array[rows] for array in vars(self).values()))


def describe_windows(filled: Filled) -> Windows:
    """The windows of the fresh looks."""
    fresh = filled.looks["fresh"]
    traces, measures = filled.traces[fresh], filled.measures[fresh].reshape(-1, WIDTH)
    paths = np.empty((len(traces), WINDOW, STEPS * CHANNELS), np.float32)
    features = np.empty((len(traces), WINDOW, len(FEATURES)), np.float32)
    outlines = np.empty((len(traces), WINDOW, OUTLINE), np.float32)
    unpack_measures(measures, *(a.reshape(-1, a.shape[-1]) for a in (paths, features, outlines)))
    features[..., _IN_CONTEXT] = describe_context(traces)
    features[..., _IN_CONTEXT.stop :] = describe_likeness(paths, outlines, traces)
    return Windows(
        paths,
        features,
        traces[:, -WINDOW:, TRACE.index("type")].astype(np.uint8),
        describe_series(traces),
    )


def session_windows(sessions: Sequence[Points]) -> tuple[Windows, NDArray[np.int64]]:
    """Cut whole sessions into the windows that a worker would see, and count each one's."""
    uploads = Uploads.of(sessions)
    events = close_events(np.zeros(len(sessions), OPEN_EVENTS), uploads)
    filled = fill_windows(np.zeros(len(sessions), RECENT_EVENTS), uploads, events)
    slots = filled.looks["slot"][filled.looks["fresh"]]
    return describe_windows(filled), np.bincount(slots, minlength=len(sessions))

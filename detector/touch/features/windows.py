"""Windows as the encoder reads them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from detector.interface import Uploads
from detector.points import POINT, Points
from detector.touch.features.closing import OPEN_EVENTS, Records, close_events
from detector.touch.features.context import CONTEXT, describe_context
from detector.touch.features.filling import RECENT_EVENTS, TRACE, WINDOW, Filled, fill_windows
from detector.touch.features.shapes import CADENCE, CHANNELS, SHAPE, STEPS, unpack_measures

PATH_WIDTH = STEPS * CHANNELS
FEATURES = (*SHAPE, *CADENCE, *(f"{name}_in_context" for name in CONTEXT))
COLUMNS = PATH_WIDTH + len(FEATURES) + 1

Windows = NDArray[np.float32]
"""[windows, WINDOW, COLUMNS]: an event's path steps, its `FEATURES` and its type, or NaN."""


def describe_windows(filled: Filled) -> Windows:
    """The windows of the fresh looks."""
    fresh = filled.looks["fresh"]
    traces, measures = filled.traces[fresh], filled.measures[fresh]
    windows = np.empty((len(traces), WINDOW, COLUMNS), np.float32)
    unpack_measures(measures, windows)
    describe_context(traces, windows)
    windows[..., -1] = traces[:, -WINDOW:, TRACE.index("type")]
    return windows


def whole_uploads(sessions: Sequence[Points]) -> Uploads:
    """Whole sessions as one batch: session `i` is in slot `i`, and ends."""
    return Uploads(
        slots=np.arange(len(sessions)),
        counts=np.array([len(points) for points in sessions], np.int64),
        ends=np.ones(len(sessions), bool),
        points=np.concatenate([np.empty(0, POINT), *sessions], dtype=POINT),
    )


@dataclass(frozen=True)
class SessionWindows:
    """The windows of whole sessions, in order, each with its `LOOK`."""

    looks: Records
    windows: Windows


def session_windows(sessions: Sequence[Points]) -> SessionWindows:
    """Cut whole sessions into the windows that a worker would see."""
    uploads = whole_uploads(sessions)
    events = close_events(np.zeros(len(sessions), OPEN_EVENTS), uploads)
    filled = fill_windows(np.zeros(len(sessions), RECENT_EVENTS), uploads, events)
    return SessionWindows(filled.looks[filled.looks["fresh"]], describe_windows(filled))

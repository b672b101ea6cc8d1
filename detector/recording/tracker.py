"""Logs and loops without the encoder, for measuring them and for compiling their kernels."""

from collections.abc import Sequence

import numpy as np

from detector.core.strings import Strings
from detector.interface import Uploads
from detector.points import Points
from detector.recording.batches import Loops, session_log, track_strokes
from detector.recording.evidence import describe_match
from detector.recording.log import STROKE, Log
from detector.recording.strokes import RECENT_STROKES
from detector.touch.features.closing import OPEN_EVENTS, close_events, new_paths
from detector.touch.features.filling import RECENT_EVENTS, fill_windows, new_measures


class Tracker:
    """Follows a fixed number of sessions, in slots from 0, as the touch scorer does."""

    def __init__(self, sessions: int) -> None:
        self._open, self._paths = np.zeros(sessions, OPEN_EVENTS), new_paths(sessions)
        self._events, self._measures = np.zeros(sessions, RECENT_EVENTS), new_measures(sessions)
        self._strokes, self._logs = np.zeros(sessions, RECENT_STROKES), Strings(STROKE, sessions)

    def step(self, uploads: Uploads) -> Loops:
        events = close_events(self._open, uploads, self._paths)
        filled = fill_windows(self._events, uploads, events, self._measures)
        return track_strokes(self._strokes, self._logs, uploads, events, filled)

    def log(self, slot: int) -> Log:
        return session_log(self._strokes[slot], self._logs[slot])


def track_whole(sessions: Sequence[Points]) -> tuple[Loops, list[Log]]:
    """What each look at these whole sessions finds, and the log that each one ends with."""
    tracker = Tracker(len(sessions))
    loops = tracker.step(Uploads.of(sessions))
    return loops, [tracker.log(slot) for slot in range(len(sessions))]


def compile_loops() -> None:
    """Have the kernels ready, so that the first batch and the first alert need not wait."""
    track_whole([])
    log = Log(np.zeros(2, STROKE))
    describe_match(log, log, looped=True)

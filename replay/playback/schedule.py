"""Cutting sessions into uploads, and interleaving them as a game's traffic would be."""

import heapq
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from detector.points import Points
from replay.playback.spool import Entry

UPLOAD_POINTS = 25
OPEN_SESSIONS = 100
LONGEST_PAUSE_MS = 10_000.0
"""A paced replay waits no longer than this for a session's next point. `t` is sent unchanged."""


class Upload(NamedTuple):
    """`due` is in milliseconds of play since the replay began."""

    due: float
    number: int
    """The session's place in the traffic."""
    points: Points
    first: bool
    last: bool


def schedule(traffic: Sequence[Entry], at_once: Container[str] = ()) -> Iterator[Upload]:
    """Yield every upload in order of time. A session starts whenever another has ended.

    First uploads keep the traffic's order. The sessions named in `at_once` are sent whole as they
    start, so that a later session cannot overtake one and be taken for the author of its play.
    """
    waiting = iter(enumerate(traffic))
    heap: list[tuple[Upload, Iterator[Upload]]] = []
    latest = 0.0

    def start_next(now: float) -> None:
        nonlocal latest
        if following := next(waiting, None):
            number, entry = following
            longest = 0 if entry.session in at_once else LONGEST_PAUSE_MS
            uploads = _cut(number, entry.points(), now, latest, longest)
            latest = (first := next(uploads)).due
            heapq.heappush(heap, (first, uploads))

    for _ in range(OPEN_SESSIONS):
        start_next(0.0)
    while heap:
        upload, rest = heapq.heappop(heap)
        yield upload
        if upload.last:
            start_next(upload.due)
        else:
            heapq.heappush(heap, (next(rest), rest))


def _cut(
    number: int, points: Points, began: float, earliest: float, longest_pause: float
) -> Iterator[Upload]:
    """An upload is due when its last point has been played. An empty session is one upload."""
    times = np.where(np.isfinite(points["t"]), points["t"], np.nan)
    pauses = np.nan_to_num(np.diff(times, prepend=np.nan)).clip(0, longest_pause)
    played = began + np.cumsum(np.append(0, pauses))
    for start in range(0, max(len(points), 1), UPLOAD_POINTS):
        stop = min(start + UPLOAD_POINTS, len(points))
        due = max(played.item(stop), earliest)
        yield Upload(due, number, points[start:stop], start == 0, stop == len(points))

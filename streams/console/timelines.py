"""A whole session on one line: the wait before each stroke, and which part of it is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from detector.recording.log import INTERVAL, Log
from streams.farms.tables import stroke_logs

LEFT, WIDTH, _TOP, _HEIGHT = 36, 272, 8, 52
_SHORTEST_MS, _LONGEST_MS = 20.0, 30_000.0
_MOST_LOGS, _MOST_DOTS = 25, 1500
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Span:
    """A session of `events` events, of which those from `first` up to `last` are drawn."""

    events: int
    first: int
    last: int
    intervals: Floats
    """Before each of its latest strokes, in milliseconds. Empty where none were kept."""
    skipped: int = 0
    """The strokes before those."""
    alerted: bool = False
    ended: bool = True


@dataclass(frozen=True)
class Timeline:
    """In the canvas's units. The timelines that are made together share both axes."""

    end: float
    drawn: tuple[float, float]
    alert: float | None
    dots: str
    axis: str


def read_intervals(db: sa.Connection, session_id: int) -> tuple[Floats, int]:
    """The intervals of a session's latest unbroken run of logged strokes, and how many precede."""
    query = sa.select(stroke_logs.c.log).filter_by(session_id=session_id)
    parts, first = [np.empty(0)], None
    for data in db.scalars(query.order_by(stroke_logs.c.id.desc()).limit(_MOST_LOGS)).all():
        log = Log.from_bytes(data)
        if first is not None and not log.first <= first <= log.stop:
            break
        wanted = None if first is None else first - log.first
        parts.append(np.nan_to_num(log.values()[INTERVAL, 0, :wanted], nan=_LONGEST_MS))
        first = log.first
    intervals = np.concatenate(parts[::-1])
    intervals[: int(not first)] = 0  # Nothing comes before the first stroke.
    return intervals, first or 0


def height_of(ms: Floats | float) -> Floats:
    share = np.log(np.clip(ms, _SHORTEST_MS, _LONGEST_MS) / _SHORTEST_MS)
    heights: Floats = _TOP + _HEIGHT * (1 - share / np.log(_LONGEST_MS / _SHORTEST_MS))
    return heights


def timelines(spans: Sequence[Span]) -> list[Timeline]:
    """Along time if every session's strokes were logged, and otherwise along their events."""
    timed = all(len(each.intervals) for each in spans)
    ends = [each.intervals.sum() if timed else each.events for each in spans]
    longest = max(ends, default=0) or 1
    axis = duration(longest / 1000) if timed else f"{longest:,} events"
    return [_timeline(each, timed, WIDTH / longest, axis) for each in spans]


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _timeline(span: Span, timed: bool, scale: float, axis: str) -> Timeline:
    times = np.cumsum(span.intervals)

    def place(event: int) -> float:
        stroke = event / max(span.events, 1) * (span.skipped + len(times)) - span.skipped
        along = np.interp(stroke, np.arange(len(times)) + 1, times) if timed else event
        return round(LEFT + scale * float(along), 1)

    shown = slice(1, None if timed else 0, len(times) // _MOST_DOTS + 1)
    spots = zip(LEFT + scale * times[shown], height_of(span.intervals[shown]), strict=True)
    dots = "".join(f"M{x:.1f},{y:.1f}h0" for x, y in spots)
    drawn = place(span.first), place(span.last)
    return Timeline(place(span.events), drawn, drawn[1] if span.alerted else None, dots, axis)

"""The points of each session's latest events, kept as evidence and for use as an example.

A trail holds the steps within events, three float16 each: the time, and x and y relative to the
event's length. So equal steps stay equal, at any scale. Where events begin is in the trace.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detector.core.kernels import kernel
from detector.core.strings import Strings, keep_last, start_of
from detector.interface import Uploads
from detector.points import OPAQUE_POINT, POINT, Action, EventType, Points
from detector.touch.features.closing import Events, Records
from detector.touch.features.filling import TRACE, TRAIL, Filled

STEP = np.dtype([(axis, "u2") for axis in "txy"])
"""The bits of three float16, which kernels cannot hold."""
_STEP_BYTES = STEP.itemsize
_LONGEST_STEP_MS = 60_000
_INTERVAL, _DURATION, _X, _Y = map(TRACE.index, ("interval", "duration", "x", "y"))
_LENGTH, _TYPE, _HELD = map(TRACE.index, ("length", "type", "held"))
_CONTINUED, _FINGER, _COUNT = map(TRACE.index, ("continued", "finger", "count"))
_DOWN, _MOVE, _UP, _CLICK = map(int, (Action.DOWN, Action.MOVE, Action.UP, EventType.CLICK))

Trails = dict[int, tuple[bytes, int]]
"""By slot: a trail, and how many steps its session had taken by the trail's end."""


def extend_trails(
    trails: Strings, states: Records, uploads: Uploads, events: Events, filled: Filled
) -> Trails:
    """Add the batch's events, and return the trails of the sessions that were looked at."""
    slots = uploads.slots[events.table["upload"]]
    trails.reserve(slots, events.table["count"] - 1)
    _extend(trails.items, trails.spans, slots, events.table, events.paths, filled.lengths)
    looked = filled.looks["slot"]
    ends = dict(zip(looked.tolist(), states["steps"][looked].tolist(), strict=True))
    whole = {slot: (trails[slot], end) for slot, end in ends.items()}
    _shorten(trails.spans, states, slots)
    return whole


def retrace(trails: Trails, look: Any, trace: NDArray[np.float32]) -> Points:
    """Points that close into the look's last events again. Their clock starts at zero."""
    events = trace[-min(TRAIL, int(look["events"])) :].astype(np.float64)
    count, (trail, end) = int(events[:, _COUNT].sum()), trails[int(look["slot"])]
    stop = len(trail) - _STEP_BYTES * (end - int(look["steps"]))
    known = trail[stop - _STEP_BYTES * (count - len(events)) : stop]
    steps = np.frombuffer(known, np.float16).reshape(-1, 3).astype(np.float64)
    points, arrivals = np.zeros(count, POINT), np.empty(count)
    strokes = np.zeros((2, len(events)), np.int64)
    _join_strokes(events, strokes)
    sent = _walk(events, strokes, steps, *look["origin"].tolist(), points, arrivals)
    points = points.view(OPAQUE_POINT)[arrivals[:sent].argsort(kind="stable")].view(POINT)
    _mark_ends(points, strokes)
    return points


@kernel
def _scale(length: float) -> float:
    """A power of two near a length, so that steps of whole pixels stay exact."""
    return math.ldexp(1.0, math.frexp(length)[1] - 4)


@kernel
def _extend(items: Any, spans: Any, slots: Any, table: Any, paths: Any, lengths: Any) -> None:
    for i in range(len(table)):
        if np.isnan(lengths[i]):
            continue
        span, path = spans[slots[i]], paths[table[i].start : table[i].start + table[i].count]
        steps, scale = items[start_of(span) + span.size :], 1 / _scale(lengths[i])
        for k in range(len(path) - 1):
            steps[k].t = _half(min(path[k + 1, 0] - path[k, 0], _LONGEST_STEP_MS))
            steps[k].x = _half((path[k + 1, 1] - path[k, 1]) * scale)
            steps[k].y = _half((path[k + 1, 2] - path[k, 2]) * scale)
        span.size += len(path) - 1


@kernel
def _half(number: float) -> Any:
    """The bits of the nearest float16. Not every processor has an instruction for this."""
    bits = np.int64(np.float32(abs(number)).view(np.uint32))
    normal = (bits + 0xFFF + (bits >> 13 & 1) - (112 << 23)) >> 13
    tiny = np.int64(np.rint(abs(number) * 2.0**24))
    return (tiny if tiny < 1024 else normal) | (number < 0) << 15


@kernel
def _shorten(spans: Any, states: Any, slots: Any) -> None:
    for slot in slots:
        keep_last(spans[slot], states[slot].trail)


@kernel
def _join_strokes(events: Any, strokes: Any) -> None:
    """Fill [2, events] with each event's stroke and each stroke's type. The cap cuts strokes."""
    for number, event in enumerate(events):
        stroke = number
        for earlier in range(number if event[_CONTINUED] else 0):
            if events[earlier, _FINGER] == event[_FINGER]:
                stroke = strokes[0, earlier]
        strokes[0, number], strokes[1, stroke] = stroke, event[_TYPE] * event[_HELD]


@kernel
def _walk(events: Any, strokes: Any, steps: Any, x0: float, y0: float, *out: Any) -> int:
    """Write (points, their order of arrival), and return how many there are."""
    points, arrivals = out
    start = earliest = setback = 0.0
    taken = sent = 0
    for number, event in enumerate(events):
        if number:
            start += event[_INTERVAL]
            # Points arrived in the order of their times, but for where the clock stepped back.
            if event[_FINGER] == events[number - 1, _FINGER]:
                setback += max(events[number - 1, _DURATION] - event[_INTERVAL], 0.0)
        earliest, stroke, t, x, y = min(earliest, start), strokes[0, number], 0.0, 0.0, 0.0
        scale = _scale(event[_LENGTH])
        for rank in range(int(event[_COUNT])):
            if rank:
                t, x, y = t + steps[taken, 0], x + steps[taken, 1], y + steps[taken, 2]
                taken += 1
            elif stroke != number:
                continue
            point, arrivals[sent] = points[sent], start + t + setback
            point.t, point.pointer, point.type = start + t, stroke, strokes[1, stroke]
            point.x = x0 + event[_X] + x * scale
            point.y = y0 + event[_Y] + y * scale
            sent += 1
    for point in points[:sent]:
        point.t -= earliest
    return sent


@kernel
def _mark_ends(points: Any, ends: Any) -> None:
    """Give each point its action. `ends` [2, strokes] is room for their first and last points."""
    for i in range(len(points)):
        ends[0, points[len(points) - 1 - i].pointer] = len(points) - 1 - i
        ends[1, points[i].pointer] = i
    for i in range(len(points)):
        point = points[i]
        first, last = ends[0, point.pointer], ends[1, point.pointer]
        point.action = _DOWN if i == first and point.type else _UP if i == last else _MOVE
        # A typed click closes at its first point, so one that has two is left for its `up` to name.
        if point.type == _CLICK and first != last:
            point.type = 0
